import type { CaseGroup, StoredCaseRow } from '../ports/cases.js';
import { outcomeAt } from '../records/case-row.js';
import { DAY_MS } from '../time.js';
import {
  decisionMeaning,
  isDecisionCategory,
  labelMeaning,
  normalizeWord,
  type VocabularyOptions,
} from './vocabulary.js';

/** How a case ended, by its category's vocabulary. */
export interface Ending {
  label: string;
  adverse: boolean;
  /** True where no outcome was recorded, and the label is presumed because the case has matured. */
  presumed: boolean;
}

/** Outcomes recorded after `knownBy` are ignored, and maturity is measured at `now`. */
export interface Clock {
  now: number;
  knownBy?: number;
}

/** The latest `at` of a case that is old enough to have matured by `now`. */
export function maturedUntil({ matures }: VocabularyOptions, now: number): number {
  return matures ? now - matures.afterDays * DAY_MS : Number.NEGATIVE_INFINITY;
}

/** With no decision, an imported case counts as accepted, and a run does not. */
export function wasAccepted(category: VocabularyOptions, { kind, decision }: CaseGroup): boolean {
  if (kind === 'note') return false;
  return decision === undefined ? kind === 'case' : decisionMeaning(category, decision) === 'accept';
}

/**
 * How a group of counted rows ended, if it has. Group by `kind`, `decision`, `label` and `correct`, separately on each
 * side of `maturedUntil`. An open or undeclared label is no ending, and stops a case from maturing.
 */
export function groupEnding(category: VocabularyOptions, group: CaseGroup, isOldEnough: boolean): Ending | undefined {
  const { label, correct } = group;
  if (label !== undefined) {
    const meaning = labelMeaning(category, label);
    const isEnding = isDecisionCategory(category) ? meaning === 'adverse' || meaning === 'good' : meaning !== 'open';
    return isEnding ? { label, adverse: meaning === 'adverse', presumed: false } : undefined;
  }
  if (!category.matures || !isOldEnough || correct === false || !wasAccepted(category, group)) return undefined;
  const presumed = normalizeWord(category.matures.as);
  return { label: presumed, adverse: labelMeaning(category, presumed) === 'adverse', presumed: true };
}

/**
 * How a row ended, and when that became known. For a case with several rows, pass its representative (see
 * `oneRowPerCase`), so that a label or a later refusal stops its other rows from maturing.
 */
export function rowEnding(
  category: VocabularyOptions,
  row: StoredCaseRow,
  { now, knownBy }: Clock,
): (Ending & { knownAt: number }) | undefined {
  const told = outcomeAt(row, knownBy);
  const group = { kind: row.kind, decision: row.decision, label: told?.label, correct: told?.correct };
  const ending = groupEnding(category, group, row.at <= maturedUntil(category, now));
  if (!ending) return undefined;
  if (ending.presumed) return { ...ending, knownAt: row.at + (category.matures?.afterDays ?? 0) * DAY_MS };
  // A later verdict does not move the time of the label.
  const known = row.outcomes.filter(({ at }) => at <= (knownBy ?? at));
  const first = known[known.findLastIndex(({ label }) => label !== ending.label) + 1];
  return { ...ending, knownAt: first?.at ?? row.at };
}
