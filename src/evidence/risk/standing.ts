import { UNLABELLED } from '../../memory/search/block-outcomes.js';
import { type Counted, SKETCH_SUMS, sumOf } from '../../memory/search/census.js';

/** A scope's outcomes in a few numbers, by which a fit is known to be out of date. */
export interface Standing {
  cases: number;
  adverse: number;
  open: number;
  /** Changes whenever any outcome does. */
  state: number;
  sketch: number[];
}

/** The least that an estimate is made from: in all, and of each ending. */
export const LEAST = { cases: 30, each: 5 };

export function standingOf(census: readonly Counted[][], bad: readonly number[]): Standing {
  const { ended, open, sketch } = sumOf(census);
  const standing = { cases: 0, adverse: 0, open, state: 0, sketch: [...sketch] };
  for (const [label, { cases, state }] of ended) {
    standing.cases += cases;
    if (bad.includes(label)) standing.adverse += cases;
    standing.state = (standing.state + Math.imul(state, label | 1)) | 0;
  }
  return standing;
}

/** About how many ended rows one has and the other lacks. A corrected one counts twice. */
export function changesBetween(a: Standing, b: Standing): number {
  return a.sketch.reduce((sum, each, i) => sum + (each - b.sketch[i]!) ** 2, 0) / SKETCH_SUMS;
}

export function isEnough({ cases, adverse }: Pick<Standing, 'cases' | 'adverse'>): boolean {
  return cases >= LEAST.cases && Math.min(adverse, cases - adverse) >= LEAST.each;
}

/** When each outcome became known. */
export function timesOf(census: readonly Counted[][]): number[] {
  return census
    .flat()
    .flatMap(({ outcomes: { labels, since } }) => [...since.filter((_, row) => labels[row]! > UNLABELLED)]);
}
