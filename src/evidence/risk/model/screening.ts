import { hasIdName, isIdentifier } from '../../../core/domain/identifiers.js';
import type { Facts, FactValue } from '../../../core/domain/memory.js';
import { isProtectedAttribute } from '../../../core/domain/protected-attributes.js';
import { parseIso } from '../../../core/input/dates.js';
import { factKey } from '../../../core/input/facts.js';
import { DAY_MS } from '../../../core/time.js';
import { aucError } from './auc.js';
import { asNumber, asText, isBlank } from './bins.js';
import type { Inputs, Whose, Work } from './model.js';
import { InputTable } from './table.js';
import { type FactCell, univariateAuc } from './univariate.js';

/** No fact that is known beforehand is expected to predict better alone. */
const BELIEVABLE = 0.9;
/** An AUC must pass that by so many standard errors, so that a small sample's luck is no leak. */
const SURE = 1.28;
/** A fact that varies among adverse cases only: the least of those, as a count and a share, and the most exceptions. */
const ONE_SIDED = { cases: 10, share: 0.05, exceptions: 0.02 };
/**
 * Live cases clear a suspected leak once there are so many of each ending, and it keeps this share of its AUC above
 * chance.
 */
const VOUCHING = { each: 10, share: 0.85 };
const LEAST_ROWS = 30;
/** Of a fact's values, so many are looked at to see whether they are identifiers. */
const LOOKED_AT = 50;
/** With more different values than this, an id is no category. */
const MOST_KINDS = 60;
const MOST_FACTS = 1000;
const UNNAMED = /^(?:|unnamed\d*|(?:column|col|field)\d+|row(?:id|no|num|number)?|index|idx)$/;

/** A case that has ended. Its facts are a row of a `InputTable`, unless they are said to be plain. */
export interface EndedCase<Given = Inputs> extends Whose {
  facts: Given;
  adverse: boolean;
  /** When it happened, so that a date is also judged by its distance from then. */
  at?: number;
  /** True where a run recorded the facts before the outcome was known. */
  live?: boolean;
}

export interface ScreenedFact {
  fact: string;
  type: 'number' | 'boolean' | 'date' | 'text' | 'list';
  /** The share of the cases that have no value. */
  missing: number;
  /** How well it predicts alone, from 0.5 to 1. */
  auc: number;
  /** Present where nothing may be learned from it. `why` completes a sentence that starts with the fact's name. */
  leftOut?: { kind: 'leak' | 'row number' | 'protected' | 'identifier'; why: string };
}

/** A category's settings. What they name is never left out. */
export interface Trusted {
  allowFacts?: readonly string[];
  links?: readonly string[];
  amountFact?: string;
}

export const PROTECTED = 'is a protected attribute';
export const IDENTIFIER = 'is an identifier';

/** Runs `screening` without pausing. */
export function screenFacts(cases: readonly EndedCase<Facts>[], trusted: Trusted = {}): ScreenedFact[] {
  const table = new InputTable();
  const rows = cases.map((each) => ({ ...each, facts: table.addFacts(each.facts) }));
  const work = screening(rows, trusted);
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

/** Looks at each fact by itself, in the order in which they first appear. */
export function* screening(
  cases: readonly EndedCase[],
  { allowFacts = [], links = [], amountFact }: Trusted = {},
): Work<ScreenedFact[]> {
  const trusted = new Set([...allowFacts, ...links, ...(amountFact ? [amountFact] : [])].map(factKey));
  const screened: ScreenedFact[] = [];
  for (const [key, names] of yield* collectNames(cases)) {
    const [fact = key] = names;
    const values = cases.map(({ facts }) => valueIn(facts, names));
    const given = values.filter((value) => value !== undefined);
    const type = typeOf(given);
    const cells = cases.map(({ adverse, at, live }, row) => ({
      value: comparable(values[row], type, at),
      adverse,
      live,
    }));
    yield;
    const auc = univariateAuc(cells);
    yield;
    const leftOut = trusted.has(key) ? undefined : (unfit(fact, given, auc) ?? leak(cells, auc));
    screened.push({ fact, type, missing: 1 - given.length / cases.length, auc, ...(leftOut && { leftOut }) });
    yield;
  }
  return screened;
}

/** By `factKey`: the ways in which a fact's name was written. */
function* collectNames(cases: readonly EndedCase[]): Work<Map<string, string[]>> {
  const names = new Map<string, string[]>();
  const seen = new Set<string>();
  for (const [row, { facts }] of cases.entries()) {
    for (const [name] of facts) {
      if (seen.has(name)) continue;
      seen.add(name);
      const key = factKey(name);
      if (names.has(key) || names.size < MOST_FACTS) names.set(key, [...(names.get(key) ?? []), name]);
    }
    if (row % 128 === 0) yield;
  }
  return names;
}

function valueIn(facts: Inputs, names: readonly string[]): FactValue | undefined {
  return names.map((name) => facts.get(name)?.value ?? null).findLast((value) => !isBlank(value));
}

function timeOf(value: FactValue): number {
  return parseIso(String(value).trim())?.time ?? Number.NaN;
}

function typeOf(values: readonly FactValue[]): ScreenedFact['type'] {
  const most = (test: (value: FactValue) => boolean): boolean => values.filter(test).length * 2 > values.length;
  if (most((value) => typeof value === 'boolean')) return 'boolean';
  if (most((value) => !Number.isNaN(asNumber(value)))) return 'number';
  if (most(Array.isArray)) return 'list';
  return most((value) => !Number.isNaN(timeOf(value))) ? 'date' : 'text';
}

function comparable(value: FactValue | undefined, type: ScreenedFact['type'], at = 0): FactCell['value'] {
  if (value === undefined) return null;
  if (type === 'text' || type === 'list') return asText(value);
  const number = type === 'date' ? Math.round((timeOf(value) - at) / DAY_MS) : asNumber(value);
  return Number.isNaN(number) ? asText(value) : number;
}

/** What rules a fact out however it predicts. */
function unfit(fact: string, values: readonly FactValue[], auc: number): ScreenedFact['leftOut'] {
  if (isProtectedAttribute(fact)) return { kind: 'protected', why: PROTECTED };
  const kinds = new Set(values).size;
  if (kinds >= LEAST_ROWS && kinds === values.length && isRowNumber(fact, values.map(asNumber), auc))
    return { kind: 'row number', why: `${IDENTIFIER}, such as a row number` };
  const step = Math.ceil(values.length / LOOKED_AT);
  const some = values.filter((_, i) => i % step === 0);
  const identifies = some.filter((value) => isIdentifier(fact, value)).length * 2 > some.length;
  const isCategory = hasIdName(fact) && kinds <= MOST_KINDS && kinds * 2 < values.length;
  return identifies && !isCategory ? { kind: 'identifier', why: IDENTIFIER } : undefined;
}

/**
 * Whether distinct numbers are row numbers. A nearly gapless run may be an amount, unless it starts at 0 or 1 or leaks
 * the outcome.
 */
function isRowNumber(fact: string, numbers: readonly number[], auc: number): boolean {
  if (!numbers.every(Number.isInteger)) return false;
  if (UNNAMED.test(factKey(fact).replace(/[^\p{L}\p{N}]/gu, ''))) return true;
  const sorted = Float64Array.from(numbers).sort();
  const isRun = sorted.at(-1)! - sorted[0]! < 2 * numbers.length;
  return isRun && (sorted[0] === 0 || sorted[0] === 1 || auc > BELIEVABLE);
}

/**
 * Detects target leakage: a fact recorded after the outcome was known. Live cases cannot leak, so they are the test.
 */
function leak(cells: readonly (FactCell & { live?: boolean })[], overall: number): ScreenedFact['leftOut'] {
  const [live, past] = [cells.filter((cell) => cell.live), cells.filter((cell) => !cell.live)];
  const auc = live.length === 0 ? overall : univariateAuc(past);
  const sign =
    auc > BELIEVABLE + SURE * aucError(BELIEVABLE, ...countEndings(past))
      ? `predicts the outcome too well by itself (AUC ${auc.toFixed(2)})`
      : isOneSided(past) && 'is empty or 0 on good cases, and has a value only on adverse ones';
  if (!sign) return undefined;
  const isVouched =
    Math.min(...countEndings(live)) >= VOUCHING.each && univariateAuc(live) - 0.5 >= VOUCHING.share * (auc - 0.5);
  return isVouched ? undefined : { kind: 'leak', why: `${sign}, so it was probably known only afterwards` };
}

function countEndings(cells: readonly FactCell[]): [adverse: number, good: number] {
  const adverse = cells.filter((cell) => cell.adverse).length;
  return [adverse, cells.length - adverse];
}

/**
 * Such as an amount recovered, which only some defaults have. An amount that is always fraud above some level varies
 * among good cases too, and a warning flag has one value, so neither is taken for this.
 */
function isOneSided(cells: readonly FactCell[]): boolean {
  const [adverse, good] = countEndings(cells);
  const others = cells.filter(({ value }) => value !== null && value !== 0);
  const [theirs, exceptions] = countEndings(others);
  const isPlain = theirs >= Math.max(ONE_SIDED.cases, ONE_SIDED.share * adverse) && good >= LEAST_ROWS;
  const isChance = (adverse / cells.length) ** theirs > 1e-6;
  if (!isPlain || isChance || exceptions > ONE_SIDED.exceptions * theirs) return false;
  const hasGaps = cells.every(({ value }) => value !== 0);
  return new Set(others.map(({ value }) => value)).size >= (hasGaps ? 2 : ONE_SIDED.cases);
}
