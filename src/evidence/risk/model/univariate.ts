import { sum } from 'd3-array';
import { aucOf } from './auc.js';

/** One case's value of a fact, `null` where it has none, and how the case ended. */
export interface FactCell {
  value: number | string | null;
  adverse: boolean;
}

const FOLDS = 5;
/** Numbers are cut into at most so many ranges, of at least so many cases. */
const RANGES = { most: 40, leastCases: 10 };
/** Smoothing: a group's rate is shrunk towards the overall rate as if by this many cases. */
const PRIOR_CASES = 1;

/** How well a fact predicts by itself, from 0.5 to 1. Having no value counts as a value. */
export function univariateAuc(cells: readonly FactCell[]): number {
  const numbers = cells
    .filter(({ value }) => typeof value === 'number')
    .sort((a, b) => (a.value as number) - (b.value as number));
  const byRank = aucOf(numbers, ({ value, adverse }) => ({ score: value as number, adverse }));
  const straight = numbers.length === cells.length ? Math.max(byRank, 1 - byRank) : 0;
  return Math.max(0.5, straight || 0, heldOutAuc(cells, numberRanges(numbers)));
}

/** Maps each number to its range. A number that is common, such as 0, has a range to itself. */
function numberRanges(sorted: readonly FactCell[]): Map<FactCell['value'], number> {
  const size = Math.max(RANGES.leastCases, sorted.length / RANGES.most);
  const ranges = new Map<FactCell['value'], number>();
  let [range, start] = [0, 0];
  for (const [i, { value }] of sorted.entries()) {
    if (ranges.has(value)) continue;
    if (i - start >= size || sorted[i + Math.floor(size)]?.value === value) [range, start] = [range + 1, i];
    ranges.set(value, range);
  }
  return ranges;
}

/** Each case is scored by the rate among other cases of its group, so that an id, which has no others, predicts nothing. */
function heldOutAuc(cells: readonly FactCell[], ranges: ReadonlyMap<FactCell['value'], number>): number {
  const groups = new Map<FactCell['value'], { good: number[]; bad: number[] }>();
  const dealt = { good: 0, bad: 0 };
  for (const { value, adverse } of cells) {
    const key = ranges.get(value) ?? value;
    if (!groups.has(key)) groups.set(key, { good: Array(FOLDS).fill(0), bad: Array(FOLDS).fill(0) });
    const ending = adverse ? 'bad' : 'good';
    groups.get(key)![ending][dealt[ending]++ % FOLDS]!++;
  }
  const overall = dealt.bad / cells.length;
  const aucs = Array.from({ length: FOLDS }, (_, fold) => {
    const scored = [...groups.values()].flatMap(({ good, bad }) => {
      if (good[fold]! + bad[fold]! === 0) return [];
      const [otherGood, otherBad] = [sum(good) - good[fold]!, sum(bad) - bad[fold]!];
      const score = (otherBad + PRIOR_CASES * overall) / (otherGood + otherBad + PRIOR_CASES);
      return [
        { score, adverse: false, weight: good[fold]! },
        { score, adverse: true, weight: bad[fold]! },
      ];
    });
    scored.sort((a, b) => a.score - b.score);
    return aucOf(scored, (each) => each);
  });
  // With a fold that lacks an ending, the AUC is unknown.
  return aucs.some(Number.isNaN) ? 0 : sum(aucs) / FOLDS;
}
