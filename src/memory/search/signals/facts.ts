import type { CandidateQuery } from '../../../core/ports/search.js';
import type { Block } from '../index/block.js';
import type { Corpus, Postings } from '../index/corpus.js';
import type { FactWeights } from './fact-weights.js';

const RISK_SHARE = 1 / 3;
/** Enough to put a memory with the same facts ahead of any match of words. */
const SAME_FACTS = 0.75;

interface Moments {
  count: number;
  mean: number;
  /** The sum of squared distances from the mean. */
  squares: number;
}

/** Of the blocks whose rows are all known, by where a fact's postings start. */
const cachedMoments = new WeakMap<Block, Map<number, Moments>>();

export interface FactSignals {
  /** The weighted share of the request's facts that each memory has too: numbers by nearness, the rest by match. */
  likeness: Float32Array;
  /** Once there are outcomes to learn from: how near a memory's predicted risk is to the request's. */
  risk?: Float32Array;
  /** Both together, and more for exactly the same facts. */
  combined: Float32Array;
}

export function factSignals(corpus: Corpus, query: CandidateQuery, weights?: FactWeights): FactSignals {
  const likeness = corpus.column();
  const facts = weights?.weighted(query.facts) ?? query.facts;
  const total = facts.reduce((sum, fact) => sum + fact.weight, 0);
  for (const { feature, weight, value } of facts) {
    const postings = corpus.postings(feature);
    const spread = value === undefined ? 0 : deviation(postings, corpus.known);
    for (const each of postings) {
      if (value === undefined) addMatches(likeness, each, weight / total);
      else addNearness(likeness, each, weight / total, value, spread);
    }
  }
  if (query.sameFacts === undefined) return { likeness, combined: likeness };
  const risk = weights?.nearness(corpus, query.facts);
  const combined = blend(corpus.column(), likeness, risk ?? likeness);
  for (const each of corpus.postings(query.sameFacts)) addMatches(combined, each, SAME_FACTS);
  return { likeness, risk, combined };
}

function blend(combined: Float32Array, likeness: Float32Array, risk: Float32Array): Float32Array {
  for (let i = 0; i < combined.length; i++)
    if (likeness[i]! > 0) combined[i] = likeness[i]! + RISK_SHARE * (risk[i]! - likeness[i]!);
  return combined;
}

function addMatches(scores: Float32Array, { base, block: { rows }, from, to }: Postings, share: number): void {
  for (let i = from; i < to; i++) scores[base + rows[i]!]! += share;
}

/** Two values that are `spread` apart are half alike. */
function addNearness(scores: Float32Array, postings: Postings, share: number, value: number, spread: number): void {
  const { base, block, from, to } = postings;
  const { rows, values } = block;
  for (let i = from; i < to; i++)
    scores[base + rows[i]!]! += (share * spread) / (spread + Math.abs(values[i]! - value));
}

/** The standard deviation of a fact, widened while there are too few values to trust it. */
function deviation(postings: readonly Postings[], known: Uint8Array): number {
  const parts = postings.map((each) => {
    if (!each.whole) return moments(each, known);
    const cache = cachedMoments.get(each.block) ?? new Map<number, Moments>();
    if (!cache.has(each.from)) cachedMoments.set(each.block, cache.set(each.from, moments(each, known)));
    return cache.get(each.from)!;
  });
  const count = parts.reduce((sum, part) => sum + part.count, 0);
  if (count === 0) return 1;
  const mean = parts.reduce((sum, part) => sum + part.count * part.mean, 0) / count;
  const squares = parts.reduce((sum, part) => sum + part.squares + part.count * (part.mean - mean) ** 2, 0);
  return Math.sqrt(squares / count) + 1 / count ** 2;
}

function moments({ base, block: { rows, values }, from, to }: Postings, known: Uint8Array): Moments {
  // Offsets from a known value keep the sums small, and leave rows that are not known out of the rounding too.
  let first = from;
  while (first < to && known[base + rows[first]!] === 0) first++;
  if (first === to) return { count: 0, mean: 0, squares: 0 };
  const centre = values[first]!;
  let count = 0;
  let sum = 0;
  let squares = 0;
  for (let i = first; i < to; i++) {
    const counted = known[base + rows[i]!]!;
    const offset = (values[i]! - centre) * counted;
    count += counted;
    sum += offset;
    squares += offset * offset;
  }
  return { count, mean: centre + sum / count, squares: Math.max(0, squares - (sum * sum) / count) };
}
