import type { RecordEvent } from '../records/record.js';
import { DAY_MS } from '../time.js';
import type { CategoryOptions } from './category.js';
import { hasFacts, type Memory, type Outcome } from './memory.js';
import { decisionMeaning, labelMeaning } from './vocabulary.js';

/** An outcome as it was recorded. It may withdraw an earlier label or verdict. */
export interface ReportedOutcome extends Outcome {
  withdrawn?: ('label' | 'correct')[];
  /** Who put this outcome back, by undoing a later one. `by` is still whoever gave it. */
  restoredBy?: string;
}

type MaturingCase = Pick<Memory, 'at' | 'facts' | 'decision' | 'pinned' | 'request'>;

/** The latest outcome. A label leaves an earlier verdict in force, and a verdict an earlier label. */
export function currentOutcome<T extends ReportedOutcome>(oldestFirst: readonly T[]): T | undefined {
  const standing = <Field extends 'label' | 'correct'>(field: Field): T[Field] | undefined =>
    oldestFirst.findLast((each) => each[field] !== undefined || each.withdrawn?.includes(field))?.[field];
  const [label, correct] = [standing('label'), standing('correct')];
  if (label === undefined && correct === undefined) return undefined;
  const { withdrawn: _, ...latest } = oldestFirst.at(-1) as T;
  return Object.assign(latest, label !== undefined && { label }, correct !== undefined && { correct }) as T;
}

/** When a case with no outcome is presumed to have ended well, if ever. */
export function maturityTime(
  { at, facts, decision, pinned, request }: MaturingCase,
  category: CategoryOptions,
): number | undefined {
  const { matures } = category;
  if (!matures || pinned) return undefined;
  // With no decision, a note with facts counts as accepted, like an imported row. A run does not.
  const wentThrough =
    decision === undefined
      ? request === undefined && hasFacts(facts)
      : decisionMeaning(category, decision) === 'accept';
  return wentThrough ? Date.parse(at) + matures.afterDays * DAY_MS : undefined;
}

/** The recorded outcome, plus what the category's `matures` and `judgeByOutcome` imply by `now`. */
export function inferredOutcome(
  about: MaturingCase,
  told: Memory['outcome'],
  category: CategoryOptions,
  now: number,
): Memory['outcome'] {
  let outcome = told;
  const maturity = told?.label === undefined && told?.correct !== false ? maturityTime(about, category) : undefined;
  if (maturity !== undefined && maturity <= now)
    outcome = { ...told, label: category.matures?.as, at: new Date(maturity).toISOString(), presumed: true };
  const isJudged =
    category.judgeByOutcome && about.decision !== undefined && decisionMeaning(category, about.decision) === 'accept';
  if (!isJudged || outcome?.label === undefined || outcome.correct !== undefined) return outcome;
  const meaning = labelMeaning(category, outcome.label);
  return meaning === 'good' || meaning === 'adverse' ? { ...outcome, correct: meaning === 'good' } : outcome;
}

/**
 * Drops an outcome's free text, for the trail, when its memory could not be read: with no known owner, no erasure could
 * find it in the outbox.
 */
export function withoutReason(event: RecordEvent): RecordEvent {
  const { reason, ...rest } = JSON.parse(event.body) as { reason?: string };
  return reason === undefined ? event : { ...event, body: JSON.stringify({ ...rest, reasonOmitted: true }) };
}
