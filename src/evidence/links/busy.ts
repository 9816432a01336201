import { sum } from 'd3-array';
import type { CategoryOptions } from '../../core/domain/category.js';
import { maturedUntil } from '../../core/domain/ending.js';
import { isDecisionCategory, labelMeaning, vocabulary } from '../../core/domain/vocabulary.js';
import type { CaseCount, CaseFilter } from '../../core/ports/cases.js';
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
  // Firestore bills each thousand rows of a count, so one count serves for all labels.
  const byLabel = (within: CaseFilter): Promise<CaseCount[]> => store.countCases({ ...within, by: ['label'] });
  const [bad, groups, ...matured] = await Promise.all([
    adverse.length > 0 ? countCases(store, { ...filter, labels: [...adverse] }) : 0,
    byLabel(filter),
    ...maturedFilters(category, filter, now).map(byLabel),
  ]);
  const isEnding = (label: string): boolean =>
    isDecisionCategory(category) ? [...adverse, ...good].includes(label) : !open.includes(label);
  const total = sum(groups, ({ cases }) => cases);
  const labelled = sum(groups, ({ label, cases }) => (label !== undefined && isEnding(label) ? cases : 0));
  const ended = Math.max(bad, labelled);
  // A case with a label on one run does not mature by another.
  const presumed = sum(matured.flat(), ({ label, cases }) => (label === undefined ? cases : 0));
  return { total, known: Math.min(total, ended + presumed), adverse: maturesBadly(category) ? bad + presumed : bad };
}

export async function countCases(store: Store, filter: CaseFilter): Promise<number> {
  return (await store.countCases(filter))[0]?.cases ?? 0;
}
