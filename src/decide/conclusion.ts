// The last stages of a run, whichever way its first answer came.

import type { Memory, Reflection } from '../core/domain/memory.js';
import { HindsightError } from '../core/errors.js';
import type { Category } from '../core/runtime.js';
import { type Answer, withoutHiddenFacts } from './answer.js';
import type { Attempt } from './attempt.js';
import { reflect } from './checks/reflection.js';
import { effectiveDecision } from './person/final-decision.js';
import { recordSuccess, type WriteResult } from './record-run.js';
import { afterModel } from './rules/ladder.js';
import { announceEnd, stage } from './telemetry.js';
import type { Briefing, Conclusion } from './types.js';

interface Concluded extends WriteResult {
  answer: Answer;
  reflection: Reflection;
  previous?: Memory;
}

/** Applies the after-rules, checks the final answer, and writes it. */
export async function conclude(
  attempt: Attempt,
  briefing: Pick<Briefing, 'evidence' | 'standards' | 'shown'>,
  first: Answer,
): Promise<Concluded> {
  const ruled = await afterModel(attempt, first);
  const { decidedBy = 'model', by } = ruled;
  const reflection = await stage(
    attempt,
    'reflect',
    async () => reflect(attempt, ruled, briefing),
    ({ issues, needsReview }) => ({ decidedBy, by, issues: issues.map(({ code }) => code), needsReview }),
  );
  const answer = withoutHiddenFacts(attempt, ruled);
  const { previous } = briefing.standards;
  // Only a model reads lessons.
  const shown = first.decidedBy ? { ...briefing.shown, lessons: undefined } : briefing.shown;
  return { answer, reflection, previous, ...(await recordSuccess(attempt, shown, answer, reflection, previous)) };
}

/** Emits the run's end, and returns its conclusion. `result` is for the error of a run with no record. */
export function finish(attempt: Attempt, concluded: Concluded, result?: unknown): Conclusion {
  const { runId, category, degraded, readOnly, earlier, monitored, case: own } = attempt;
  const { answer, reflection, previous, stored } = concluded;
  const { decision, reasons = [], decidedBy = 'model' } = answer;
  announceEnd(attempt, stored, { decision, decidedBy, reflection });
  const isOfCase = own.caseId !== undefined && previous?.caseId === own.caseId && previous.userId === own.userId;
  // A read-only run is a trial of the ladder, and gives its own answer.
  const memories = readOnly ? [] : [earlier?.memory, isOfCase ? previous : undefined];
  const final = effectiveDecision(category, own, { decision, reasons, decidedBy }, memories);
  const heldOut = monitored.arm?.heldOut;
  const conclusion = { runId, ...final, reflection, stored, degraded, ...(heldOut && { heldOut }) };
  if (!readOnly) enforceAudit(own.category, category, conclusion, result);
  return conclusion;
}

/** On by default in a decision category. */
export function requiresAudit({ requireAudit, adverseOutcomes }: Category): boolean {
  return requireAudit ?? Boolean(adverseOutcomes?.length);
}

export function enforceAudit(name: string, category: Category, conclusion: Conclusion, result: unknown): void {
  const { runId, stored, degraded, decision, reasons, decidedBy } = conclusion;
  if (stored === 'primary' || stored === 'outbox' || !requiresAudit(category)) return;
  const why = degraded.find(({ part }) => part === 'write')?.reason ?? '';
  throw new HindsightError(
    'audit_failed',
    `The category "${name}" requires a lasting record, and run ${runId} has none. ${why} The executor's value is in this error's "result". To return such results as usual, set requireAudit: false on the category.`,
    { result, final: { decision, reasons, decidedBy } },
  );
}
