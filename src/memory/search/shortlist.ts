import { bisector } from 'd3-array';
import { type Corpus, type CorpusRow, newestFirst } from './index/corpus.js';
import { RUN } from './text/features.js';
import { sketchesNear } from './text/sketch.js';

/** A memory keeps this share of its score for each near-duplicate that is ahead of it. */
const NEAR_COPY_SHARE = 0.5;
/** A newer memory with this share of an older one's score may be its update. */
const UPDATE_SHARE = 0.8;
const FIRST_PLACES = 4;

export interface Contender extends CorpusRow {
  score: number;
}

/** How many contenders may be copies of each other, and how many near-duplicates. */
export interface Variety {
  copies: number;
  nearCopies: number;
  /** Not 0 where a row has an outcome: such a row is evidence of its own, and never counts as a copy. */
  settled: Uint8Array;
  /** The first position of the shared partition. A user's own run is no copy of a shared one, whose answer may differ. */
  sharedFrom: number;
}

export function byScore(a: Contender, b: Contender): number {
  return b.score - a.score || newestFirst(a, b);
}

/** The place of a contender in a list that is sorted by score: after its equals. */
export const placeIn = bisector(byScore).right;

function areNear(a: CorpusRow, b: CorpusRow, { settled, sharedFrom }: Variety): boolean {
  return (
    a.block.stance[a.row] === b.block.stance[b.row] &&
    settled[a.position] === 0 &&
    settled[b.position] === 0 &&
    sketchesNear(a.block.sketch, a.row, b.block.sketch, b.row) &&
    (a.position < sharedFrom === b.position < sharedFrom || !a.block.has(a.row, RUN))
  );
}

/**
 * Offers each row that is not 0 in `among` and scores above 0. `offer` returns the least score that it still wants.
 * Newest first, so that a row's older equals are turned away cheaply.
 */
export function scan(
  corpus: Corpus,
  scores: Float32Array,
  among: Uint8Array,
  offer: (contender: Contender) => number | undefined,
): void {
  let floor = Number.MIN_VALUE;
  for (const { block, base } of corpus.parts.toReversed()) {
    for (let position = base + block.size - 1; position >= base; position--) {
      if (scores[position]! < floor || among[position] === 0) continue;
      floor = offer({ position, block, row: position - base, score: scores[position]! }) ?? floor;
    }
  }
}

/** The `size` allowed rows with the highest scores, best first, and the newer first among equals. */
export function shortlist(
  corpus: Corpus,
  scores: Float32Array,
  allowed: Uint8Array,
  size: number,
  variety: Variety,
): Contender[] {
  const best: Contender[] = [];
  /** How many rows have been offered whose fingerprints start with each number. */
  const offered = new Map<number, number>();
  scan(corpus, scores, allowed, (contender) => {
    if (best.length === size && byScore(contender, best[size - 1]!) >= 0) return undefined;
    const fingerprint = contender.block.fingerprints[contender.row * 4]!;
    const earlier = offered.get(fingerprint) ?? 0;
    offered.set(fingerprint, earlier + 1);
    insert(best, contender, variety, earlier >= variety.copies);
    if (best.length > size) best.pop();
    return best.length === size ? best[size - 1]!.score : undefined;
  });
  return best;
}

/** Puts a contender in its place, unless enough of its copies or near-duplicates are ahead of it. */
function insert(best: Contender[], contender: Contender, variety: Variety, mayHaveCopies: boolean): void {
  const place = placeIn(best, contender);
  let copies = 0;
  let nearCopies = 0;
  let weakestCopy = -1;
  let weakestNearCopy = -1;
  for (let i = 0; i < best.length; i++) {
    const other = best[i]!;
    // Near-duplicates are costly to tell, and matter only while there could still be too many.
    const mayCrowd = nearCopies + best.length - i >= variety.nearCopies;
    if (!mayCrowd && !mayHaveCopies) break;
    const isCopy = other.block.isCopy(other.row, contender.block, contender.row);
    if (!(isCopy || mayCrowd) || !areNear(other, contender, variety)) continue;
    weakestNearCopy = i;
    nearCopies++;
    if (isCopy) {
      weakestCopy = i;
      copies++;
    }
    if (place > i && (nearCopies >= variety.nearCopies || copies >= variety.copies)) return;
  }
  if (copies >= variety.copies) best.splice(weakestCopy, 1);
  else if (nearCopies >= variety.nearCopies) best.splice(weakestNearCopy, 1);
  best.splice(place, 0, contender);
}

/**
 * The `limit` best of a shortlist, with near-duplicates behind other relevant memories. `restates` tells whether one
 * memory answers the request in every way that another does; if it is also newer, it is taken for an update, and leads.
 * `first` comes before all.
 */
export function select(
  contenders: readonly Contender[],
  limit: number,
  variety: Variety,
  restates: (newer: Contender, older: Contender) => boolean,
  first?: Contender,
): Contender[] {
  const isCopy = (a: Contender, b: Contender): boolean =>
    a.position === b.position || (areNear(a, b, variety) && a.block.isCopy(a.row, b.block, b.row));
  const waiting = contenders
    .filter((contender) => !first || !isCopy(contender, first))
    .map((contender) => ({ ...contender }));
  const chosen: Contender[] = [];
  const choose = (next: Contender, hasOvertaken = false): void => {
    chosen.push(next);
    const near = waiting.filter((other) => areNear(next, other, variety));
    for (const other of near) other.score *= NEAR_COPY_SHARE;
    if (hasOvertaken || near.length > 0) waiting.sort(byScore);
  };
  if (first && limit > 0) choose({ ...first, score: contenders[0]?.score ?? 1 });
  while (chosen.length < limit && waiting.length > 0) {
    const best = waiting[0]!;
    let next = best;
    for (let i = 1; i < waiting.length && waiting[i]!.score >= best.score * UPDATE_SHARE; i++) {
      const other = waiting[i]!;
      if (other.block.at[other.row]! <= next.block.at[next.row]!) continue;
      // An update changes the order of the first places, and takes one only from its own near-duplicate.
      const mayLead = i + chosen.length < FIRST_PLACES || areNear(other, best, variety);
      if (mayLead && restates(other, best)) next = other;
    }
    [next.score, best.score] = [best.score, next.score];
    waiting.splice(waiting.indexOf(next), 1);
    choose(next, next !== best);
  }
  return chosen;
}
