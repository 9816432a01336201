import type { CandidateQuery, Unseen } from '../../core/ports/search.js';
import { BLOCK_ROWS, type Block } from './index/block.js';
import type { PartitionIndex } from './index/partition-index.js';
import { whereaboutsOf } from './index/whereabouts.js';
import { FIXED, lengthPenalty, rarity } from './signals/words.js';
import { PINNED } from './text/features.js';
import { SKETCH_WORDS } from './text/sketch.js';

/** An index with up to this many rows is ranked whole. */
const RANKED_WHOLE = 40_000;
/** How many of the newest blocks with a wanted label are ranked. */
const LABELLED_BLOCKS = { pinned: 12, other: 5 };
/** So many postings are read, from the newest block back. In older blocks, only those of rare words are. */
const POSTINGS = 40_000;
const RARE = 2000;
/** Rows with different words that are kept beyond the limit, since the other signals will reorder them. */
const SPARE = 8;
/** What a word can be expected to score at most, of its weight. Only one repeated in a short text scores more. */
const CEILING = 0.7;

interface Term {
  weight: number;
  bounds: Uint32Array;
  rows: number;
}

interface Leader {
  score: number;
  block: Block;
  wording: number;
}

const partial = new Float32Array(BLOCK_ROWS);
const touched = new Uint16Array(BLOCK_ROWS);

/**
 * The blocks that are worth ranking for a request of words alone, in a large index: those with its best matches,
 * and the newest with each wanted label. Nothing where all are: a filter, a date or a meaning may point anywhere.
 */
export function selectBlocks(index: PartitionIndex, query: CandidateQuery, limit: number): Set<Block> | undefined {
  const { facts, required, periods, meaning, until, outcome, labels = [] } = query;
  if (index.currentRows <= RANKED_WHOLE || meaning || until !== undefined || outcome !== undefined) return undefined;
  if (facts.length + required.length + periods.length > 0) return undefined;
  const labelled = labels.flatMap((label) => {
    const { bounds } = whereaboutsOf(index, label);
    const most = LABELLED_BLOCKS[label === PINNED ? 'pinned' : 'other'];
    return index.blocks.filter((_, place) => bounds[2 * place + 1]! > 0).slice(-most);
  });
  return new Set([...bestBlocks(index, query, limit), ...labelled]);
}

function lengthOf(blocks: Iterable<Block>): number {
  let length = 0;
  for (const { totals } of blocks) length += totals.length;
  return length;
}

function termsOf(index: PartitionIndex, { words }: CandidateQuery): Term[] {
  const terms = words.flatMap(({ feature, weight }): Term[] => {
    const { bounds, rows } = whereaboutsOf(index, feature);
    return rows > 0 ? [{ bounds, rows, weight: weight * rarity(Math.min(rows, index.size), index.size) }] : [];
  });
  return terms.sort((a, b) => b.weight - a.weight);
}

/**
 * The blocks with the rows that match a request's words best, by the MaxScore method: once there are good matches, a row
 * needs one of the weightiest words to join them, so only those words' postings are read.
 */
function bestBlocks(index: PartitionIndex, query: CandidateQuery, limit: number): Block[] {
  const { since = Number.NEGATIVE_INFINITY } = query;
  const terms = termsOf(index, query);
  /** The weight of the terms from each place on. */
  const rest = new Float64Array(terms.length + 1);
  for (let t = terms.length - 1; t >= 0; t--) rest[t] = rest[t + 1]! + terms[t]!.weight;
  const perWord = lengthPenalty(index.size, lengthOf(index.blocks));
  const leaders: Leader[] = [];
  let [floor, read, offset, needed] = [0, 0, index.size, terms.length];
  for (let place = index.blocks.length - 1; place >= 0; place--) {
    const block = index.blocks[place]!;
    offset -= block.size;
    while (needed > 1 && CEILING * rest[needed - 1]! <= floor) needed--;
    // The rarest word is followed further, which still finds an old row that has every word.
    if (read > POSTINGS) while (needed > Number(read <= 2 * POSTINGS) && terms[needed - 1]!.rows > RARE) needed--;
    if (needed === 0) break;
    if (block.totals.latest < since) continue;
    let count = 0;
    for (let t = 0; t < needed; t++) {
      const { bounds, weight } = terms[t]!;
      count = accumulate(block, bounds[2 * place]!, bounds[2 * place + 1]!, weight, perWord, count);
      read += bounds[2 * place + 1]! - bounds[2 * place]!;
    }
    while (count > 0) {
      const row = touched[--count]!;
      const damping = FIXED + perWord * block.length[row]!;
      let [score, t] = [partial[row]!, needed];
      partial[row] = 0;
      for (; t < terms.length && score + rest[t]! / (1 + damping) > floor; t++) {
        const { bounds, weight } = terms[t]!;
        const times = timesIn(block, bounds[2 * place]!, bounds[2 * place + 1]!, row);
        score += (weight * times) / (times + damping);
      }
      if (score <= floor || index.replaced[offset + row] === 1 || block.at[row]! < since) continue;
      offer(leaders, { score, block, wording: wordingHash(block, row) }, limit + SPARE);
      if (leaders.length === limit + SPARE) floor = leaders.at(-1)!.score;
    }
  }
  return leaders.map(({ block }) => block);
}

/** Returns how many rows have been touched. */
function accumulate(
  { rows, values, length }: Block,
  from: number,
  to: number,
  weight: number,
  perWord: number,
  before: number,
): number {
  let count = before;
  for (let i = from; i < to; i++) {
    const row = rows[i]!;
    if (partial[row] === 0) touched[count++] = row;
    partial[row]! += Math.max(1e-9, (weight * values[i]!) / (values[i]! + FIXED + perWord * length[row]!));
  }
  return count;
}

function timesIn({ rows, values }: Block, from: number, to: number, row: number): number {
  for (let low = from, high = to; low < high; ) {
    const middle = (low + high) >> 1;
    if (rows[middle] === row) return values[middle]!;
    if (rows[middle]! < row) low = middle + 1;
    else high = middle;
  }
  return 0;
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

/** What the blocks that are not searched hold of the request's words, so that each word keeps its true rarity. */
export function unseenIn(index: PartitionIndex, searched: ReadonlySet<Block>, { words }: CandidateQuery): Unseen {
  const places = [...searched].map((block) => index.blocks.lastIndexOf(block));
  const left = (feature: number): [number, number] => {
    const { bounds, rows } = whereaboutsOf(index, feature);
    return [feature, places.reduce((sum, place) => sum - bounds[2 * place + 1]! + bounds[2 * place]!, rows)];
  };
  return {
    rows: [...searched].reduce((sum, { size }) => sum - size, index.size),
    length: lengthOf(index.blocks) - lengthOf(searched),
    frequencies: new Map(words.map(({ feature }) => left(feature))),
  };
}
