import { sum } from 'd3-array';
import { labelMeaning, type VocabularyOptions } from '../../core/domain/vocabulary.js';
import type { OutcomeCounts } from '../../core/ports/search.js';

/** A scope's outcomes in a few numbers, by which a fit is known to be out of date. */
export interface OutcomeSummary {
  cases: number;
  adverse: number;
  open: number;
  /** See `OutcomeCounts`. Absent in a scope so large that the database did the counting. */
  sketch?: number[];
}

/** The fewest outcomes for an estimate: in all, and of each ending. */
export const LEAST = { cases: 30, each: 5 };
const ONE_SIDED = 0.8;

export function summariseOutcomes(category: VocabularyOptions, partitions: readonly OutcomeCounts[]): OutcomeSummary {
  const ended = partitions.flatMap((each) => each.ended);
  const sketches = partitions.flatMap(({ sketch }) => (sketch ? [sketch] : []));
  return {
    cases: sumOfCases(ended),
    adverse: sumOfCases(ended.filter(({ label }) => labelMeaning(category, label) === 'adverse')),
    open: sum(partitions, ({ open }) => open),
    sketch: sketches[0]?.map((_, place) => sum(sketches, (sketch) => sketch[place])),
  };
}

export function isEnough({ cases, adverse }: Pick<OutcomeSummary, 'cases' | 'adverse'>): boolean {
  return cases >= LEAST.cases && Math.min(adverse, cases - adverse) >= LEAST.each;
}

export function canLearnFrom(present: OutcomeSummary): boolean {
  return isEnough(present) && !isOneSided(present.adverse, present.cases, present.open);
}

/** Whether one ending is nearly all that is reported while most cases have none, so that its rate means nothing. */
export function isOneSided(alike: number, known: number, open: number): boolean {
  return alike >= ONE_SIDED * known && open > known;
}

export function sumOfCases(counts: readonly { cases: number }[]): number {
  return sum(counts, ({ cases }) => cases);
}
