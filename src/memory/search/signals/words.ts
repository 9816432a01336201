import type { CandidateQuery, Unseen } from '../../../core/ports/search.js';
import type { Corpus, Postings } from '../index/corpus.js';

const SATURATION = 0.8;
const LENGTH_PENALTY = 0.55;
/** Under 1, so that one rare word does not outweigh the rest of a short request. */
const RARITY_POWER = 0.8;
/** Added to the best possible score, so that a request of words that every memory has counts for little. */
const PLAIN_REQUEST = 0.5;
/** A short request whose words this many memories mostly lack is about something else: one match is then chance. */
const LARGE_CORPUS = 200;
const SHORT_REQUEST = 12;

/** The evidence that makes a memory relevant. */
export const ENOUGH = 2;

/** With more rows than this to complete in a block, it is quicker to complete them all. */
const FEW_ROWS = 24;

/**
 * Words that make nothing relevant have most of the postings and little of the weight, so `scores` lacks them until one
 * of the two functions adds them. Each row may be completed once.
 */
export interface WordSignal {
  scores: Float32Array;
  /** The most that completing adds to a score. */
  lacking: number;
  completeAll(): void;
  /** Completes at least these rows of the block at `base`. */
  complete(base: number, rows: Uint16Array): void;
}

/** A word that a row has `count` times scores its weight times `count / (count + FIXED + perWord * length)`. */
export const FIXED = SATURATION * (1 - LENGTH_PENALTY);

export function perWordOf(rows: number, length: number): number {
  return (SATURATION * LENGTH_PENALTY * rows) / Math.max(1, length);
}

export function rarityOf(frequency: number, rows: number): number {
  return Math.log(1 + (rows - frequency + 0.5) / (frequency + 0.5)) ** RARITY_POWER;
}

/** BM25 for each position, as a share of what a full match would score. Adds to the `evidence` of each match. */
export function wordSignal(
  corpus: Corpus,
  { words, unseen }: Pick<CandidateQuery, 'words'> & { unseen: Unseen[] },
  evidence: Uint8Array,
): WordSignal {
  const scores = corpus.column();
  const knownRows = unseen.reduce((sum, { rows }) => sum + rows, corpus.knownRows);
  const knownLength = unseen.reduce((sum, { length }) => sum + length, corpus.knownLength);
  const terms = words.map(({ feature, weight, telling }) => {
    const postings = corpus.postings(feature);
    const counted = unseen.reduce(
      (sum, { frequencies }) => sum + (frequencies.get(feature) ?? 0),
      corpus.frequency(postings),
    );
    // Counts from a server may be a little old.
    const frequency = Math.min(counted, knownRows);
    return { postings, telling, weight: frequency === 0 ? 0 : weight * rarityOf(frequency, knownRows) };
  });
  const telling = terms.filter((term) => term.telling !== 'no');
  const seen = telling.filter((term) => term.weight > 0).length;
  const offTopic = knownRows >= LARGE_CORPUS && telling.length <= SHORT_REQUEST && seen * 3 <= telling.length;
  const full = terms.reduce((sum, term) => sum + term.weight, PLAIN_REQUEST);
  const perWord = perWordOf(knownRows, knownLength);
  for (const term of telling) {
    if (term.weight === 0) continue;
    const worth = term.telling === 'alone' || !offTopic ? ENOUGH : 1;
    for (const each of term.postings) {
      addScores(scores, each, term.weight / full, perWord);
      addEvidence(evidence, each, worth);
    }
  }
  const rest = terms.filter((term) => term.telling === 'no' && term.weight > 0);
  return {
    scores,
    lacking: rest.reduce((sum, { weight }) => sum + weight / full, 0),
    completeAll(): void {
      for (const { postings, weight } of rest)
        for (const each of postings) addScores(scores, each, weight / full, perWord);
    },
    complete(base: number, rows: Uint16Array): void {
      for (const { postings, weight } of rest) {
        const each = postingsAt(postings, base);
        if (!each) continue;
        if (rows.length > FEW_ROWS) addScores(scores, each, weight / full, perWord);
        else for (const row of rows) addScores(scores, postingOf(each, row), weight / full, perWord);
      }
    },
  };
}

/** The first place from `low` to `high` whose value is not below the wanted one. */
function lowerBound(low: number, high: number, wanted: number, valueAt: (i: number) => number): number {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (valueAt(middle) < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

function postingsAt(postings: readonly Postings[], base: number): Postings | undefined {
  const found = postings[lowerBound(0, postings.length, base, (i) => postings[i]!.base)];
  return found?.base === base ? found : undefined;
}

/** The postings narrowed to one row: one, or none. */
function postingOf({ base, block, whole, from, to }: Postings, row: number): Postings {
  const at = lowerBound(from, to, row, (i) => block.rows[i]!);
  return { base, block, whole, from: at, to: at < to && block.rows[at] === row ? at + 1 : at };
}

function addScores(scores: Float32Array, { base, block, from, to }: Postings, share: number, perWord: number): void {
  const { rows, values, length } = block;
  for (let i = from; i < to; i++) {
    const row = rows[i]!;
    const count = values[i]!;
    scores[base + row]! += (share * count) / (count + FIXED + perWord * length[row]!);
  }
}

function addEvidence(evidence: Uint8Array, { base, block, from, to }: Postings, worth: number): void {
  const { rows } = block;
  for (let i = from; i < to; i++) {
    const position = base + rows[i]!;
    evidence[position] = Math.min(ENOUGH, evidence[position]! + worth);
  }
}
