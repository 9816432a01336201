import type { CandidateQuery } from '../../../core/ports/search.js';
import { type Corpus, type CorpusRow, rowKey } from '../index/corpus.js';
import { ENOUGH } from './words.js';

/** The share of a memory's score that goes to each neighbour, by distance. */
const LENT = [
  { to: 1, share: 0.3, ifAsking: 0.6 },
  { to: -1, share: 0.2, ifAsking: 0.2 },
  { to: 2, share: 0.2, ifAsking: 0.2 },
  { to: -2, share: 0.1, ifAsking: 0.1 },
];
/** The share of a thread's best score that all its memories get, since they are about the same matter. */
const SAME_THREAD = 0.5;
/** A turn gains this much when the request names its speaker. */
const NAMED_SPEAKER = 0.3;

/**
 * What each memory in the threads of the `leaders` gains from the others. An answer rarely repeats the words of its
 * question, so the neighbours of a relevant memory become relevant too.
 */
export function threadSignal(
  corpus: Corpus,
  { words }: CandidateQuery,
  leaders: readonly CorpusRow[],
  scores: Float32Array,
  evidence: Uint8Array,
): Float32Array {
  const gains = corpus.column();
  const named = new Set(words.map(({ feature }) => feature));
  const leading = new Set(leaders.map(({ position }) => position));
  for (const thread of new Set(leaders.map(({ block, row }) => block.thread[row]!).filter(Boolean))) {
    const turns = corpus.rowsWith(thread);
    let best = 0;
    turns.forEach(({ position, block, row }, i) => {
      const score = scores[position]!;
      if (score === 0) return;
      best = Math.max(best, score);
      for (const { to, share, ifAsking } of LENT) {
        if (i + to < 0 || i + to >= turns.length) continue;
        const neighbour = turns[i + to]!.position;
        gains[neighbour]! += score * (block.asks[row] ? ifAsking : share);
        if (leading.has(position)) evidence[neighbour] = ENOUGH;
      }
    });
    for (const { position, block, row } of turns) {
      gains[position]! += SAME_THREAD * best;
      if (named.has(block.speaker[row]!)) gains[position]! += NAMED_SPEAKER * (scores[position]! + gains[position]!);
    }
  }
  return gains;
}

/** The key of the turn that a memory follows in its thread. */
export function turnBefore(corpus: Corpus, { block, row, position }: CorpusRow): string | undefined {
  const turns = block.thread[row] === 0 ? [] : corpus.rowsWith(block.thread[row]!);
  const before = turns[turns.findIndex((turn) => turn.position === position) - 1];
  return before && rowKey(before);
}
