import { BLOCK_ROWS, type Block } from './index/block.js';
import type { Corpus, Part, Row } from './index/corpus.js';
import { RUN } from './text/features.js';
import { SKETCH_WORDS, sketchesNear } from './text/sketch.js';

export interface Contender extends Row {
  score: number;
}

/** How many contenders may be copies of each other, and how many near-duplicates. */
export interface Variety {
  copies: number;
  nearCopies: number;
  /** Not 0 where a row has an outcome: such a row is evidence of its own, and no one's copy. */
  settled: Uint8Array;
  /** The first position of the shared partition. A user's own run is no copy of a shared one, whose answer may differ. */
  sharedFrom: number;
}

/** Writes the rows of a part that may reach `floor`, in order, with their scores. Returns how many they are. */
export type Scorer = (part: Part, floor: number, rows: Uint16Array, scores: Float32Array) => number;

/** A contender that was turned away for its copies, or for its near-duplicates. */
interface Refusal {
  contender: Contender;
  reason: 'copies' | 'nearCopies';
}

const REFUSAL_BITS = 10;
/** What a `Scorer` writes to. */
const FUSED = { rows: new Uint16Array(BLOCK_ROWS), scores: new Float32Array(BLOCK_ROWS) };

export function keyOf({ block, row }: Row): string {
  return block.keyAt(row);
}

export function byScore(a: Contender, b: Contender): number {
  return b.score - a.score || newestFirst(a, b);
}

export function newestFirst(a: Row, b: Row): number {
  return b.block.at[b.row]! - a.block.at[a.row]! || b.block.tick[b.row]! - a.block.tick[a.row]!;
}

export function areNear(a: Contender, b: Contender, { settled, sharedFrom }: Variety): boolean {
  return (
    a.block.stance[a.row] === b.block.stance[b.row] &&
    settled[a.position] === 0 &&
    settled[b.position] === 0 &&
    sketchesNear(a.block.sketch, a.row, b.block.sketch, b.row) &&
    (a.position < sharedFrom === b.position < sharedFrom || !a.block.has(a.row, RUN))
  );
}

/** The `size` positions with the highest scores above 0, best first, and the newer first among equals. */
export function shortlist(corpus: Corpus, scorer: Scorer, size: number, variety: Variety): Contender[] {
  const { rows, scores } = FUSED;
  const best: Contender[] = [];
  // Copies do not fill the list, so a flood of them never raises the floor. A refusal holds until the list changes.
  const refusals = new Map<number, Refusal>();
  let floor = Number.MIN_VALUE;
  // Newest first, so that a row's older equals are turned away cheaply.
  for (const part of corpus.parts.toReversed()) {
    const { block, base } = part;
    if (base + block.size === variety.sharedFrom) refusals.clear();
    for (let i = scorer(part, floor, rows, scores) - 1; i >= 0; i--) {
      const score = scores[i]!;
      if (score < floor) continue;
      const row = rows[i]!;
      const slot = wordingOf(block, row) >>> (32 - REFUSAL_BITS);
      const refusal = refusals.get(slot);
      if (refusal && variety.settled[base + row] === 0 && covers(refusal, block, row, score)) continue;
      const contender = { position: base + row, block, row, score };
      if (best.length === size && byScore(contender, best[size - 1]!) >= 0) continue;
      const reason = offer(best, contender, variety);
      if (reason) refusals.set(slot, { contender, reason });
      else if (refusals.size > 0) refusals.clear();
      if (best.length > size) best.pop();
      if (best.length === size) floor = best[size - 1]!.score;
    }
  }
  return best;
}

/** A hash that is equal for rows with the same facts, decision and words, whatever their numbers. */
export function wordingOf({ sketch, stance }: Block, row: number): number {
  let hash = stance[row]! | 0;
  for (let i = 0; i < SKETCH_WORDS; i++) hash = Math.imul(hash ^ sketch[row * SKETCH_WORDS + i]!, 0x9e3779b1);
  return hash;
}

/** Whether a row is just like one that was turned away, and no better. */
function covers({ contender: refused, reason }: Refusal, block: Block, row: number, score: number): boolean {
  const other = refused.block;
  if (block.stance[row] !== other.stance[refused.row]) return false;
  if (reason === 'copies' && !block.isCopy(row, other, refused.row)) return false;
  for (let i = 0; i < SKETCH_WORDS; i++) {
    if (block.sketch[row * SKETCH_WORDS + i] !== other.sketch[refused.row * SKETCH_WORDS + i]) return false;
  }
  const lead =
    score - refused.score || block.at[row]! - other.at[refused.row]! || block.tick[row]! - other.tick[refused.row]!;
  return lead <= 0;
}

/** Puts a contender in its place, or tells why not. */
function offer(best: Contender[], contender: Contender, variety: Variety): Refusal['reason'] | undefined {
  let place = 0;
  let copies = 0;
  let nearCopies = 0;
  let weakestCopy = -1;
  let weakestNearCopy = -1;
  for (let i = 0; i < best.length; i++) {
    const other = best[i]!;
    if (place === i && byScore(other, contender) <= 0) place++;
    if (!areNear(other, contender, variety)) continue;
    weakestNearCopy = i;
    nearCopies++;
    if (other.block.isCopy(other.row, contender.block, contender.row)) {
      weakestCopy = i;
      copies++;
    }
    if (place > i && nearCopies >= variety.nearCopies) return 'nearCopies';
    if (place > i && copies >= variety.copies) return 'copies';
  }
  if (copies >= variety.copies) best.splice(weakestCopy, 1);
  else if (nearCopies >= variety.nearCopies) best.splice(weakestNearCopy, 1);
  best.splice(place, 0, contender);
  return undefined;
}
