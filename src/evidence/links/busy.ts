import { sum } from 'd3-array';
import type { CategoryOptions } from '../../core/domain/category.js';
import { maturedUntil } from '../../core/domain/ending.js';
import { isDecisionCategory, labelMeaning, vocabulary } from '../../core/domain/vocabulary.js';
import type { CaseFilter } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import type { LinkTotals } from './figures.js';

/** `rows` passes `total` where a case has several. */
export type Counted = Omit<LinkTotals, 'velocity'> & { rows: number };

/** Filters for the cases that are old enough to have matured, and were accepted or have no decision. */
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
): Promise<Counted> {
  const { adverse, good, open } = vocabulary(category).labels;
  const [bad, groups, ...matured] = await Promise.all([
    adverse.length > 0 ? countCases(store, { ...filter, labels: [...adverse] }) : 0,
    // Firestore bills each thousand rows of a count, so one count serves for all labels.
    store.countCases({ ...filter, by: ['label'] }),
    ...maturedFilters(category, filter, now).map((old) => store.countCases({ ...old, by: ['label', 'correct'] })),
  ]);
  const isEnding = (label: string): boolean =>
    isDecisionCategory(category) ? [...adverse, ...good].includes(label) : !open.includes(label);
  const total = sum(groups, ({ cases }) => cases);
  const labelled = sum(groups, ({ label, cases }) => (label !== undefined && isEnding(label) ? cases : 0));
  const ended = Math.max(bad, labelled);
  // A case does not mature if it has a label on any run, or proved wrong.
  const quiet = matured.flat().filter(({ label, correct }) => label === undefined && correct !== false);
  const presumed = sum(quiet, ({ cases }) => cases);
  return {
    rows: sum(groups, ({ rows }) => rows),
    total,
    known: Math.min(total, ended + presumed),
    adverse: maturesBadly(category) ? bad + presumed : bad,
  };
}

export async function countCases(store: Store, filter: CaseFilter): Promise<number> {
  return (await store.countCases(filter))[0]?.cases ?? 0;
}
