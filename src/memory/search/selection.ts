import { areNear, byScore, type Contender, type Variety } from './shortlist.js';

/** A memory keeps this share of its score for each near-duplicate that is ahead of it. */
const NEAR_COPY_SHARE = 0.5;
/** A newer memory with this share of an older one's score may be its update. */
const UPDATE_SHARE = 0.8;
const FIRST_PLACES = 4;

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
  const choose = (next: Contender): void => {
    chosen.push(next);
    for (const other of waiting) if (areNear(next, other, variety)) other.score *= NEAR_COPY_SHARE;
  };
  if (first && limit > 0) choose({ ...first, score: contenders[0]?.score ?? 1 });
  while (chosen.length < limit && waiting.length > 0) {
    const [best] = waiting.sort(byScore) as [Contender];
    let next = best;
    waiting.forEach((other, i) => {
      // An update changes the order of the first places, and takes one only from its own near-duplicate.
      const mayLead = i + chosen.length < FIRST_PLACES || areNear(other, best, variety);
      const newer = other.block.at[other.row]! > next.block.at[next.row]!;
      if (mayLead && newer && other.score >= best.score * UPDATE_SHARE && restates(other, best)) next = other;
    });
    [next.score, best.score] = [best.score, next.score];
    waiting.splice(waiting.indexOf(next), 1);
    choose(next);
  }
  return chosen;
}
