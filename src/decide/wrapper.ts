import { checkOptions } from '../core/domain/call-options.js';
import type { Reflection } from '../core/domain/memory.js';
import { HindsightError } from '../core/errors.js';
import { checkFunction } from '../core/input/arguments.js';
import type { Durability } from '../core/ports/store.js';
import type { Runtime } from '../core/runtime.js';
import { span } from '../core/tracing.js';
import { type Answer, answerOf } from './answer.js';
import { Attempt } from './attempt.js';
import { briefingOf } from './brief.js';
import { reflectOn } from './checks/reflection.js';
import { type Gathered, gather } from './gather.js';
import { finished, timed } from './observed.js';
import { withPrivateErrors } from './private-errors.js';
import { recordFailure, recordSuccess } from './record-run.js';
import type { Executor, Finalize, HindsightFlowOptions, HindsightFlowResult } from './types.js';
import { RUN_OPTIONS } from './types.js';

type Stored = HindsightFlowResult<unknown>['stored'];
type Audited = Pick<Attempt, 'runtime' | 'runId' | 'degraded'> & { case: { category: string } };

/** The row of stages: check the options, gather evidence, brief, execute, check the answer, and write. */
export async function run<T>(
  runtime: Runtime,
  options: HindsightFlowOptions,
  executor: Executor<T>,
  finalize?: Finalize<T>,
): Promise<HindsightFlowResult<T>> {
  checkOptions('run', options, RUN_OPTIONS);
  const attempt = new Attempt(runtime, options);
  checkFunction('The executor', executor);
  if (finalize !== undefined) checkFunction('finalize', finalize);
  attempt.signal?.throwIfAborted();
  attempt.announce();
  try {
    return await stages(attempt, executor, finalize);
  } finally {
    await attempt.withdraw();
  }
}

async function stages<T>(
  attempt: Attempt,
  executor: Executor<T>,
  finalize?: Finalize<T>,
): Promise<HindsightFlowResult<T>> {
  const { runId, signal, readOnly, degraded } = attempt;
  const stage: typeof span = (name, work, summary) => timed(attempt, name, () => span(name, work, summary));
  const written = (write: Promise<Durability>): Promise<Stored> => attempt.tolerate<Stored>('write', write, 'none');
  const { gathered, context, given, shown } = await stage(
    'recall',
    async () => {
      const gathered = await gather(attempt);
      return { gathered, ...briefingOf(attempt, gathered) };
    },
    ({ shown: { recalled, lessons, learned } }) => ({ runId, recalled, lessons, learned }),
  );
  signal?.throwIfAborted();

  let result: T;
  try {
    result = await timed(attempt, 'execute', () => attempt.execute(withPrivateErrors(executor), context, given));
  } catch (error) {
    finished(attempt, {
      failed: true,
      stored: readOnly ? 'none' : await written(recordFailure(attempt, shown, error)),
    });
    throw error;
  }

  const answer = await answerOf(attempt, result, context, finalize);
  const reflection = await stage(
    'reflect',
    async () => reflectionOf(attempt, answer, gathered),
    ({ issues, needsReview }) => ({ issues: issues.map(({ code }) => code), needsReview }),
  );
  const write = (): Promise<Durability> =>
    recordSuccess(attempt, shown, answer, reflection, gathered.standards.previous);
  const stored = readOnly ? 'none' : await written(stage('write', write, (stored) => ({ runId, stored })));
  finished(attempt, { decision: answer.decision, reflection, stored });
  if (!readOnly) enforceAudit(attempt, stored, result);
  const { previous: _previous, ...evidence } = gathered.given;
  return { result, ...evidence, ...(shown.heldOut && { heldOut: true }), reflection, context, runId, stored, degraded };
}

export function reflectionOf(
  { runtime, runId, transcript, case: own }: Attempt,
  answer: Answer,
  { given: { evidenceMissing }, standards }: Pick<Gathered, 'given' | 'standards'>,
): Reflection {
  const missing = evidenceMissing ? [{ code: 'evidence_missing', message: evidenceMissing }] : [];
  return reflectOn(
    {
      ...answer,
      issues: [...answer.issues, ...missing],
      runId,
      toolResults: transcript.toolResults,
    },
    runtime.category(own.category),
    standards,
  );
}

/** On by default in a decision category. */
export function requiresAudit({ runtime, case: own }: Audited): boolean {
  const { requireAudit, adverseOutcomes } = runtime.category(own.category);
  return requireAudit ?? Boolean(adverseOutcomes?.length);
}

export function enforceAudit(attempt: Audited, stored: Stored, result: unknown): void {
  const { category } = attempt.case;
  if (stored === 'primary' || stored === 'outbox' || !requiresAudit(attempt)) return;
  const why = attempt.degraded.find(({ part }) => part === 'write')?.reason ?? '';
  throw new HindsightError(
    'audit_failed',
    `The category "${category}" requires a lasting record, and run ${attempt.runId} has none. ${why} The executor's value is in this error's "result". To return such results as usual, set requireAudit: false on the category.`,
    { result },
  );
}
