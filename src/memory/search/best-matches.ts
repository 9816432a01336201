import type { CandidateQuery } from '../../core/ports/search.js';
import { lowerBound } from './index/bits.js';
import { BLOCK_ROWS, type Block } from './index/block.js';
import type { PartitionIndex } from './index/partition-index.js';
import { postingRanges } from './index/posting-ranges.js';
import { FIXED, lengthPenalty, rarity } from './signals/words.js';
import { isFarFrom, nearnessTo } from './text/dates.js';
import { SKETCH_WORDS } from './text/sketch.js';

/** So many postings are read, from the newest block back. In older blocks, only those of rare words are. */
const POSTINGS = 40_000;
const RARE = 2000;
/** Rows with different words that are kept beyond the limit, since the other signals will reorder them. */
const SPARE = 8;
/** What a word can be expected to score at most, of its weight. Only one repeated in a short text scores more. */
const CEILING = 0.7;
/** The least nearness of a row that counts as one from a named date. */
const NEAR_DATE = 0.1;
/** A binary search takes about as long as to read so many postings. */
const POSTINGS_PER_LOOKUP = 12;

interface QueryTerm {
  weight: number;
  bounds: Uint32Array;
  rows: number;
}

/** One term's postings in one block, and how they score. */
interface TermPostings {
  block: Block;
  from: number;
  to: number;
  weight: number;
  perWord: number;
}

interface Leader {
  score: number;
  block: Block;
  at: number;
  wording: number;
}

// Of the block that is being read: each row's score so far, and the rows that are still in the running.
const partial = new Float32Array(BLOCK_ROWS);
const touched = new Uint16Array(BLOCK_ROWS);

export function isWithin(periods: CandidateQuery['periods'], at: number): boolean {
  return periods.length === 0 || nearnessTo(periods, at) >= NEAR_DATE;
}

export function totalLength(blocks: Iterable<Block>): number {
  let length = 0;
  for (const { totals } of blocks) length += totals.length;
  return length;
}

function weighTerms(index: PartitionIndex, { words }: CandidateQuery): QueryTerm[] {
  const terms = words.flatMap(({ feature, weight }): QueryTerm[] => {
    const { bounds, rows } = postingRanges(index, feature);
    return rows > 0 ? [{ bounds, rows, weight: weight * rarity(Math.min(rows, index.size), index.size) }] : [];
  });
  return terms.sort((a, b) => b.weight - a.weight);
}

/**
 * The rows from any of the `periods` that match a request's words best, by the MaxScore method: once there are good
 * matches, a row needs one of the highest-weighted words to join them, so only those words' postings are read.
 */
export function bestMatches(
  index: PartitionIndex,
  query: CandidateQuery,
  limit: number,
  periods: CandidateQuery['periods'],
): Leader[] {
  const { since = Number.NEGATIVE_INFINITY } = query;
  const terms = weighTerms(index, query);
  /** The weight of those terms from each place on that the block has. */
  const rest = new Float64Array(terms.length + 1);
  const perWord = lengthPenalty(index.size, totalLength(index.blocks));
  const leaders: Leader[] = [];
  let floor = 0;
  let read = 0;
  let offset = index.size;
  let affordable = terms.length;
  for (let place = index.blocks.length - 1; place >= 0; place--) {
    const block = index.blocks[place]!;
    offset -= block.size;
    // The rarest word is followed further, which still finds an old row that has every word.
    while (read > POSTINGS && affordable > Number(read <= 2 * POSTINGS) && terms[affordable - 1]!.rows > RARE)
      affordable--;
    if (affordable === 0) break;
    if (block.totals.latest < since || (periods.length > 0 && isFarFrom(periods, block.totals))) continue;
    for (let t = terms.length - 1; t >= 0; t--)
      rest[t] = rest[t + 1]! + (terms[t]!.bounds[2 * place + 1]! > 0 ? terms[t]!.weight : 0);
    if (CEILING * rest[0]! <= floor) continue;
    partial.fill(0);
    let count = 0;
    for (let t = 0; t < terms.length; t++) {
      const { bounds, weight } = terms[t]!;
      const postings = { block, from: bounds[2 * place]!, to: bounds[2 * place + 1]!, weight, perWord };
      if (postings.to === 0) continue;
      if (t < affordable && CEILING * rest[t]! > floor) {
        count = addRows(postings, count);
        read += postings.to - postings.from;
        continue;
      }
      count = keepHopeful(block, count, rest[t]!, floor, perWord);
      if (count === 0) break;
      addToKept(postings, count);
    }
    while (count > 0) {
      const row = touched[--count]!;
      const score = partial[row]!;
      if (score <= floor || index.replaced[offset + row] === 1) continue;
      const at = block.at[row]!;
      if (at < since || !isWithin(periods, at)) continue;
      offer(leaders, { score, block, at, wording: wordingHash(block, row) }, limit + SPARE);
      if (leaders.length === limit + SPARE) floor = leaders.at(-1)!.score;
    }
  }
  return leaders;
}

/** Scores every row that has a term, and returns how many rows have been touched. */
function addRows({ block: { rows, values, length }, from, to, weight, perWord }: TermPostings, before: number): number {
  let count = before;
  for (let i = from; i < to; i++) {
    const row = rows[i]!;
    if (partial[row] === 0) touched[count++] = row;
    partial[row]! += Math.max(1e-9, (weight * values[i]!) / (values[i]! + FIXED + perWord * length[row]!));
  }
  return count;
}

/** Keeps the touched rows that could pass `floor` with terms of the `remaining` weight, and returns how many they are. */
function keepHopeful({ length }: Block, count: number, remaining: number, floor: number, perWord: number): number {
  let kept = 0;
  for (let i = 0; i < count; i++) {
    const row = touched[i]!;
    touched[kept] = row;
    kept += Number(remaining > (floor - partial[row]!) * (1 + FIXED + perWord * length[row]!));
  }
  return kept;
}

/** Scores a term for the rows that are kept. Beyond a few, to score all its rows is quicker than to look each one up. */
function addToKept({ block: { rows, values, length }, from, to, weight, perWord }: TermPostings, count: number): void {
  const add = (i: number): void => {
    partial[rows[i]!]! += (weight * values[i]!) / (values[i]! + FIXED + perWord * length[rows[i]!]!);
  };
  if (count * POSTINGS_PER_LOOKUP > to - from) for (let i = from; i < to; i++) add(i);
  else {
    for (let k = 0; k < count; k++) {
      const i = lowerBound(rows, touched[k]!, from, to);
      if (i < to && rows[i] === touched[k]) add(i);
    }
  }
}

/** Equal for rows with the same facts, decision and words, whatever their numbers. */
function wordingHash({ sketch, stance }: Block, row: number): number {
  let hash = stance[row]! | 0;
  for (let i = 0; i < SKETCH_WORDS; i++) hash = Math.imul(hash ^ sketch[row * SKETCH_WORDS + i]!, 0x9e3779b1);
  return hash;
}

/** Of rows with the same wording only the best is kept, so that copies do not crowd out the rest. */
function offer(leaders: Leader[], next: Leader, size: number): void {
  const twin = leaders.findIndex(({ wording }) => wording === next.wording);
  if (twin >= 0 && leaders[twin]!.score >= next.score) return;
  if (twin >= 0) leaders.splice(twin, 1);
  leaders.splice(leaders.findLastIndex(({ score }) => score >= next.score) + 1, 0, next);
  if (leaders.length > size) leaders.pop();
}
