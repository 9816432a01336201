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

/** The least that an estimate is made from: in all, and of each ending. */
export const LEAST = { cases: 30, each: 5 };

export function summariseOutcomes(category: VocabularyOptions, partitions: readonly OutcomeCounts[]): OutcomeSummary {
  const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
  const ended = partitions.flatMap((each) => each.ended);
  const sketches = partitions.flatMap(({ sketch }) => (sketch ? [sketch] : []));
  return {
    cases: sum(ended.map(({ cases }) => cases)),
    adverse: sum(ended.map(({ label, cases }) => (labelMeaning(category, label) === 'adverse' ? cases : 0))),
    open: sum(partitions.map(({ open }) => open)),
    sketch: sketches[0]?.map((_, place) => sum(sketches.map((sketch) => sketch[place] ?? 0))),
  };
}

/** About how many ended cases one summary has and the other lacks, if that is known. A corrected case counts twice. */
export function changesBetween({ sketch: a }: OutcomeSummary, { sketch: b }: OutcomeSummary): number | undefined {
  return b && a?.reduce((sum, each, place) => sum + (each - (b[place] ?? 0)) ** 2, 0);
}

export function isEnough({ cases, adverse }: Pick<OutcomeSummary, 'cases' | 'adverse'>): boolean {
  return cases >= LEAST.cases && Math.min(adverse, cases - adverse) >= LEAST.each;
}
