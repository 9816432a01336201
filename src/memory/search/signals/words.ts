import type { CandidateQuery, Unseen } from '../../../core/ports/search.js';
import type { Corpus, Postings } from '../index/corpus.js';
import { ANY_NUMBER } from '../text/features.js';

const SATURATION = 0.8;
const LENGTH_PENALTY = 0.55;
/** Under 1, so that one rare word does not outweigh the rest of a short request. */
const RARITY_POWER = 0.8;
/** Added to the best possible score, so that a request of words that every memory has counts for little. */
const PLAIN_REQUEST = 0.5;
/** A short request whose words this many memories mostly lack is about something else: one match is then chance. */
const LARGE_CORPUS = 200;
const SHORT_REQUEST = 12;
/** A number under another word, or none, is weaker evidence than one under the same word. */
const OTHER_NAME = 0.5;
/** Nearness halves when one number is about 28% larger than the other. */
const FALL = 4;

/** The evidence that makes a memory relevant. */
export const ENOUGH = 2;

/** A word that a row has `count` times scores its weight times `count / (count + FIXED + perWord * length)`. */
export const FIXED = SATURATION * (1 - LENGTH_PENALTY);

export function lengthPenalty(rows: number, length: number): number {
  return (SATURATION * LENGTH_PENALTY * rows) / Math.max(1, length);
}

export function rarity(frequency: number, rows: number): number {
  return Math.log(1 + (rows - frequency + 0.5) / (frequency + 0.5)) ** RARITY_POWER;
}

/** BM25 for each position, as a share of what a full match would score. Adds to the `evidence` of each match. */
export function wordSignal(
  corpus: Corpus,
  words: CandidateQuery['words'],
  unseen: readonly Unseen[],
  evidence: Uint8Array,
): Float32Array {
  const scores = corpus.column();
  const knownRows = unseen.reduce((sum, { rows }) => sum + rows, corpus.knownRows);
  const knownLength = unseen.reduce((sum, { length }) => sum + length, corpus.knownLength);
  const terms = words.map(({ feature, weight, telling }) => {
    const postings = corpus.postings(feature);
    const elsewhere = unseen.reduce((sum, { frequencies }) => sum + (frequencies.get(feature) ?? 0), 0);
    // Counts from a server may be a little old.
    const frequency = Math.min(corpus.frequency(postings) + elsewhere, knownRows);
    return { postings, telling, weight: frequency === 0 ? 0 : weight * rarity(frequency, knownRows) };
  });
  const tellingTerms = terms.filter((term) => term.telling !== 'no');
  const seen = tellingTerms.filter((term) => term.weight > 0).length;
  const offTopic = knownRows >= LARGE_CORPUS && tellingTerms.length <= SHORT_REQUEST && seen * 3 <= tellingTerms.length;
  const worth = { no: 0, yes: offTopic ? 1 : ENOUGH, alone: ENOUGH };
  const full = terms.reduce((sum, term) => sum + term.weight, PLAIN_REQUEST);
  const perWord = lengthPenalty(knownRows, knownLength);
  for (const { postings, telling, weight } of terms.filter((term) => term.weight > 0)) {
    for (const each of postings) addWord(scores, evidence, each, weight / full, perWord, worth[telling]);
  }
  return scores;
}

function addWord(
  scores: Float32Array,
  evidence: Uint8Array,
  { base, block, from, to }: Postings,
  share: number,
  perWord: number,
  worth: number,
): void {
  const { rows, values, length } = block;
  for (let i = from; i < to; i++) {
    const row = rows[i]!;
    const count = values[i]!;
    scores[base + row]! += (share * count) / (count + FIXED + perWord * length[row]!);
    if (worth > 0) evidence[base + row] = Math.min(ENOUGH, evidence[base + row]! + worth);
  }
}

/** How near in size the numbers in each memory's text are to those in the request, from 0 to 1. */
export function numberSignal(corpus: Corpus, numbers: CandidateQuery['numbers']): Float32Array {
  const scores = corpus.column();
  if (numbers.length === 0) return scores;
  // One for all numbers, since the process keeps every column that a search has taken.
  const best = corpus.column();
  for (const { feature, value } of numbers) {
    best.fill(0);
    for (const [name, weight] of [[feature, 1] as const, [ANY_NUMBER, OTHER_NAME] as const]) {
      for (const { base, block, from, to } of corpus.postings(name)) {
        const { rows, values } = block;
        for (let i = from; i < to; i++) {
          const position = base + rows[i]!;
          const gain = weight / numbers.length / (1 + FALL * Math.abs(values[i]! - value)) - best[position]!;
          if (gain <= 0) continue;
          best[position]! += gain;
          scores[position]! += gain;
        }
      }
    }
  }
  return scores;
}
