import { reflectOn } from '../checks/reflection.js';
import type { Reflection } from '../core/domain/memory.js';
import { HindsightError } from '../core/errors.js';
import { checkFunction } from '../core/input/arguments.js';
import { tracer } from '../core/ports/tracing.js';
import type { Runtime } from '../core/runtime.js';
import { type Answer, answerOf } from './answer.js';
import { Attempt } from './attempt.js';
import { type Known, prepare } from './prepare.js';
import { recordFailure, recordSuccess } from './record-run.js';
import type { Executor, Finalize, HindsightFlowOptions, HindsightFlowResult } from './types.js';

export async function run<T>(
  runtime: Runtime,
  options: HindsightFlowOptions,
  executor: Executor<T>,
  finalize?: Finalize<T>,
): Promise<HindsightFlowResult<T>> {
  const attempt = new Attempt(runtime, options);
  checkFunction('The executor', executor);
  if (finalize !== undefined) checkFunction('finalize', finalize);
  const { runId, signal, readOnly, degraded } = attempt;
  signal?.throwIfAborted();
  const prepared = await tracer.span(
    'recall',
    () => prepare(attempt),
    ({ shown: { recalled, lessons, learned } }) => ({ runId, recalled, lessons, learned }),
  );
  const { context, memories, baseRate, shown } = prepared;
  const previous = prepared.previous && structuredClone(prepared.previous);
  const given = shown.shadow ? { memories: [] } : { memories, baseRate, previous };
  signal?.throwIfAborted();

  let result: T;
  try {
    result = await attempt.execute(executor, context, given);
  } catch (error) {
    if (!readOnly) await attempt.tolerate('write', recordFailure(attempt, shown, error), 'volatile');
    throw error;
  }

  const answer = await answerOf(attempt, result, context, finalize);
  const reflection = await tracer.span(
    'reflect',
    async () => reflectionOf(attempt, answer, prepared),
    ({ issues, needsReview }) => ({ issues: issues.map(({ code }) => code), needsReview }),
  );
  const stored = readOnly
    ? 'none'
    : await attempt.tolerate<HindsightFlowResult<T>['stored']>(
        'write',
        tracer.span(
          'write',
          () => recordSuccess(attempt, shown, answer, reflection),
          (stored) => ({ runId, stored }),
        ),
        'none',
      );
  if (!readOnly) enforceAudit(attempt, stored, result);
  return { result, memories, ...(baseRate && { baseRate }), reflection, context, runId, stored, degraded };
}

export function reflectionOf(
  { runtime, runId, case: { category } }: Attempt,
  answer: Answer,
  { previous, learned }: Known,
): Reflection {
  const settings = runtime.category(category);
  return reflectOn({ ...answer, runId }, settings, {
    previous,
    calibration: settings.shadow ? undefined : learned?.calibration,
  });
}

export function enforceAudit(attempt: Attempt, stored: HindsightFlowResult<unknown>['stored'], result: unknown): void {
  const { category } = attempt.case;
  if (stored === 'primary' || stored === 'outbox' || !attempt.runtime.category(category).requireAudit) return;
  const why = attempt.degraded.find(({ part }) => part === 'write')?.reason;
  throw new HindsightError(
    'audit_failed',
    `The category "${category}" requires a lasting record, and run ${attempt.runId} has none. ${why} The executor's value is in this error's "result".`,
    { result },
  );
}
