import type { CandidateQuery } from '../../../core/ports/search.js';
import type { Block } from '../index/block.js';
import type { Corpus, Postings } from '../index/corpus.js';
import type { FactWeights } from './fact-weights.js';

/** Two values this many standard deviations apart are half alike. */
const HALF_ALIKE = 1;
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
const keptMoments = new WeakMap<Block, Map<number, Moments>>();

export interface FactSignals {
  facts: Float32Array;
  /** Once there are outcomes to learn from: how near a memory's predicted risk is to the request's. */
  risk?: Float32Array;
  /** Both together, and more for exactly the same facts. */
  alike: Float32Array;
}

export function factSignals(corpus: Corpus, query: CandidateQuery, weights?: FactWeights): FactSignals {
  const facts = factSignal(corpus, weights?.weighted(query.facts) ?? query.facts);
  const same = query.sameFacts === undefined ? [] : corpus.postings(query.sameFacts);
  const risk = weights?.nearness(corpus, query.facts);
  if (!risk && same.length === 0) return { facts, alike: facts };
  const alike = corpus.column();
  if (!risk) alike.set(facts);
  else
    for (let i = 0; i < alike.length; i++)
      if (facts[i]! > 0) alike[i] = facts[i]! + RISK_SHARE * (risk[i]! - facts[i]!);
  addMatches(alike, same, SAME_FACTS);
  return { facts, risk, alike };
}

/** The weighted share of the request's facts that each memory has too: numbers by nearness, the rest by match. */
function factSignal(corpus: Corpus, facts: CandidateQuery['facts']): Float32Array {
  if (facts.length === 0) return corpus.zeros(Float32Array);
  const scores = corpus.column();
  const total = facts.reduce((sum, fact) => sum + fact.weight, 0);
  for (const { feature, weight, value } of facts) {
    const postings = corpus.postings(feature);
    const share = weight / total;
    if (value === undefined) {
      addMatches(scores, postings, share);
      continue;
    }
    const spread = HALF_ALIKE * spreadOf(corpus, postings);
    for (const each of postings) addNearness(scores, each, share * spread, value, spread);
  }
  return scores;
}

function addMatches(scores: Float32Array, postings: readonly Postings[], share: number): void {
  for (const { base, block, from, to } of postings) {
    const { rows } = block;
    for (let i = from; i < to; i++) scores[base + rows[i]!]! += share;
  }
}

function addNearness(
  scores: Float32Array,
  { base, block: { rows, values }, from, to }: Postings,
  scaled: number,
  value: number,
  spread: number,
): void {
  for (let i = from; i < to; i++) scores[base + rows[i]!]! += scaled / (spread + Math.abs(values[i]! - value));
}

/** The standard deviation of a fact, widened while there are too few values to trust it. */
function spreadOf({ known }: Corpus, postings: readonly Postings[]): number {
  const parts = postings.map((each) => (each.whole ? keptMomentsOf(each, known) : momentsOf(each, known)));
  const count = parts.reduce((sum, part) => sum + part.count, 0);
  if (count === 0) return 1;
  const mean = parts.reduce((sum, part) => sum + part.count * part.mean, 0) / count;
  const squares = parts.reduce((sum, part) => sum + part.squares + part.count * (part.mean - mean) ** 2, 0);
  return Math.sqrt(squares / count) + 1 / count ** 2;
}

function keptMomentsOf(postings: Postings, known: Uint8Array): Moments {
  let kept = keptMoments.get(postings.block);
  if (!kept) {
    kept = new Map();
    keptMoments.set(postings.block, kept);
  }
  if (!kept.has(postings.from)) kept.set(postings.from, momentsOf(postings, known));
  return kept.get(postings.from)!;
}

function momentsOf({ base, block: { rows, values }, from, to }: Postings, known: Uint8Array): Moments {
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
