import type { CaseGroup, CaseRow } from '../ports/cases.js';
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
  /** True where it matured: there was no news, and that counts as this label. */
  presumed: boolean;
}

/** Outcomes told after `knownBy` are left out, and maturity is reckoned at `now`. */
export interface Clock {
  now: number;
  knownBy?: number;
}

/** The latest `at` of a case that is old enough to have matured by `now`. */
export function maturedUntil({ matures }: VocabularyOptions, now: number): number {
  return matures ? now - matures.afterDays * DAY_MS : Number.NEGATIVE_INFINITY;
}

/** An imported case with no decision went through. Of a run with none, nothing is known. */
export function wasAccepted(category: VocabularyOptions, { kind, decision }: CaseGroup): boolean {
  if (kind === 'note') return false;
  return decision === undefined ? kind === 'case' : decisionMeaning(category, decision) === 'accept';
}

/**
 * How the rows of a count ended, if they have. Count by `kind`, `decision`, `label` and `correct`, and apart on each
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
 * How a row had ended, and when that became `knownAt`. For a case with several rows, ask about the one that stands for
 * it (see `oneRowPerCase`), so that a label or a later refusal stops its other rows from maturing.
 */
export function rowEnding(
  category: VocabularyOptions,
  row: CaseRow,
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
