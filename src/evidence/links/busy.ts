import { sum } from 'd3-array';
import type { CategoryOptions } from '../../core/domain/category.js';
import { maturedUntil } from '../../core/domain/ending.js';
import { isDecisionCategory, labelMeaning, vocabulary } from '../../core/domain/vocabulary.js';
import type { CaseFilter } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import type { Totals } from './figures.js';

/** The part of a filter's range that is old enough to have matured, and went through: by its decision, or with none. */
export function maturedFilters(category: CategoryOptions, filter: CaseFilter, now: number): CaseFilter[] {
  if (!category.matures) return [];
  const old = { ...filter, until: Math.min(filter.until ?? now, maturedUntil(category, now)) };
  return [
    { ...old, decisions: [...vocabulary(category).decisions.accept] },
    { ...old, decisions: [null], kinds: ['case'] },
  ];
}

export function maturesBadly(category: CategoryOptions): boolean {
  return category.matures !== undefined && labelMeaning(category, category.matures.as) === 'adverse';
}

/** Counts in the database the cases of a value that has too many to read. */
export async function countOutcomes(
  store: Store,
  category: CategoryOptions,
  filter: CaseFilter,
  now: number,
): Promise<Omit<Totals, 'velocity'>> {
  const { adverse, good, open } = vocabulary(category).labels;
  const count = (labels: CaseFilter['labels'], within = filter): Promise<number> =>
    countCases(store, { ...within, labels });
  const declared = [...adverse, ...good, ...open];
  const [total, bad, labelled, ...matured] = await Promise.all([
    count(undefined),
    adverse.length > 0 ? count([...adverse]) : 0,
    isDecisionCategory(category) ? count([...adverse, ...good]) : count([null, ...open]),
    // A case with a label on one run does not mature by another.
    ...maturedFilters(category, filter, now).map(async (old) => {
      const all = await count([null, ...declared], old);
      return all && all - (await count(declared, old));
    }),
  ]);
  const presumed = sum(matured);
  const ended = isDecisionCategory(category) ? labelled : total - labelled;
  return { total, known: Math.min(total, ended + presumed), adverse: maturesBadly(category) ? bad + presumed : bad };
}

export async function countCases(store: Store, filter: CaseFilter): Promise<number> {
  return (await store.countCases(filter))[0]?.cases ?? 0;
}
