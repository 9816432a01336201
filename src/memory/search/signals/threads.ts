import type { CandidateQuery } from '../../../core/ports/search.js';
import type { Corpus, Postings } from '../index/corpus.js';
import type { Contender } from '../shortlist.js';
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

interface Turns {
  /** Of one thread's known turns, in time order. The next thread overwrites them. */
  positions: Uint32Array;
  /** By position. */
  asks: Uint8Array;
}

/**
 * What each memory in the threads of the `leaders` gains from the others. An answer rarely repeats the words of its
 * question, so the neighbours of a relevant memory become relevant too.
 */
export function threadSignal(
  corpus: Corpus,
  { words }: CandidateQuery,
  leaders: readonly Contender[],
  own: Float32Array,
  evidence: Uint8Array,
): Float32Array {
  const gains = corpus.column();
  const named = new Set(words.map(({ feature }) => feature));
  const leading = corpus.flags();
  for (const { position } of leaders) leading[position] = 1;
  const threads = new Set(leaders.map(({ block, row }) => block.thread[row]!).filter((thread) => thread !== 0));
  const turns = { positions: corpus.integers(), asks: corpus.flags() };
  for (const thread of threads) {
    const postings = corpus.postings(thread);
    const count = readTurns(corpus, postings, turns);
    const best = lend(turns, count, own, gains, leading, evidence);
    for (const each of postings) addShared(each, corpus.known, SAME_THREAD * best, named, own, gains);
  }
  return gains;
}

/** Returns the thread's best score. */
function lend(
  { positions, asks }: Turns,
  count: number,
  own: Float32Array,
  gains: Float32Array,
  leading: Uint8Array,
  evidence: Uint8Array,
): number {
  let best = 0;
  for (let i = 0; i < count; i++) {
    const position = positions[i]!;
    const score = own[position]!;
    if (score === 0) continue;
    if (score > best) best = score;
    for (let n = 0; n < LENT.length; n++) {
      const { to, share, ifAsking } = LENT[n]!;
      if (i + to < 0 || i + to >= count) continue;
      const neighbour = positions[i + to]!;
      gains[neighbour]! += score * (asks[position] ? ifAsking : share);
      if (leading[position]) evidence[neighbour] = ENOUGH;
    }
  }
  return best;
}

function addShared(
  { base, block: { rows, speaker }, from, to }: Postings,
  known: Uint8Array,
  shared: number,
  named: ReadonlySet<number>,
  own: Float32Array,
  gains: Float32Array,
): void {
  for (let i = from; i < to; i++) {
    const row = rows[i]!;
    const position = base + row;
    if (known[position] === 0) continue;
    gains[position]! += shared;
    const name = speaker[row]!;
    if (name !== 0 && named.has(name)) gains[position]! += NAMED_SPEAKER * (own[position]! + gains[position]!);
  }
}

/** Returns how many turns there are. They were nearly always written in the order of their times, and need no sort. */
function readTurns({ known }: Corpus, postings: readonly Postings[], { positions, asks }: Turns): number {
  let count = 0;
  let ordered = true;
  let lastAt = Number.NEGATIVE_INFINITY;
  let lastTick = 0;
  for (const { base, block, from, to } of postings) {
    const { rows, at, tick } = block;
    for (let i = from; i < to; i++) {
      const row = rows[i]!;
      if (known[base + row] === 0) continue;
      if (at[row]! < lastAt || (at[row] === lastAt && tick[row]! < lastTick)) ordered = false;
      lastAt = at[row]!;
      lastTick = tick[row]!;
      asks[base + row] = block.asks[row]!;
      positions[count++] = base + row;
    }
  }
  if (!ordered) positions.set(inTimeOrder(known, postings));
  return count;
}

function inTimeOrder(known: Uint8Array, postings: readonly Postings[]): number[] {
  const turns: Omit<Contender, 'score'>[] = [];
  for (const { base, block, from, to } of postings) {
    for (let i = from; i < to; i++) {
      const row = block.rows[i]!;
      if (known[base + row]) turns.push({ position: base + row, block, row });
    }
  }
  turns.sort((a, b) => a.block.at[a.row]! - b.block.at[b.row]! || a.block.tick[a.row]! - b.block.tick[b.row]!);
  return turns.map(({ position }) => position);
}

/** The key of the turn that a memory follows in its thread. */
export function turnBefore(corpus: Corpus, { block, row, position }: Contender): string | undefined {
  if (block.thread[row] === 0) return undefined;
  const order = inTimeOrder(corpus.known, corpus.postings(block.thread[row]!));
  const before = order[order.indexOf(position) - 1];
  const part = before === undefined ? undefined : corpus.parts.findLast(({ base }) => base <= before);
  return part?.block.keyAt(before! - part.base);
}
