import { isIdentifier } from '../../core/domain/identifiers.js';
import type { Facts, FactValue } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import { estimateTokens, quotation } from '../../core/input/quotation.js';
import type { Weights } from '../../core/ports/search.js';
import { factEffect } from '../../memory/search/index.js';

/** A long value is cut to about this many characters before any other fact is left out. */
const SHORT_VALUE = 60;
const MOST_DIFFERENCES = 3;
const TIME_STAMP = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/;

export interface FactListing {
  /** "differs" where the facts that are not listed are the same as the case's own. */
  name: 'facts' | 'differs';
  /** The most important first. */
  pairs: [name: string, value: string][];
  /** How many others there are. */
  omitted?: number;
}

/** How a past case differs from this one. One that has few of its facts is listed in full. */
export function listDifferences(past: Facts = {}, own: Facts = {}, weights?: Weights): FactListing {
  const [theirs, ours] = [byKey(past), byKey(own)];
  const lacking = [...ours].filter(([key]) => !theirs.has(key));
  const compares = lacking.length * 2 < ours.size;
  const listed = [...theirs].flatMap(([key, [name, value]]) => {
    const other = ours.get(key)?.[1] ?? null;
    if (compares && other !== null && plain(other) === plain(value)) return [];
    return [{ name, text: shown(value), importance: importance(name, value, compares ? other : null, weights) }];
  });
  const missing = (compares ? lacking : []).map(([, [name]]) => ({ name, text: 'unknown', importance: 0 }));
  const pairs = [...listed, ...missing].sort((a, b) => b.importance - a.importance);
  return { name: compares ? 'differs' : 'facts', pairs: pairs.map(({ name, text }) => [name, text]) };
}

/** Keeps the few most important differences, and counts the others, so that no case looks more alike than it is. */
export function topDifferences(listing: FactListing): FactListing {
  if (listing.name !== 'differs') return listing;
  const telling = listing.pairs.filter(([, value]) => !TIME_STAMP.test(value));
  // "and 1 more" saves nothing.
  const pairs = listing.pairs.length > MOST_DIFFERENCES + 1 ? telling.slice(0, MOST_DIFFERENCES) : telling;
  return { ...listing, pairs, omitted: listing.pairs.length - pairs.length };
}

/** As many whole facts as fit in `tokens`, quoted, and a count of the others. */
export function formatListing({ pairs, omitted = 0 }: FactListing, tokens: number): string {
  const written = (some: readonly string[]): string => {
    const more = pairs.length + omitted - some.length;
    return quotation(some.join('; '), Number.MAX_SAFE_INTEGER) + (more > 0 ? ` and ${more} more` : '');
  };
  const whole = written(pairs.map((pair) => pair.join('=')));
  if (estimateTokens(whole) <= tokens) return whole;
  const kept: string[] = [];
  let room = tokens - estimateTokens(written([]));
  for (const [name, value] of pairs) {
    const pair = `${name}=${value.length > SHORT_VALUE ? `${value.slice(0, SHORT_VALUE)}…` : value}`;
    const size = estimateTokens(quotation(pair, Number.MAX_SAFE_INTEGER));
    if (size > room && kept.length > 0) break;
    if (size > room) continue;
    kept.push(pair);
    room -= size;
  }
  return kept.length > 0 ? written(kept) : `${pairs.length + omitted}, not shown`;
}

function byKey(facts: Facts): Map<string, [string, FactValue]> {
  return new Map(
    Object.entries(facts)
      .filter(([, value]) => value !== null)
      .map((fact) => [factKey(fact[0]), fact]),
  );
}

function shown(value: FactValue): string {
  return [value].flat().join(', ');
}

function plain(value: FactValue): string {
  return shown(Array.isArray(value) ? value.toSorted() : value)
    .trim()
    .toLowerCase();
}

/** How far the difference moves the odds. Facts with no known effect rank by relative change, and an id last. */
function importance(name: string, value: FactValue, other: FactValue, weights?: Weights): number {
  if (isIdentifier(name, value)) return -1;
  const areNumbers = typeof value === 'number' && typeof other === 'number';
  const change = areNumbers ? Math.abs(value - other) / (Math.abs(value) + Math.abs(other)) : 1;
  return Math.abs(factEffect(weights, name, value) - factEffect(weights, name, other)) + change / 1000;
}
