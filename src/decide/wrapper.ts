import { checkOptions } from '../core/domain/call-options.js';
import type { Reflection } from '../core/domain/memory.js';
import { HindsightError } from '../core/errors.js';
import { checkFunction } from '../core/input/arguments.js';
import type { Durability } from '../core/ports/store.js';
import type { Runtime } from '../core/runtime.js';
import { span } from '../core/tracing.js';
import { type Answer, answerOf } from './answer.js';
import { Attempt } from './attempt.js';
import { reflectOn } from './checks/reflection.js';
import type { Gathered } from './gather.js';
import { finished, timed } from './observed.js';
import { type Final, finalOf } from './person/last-word.js';
import { withPrivateErrors } from './private-errors.js';
import { recallFor } from './recalled.js';
import { recordFailure, recordSuccess } from './record-run.js';
import { hasLadder, Ladder, ruleInput } from './rules/ladder.js';
import { tracedEvidence } from './traced.js';
import type { Executor, Finalize, HindsightFlowOptions, HindsightFlowResult } from './types.js';
import { RUN_OPTIONS } from './types.js';

type Stored = HindsightFlowResult<unknown>['stored'];
type Audited = Pick<Attempt, 'runtime' | 'runId' | 'degraded'> & { case: { category: string } };

/** The row of stages: check the options, gather evidence, brief, apply rules, execute, check the answer, and write. */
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
    return await stages(attempt, hasLadder(runtime.category(attempt.case.category)), executor, finalize);
  } finally {
    await attempt.withdraw();
  }
}

/** A read-only run that only asks what memory holds. It decides no case, so it takes no rules. */
export async function lookUp<T>(
  runtime: Runtime,
  options: HindsightFlowOptions,
  executor: Executor<T>,
  finalize?: Finalize<T>,
): Promise<HindsightFlowResult<T>> {
  const attempt = new Attempt(runtime, { ...options, readOnly: true });
  // It asks a question of its own, so it takes no other run's evidence.
  attempt.outer = undefined;
  return stages(attempt, false, executor, finalize);
}

export async function stages<T>(
  attempt: Attempt,
  takesRules: boolean,
  executor: Executor<T>,
  finalize?: Finalize<T>,
): Promise<HindsightFlowResult<T>> {
  const { runId, signal, readOnly, degraded } = attempt;
  const stage: typeof span = (name, work, summary) => timed(attempt, name, () => span(name, work, summary));
  const written = (write: Promise<Durability>): Promise<Stored> => attempt.tolerate<Stored>('write', write, 'none');
  const { gathered, context, given, shown } = await stage(
    'recall',
    () => recallFor(attempt),
    ({ gathered, shown }) => ({ runId, ...tracedEvidence(gathered, shown) }),
  );
  signal?.throwIfAborted();

  const ladder = takesRules ? new Ladder(attempt, ruleInput(attempt, gathered), gathered.absent) : undefined;
  const traced = (): unknown => attempt.trace;
  const settled = ladder && (await stage('rules', () => ladder.before(), traced));
  const executed = settled ? undefined : { result: await execute() };
  // Only a model reads lessons.
  if (settled) shown.lessons = undefined;
  const first = settled ?? (await answerOf(attempt, executed?.result as T, context, finalize));
  const answer = ladder ? await stage('rules', () => ladder.after(first), traced) : first;
  const { decision, decidedBy = 'model' } = answer;
  const reflection = await stage(
    'reflect',
    async () => reflectionOf(attempt, answer, gathered),
    ({ issues, needsReview }) => ({ decidedBy, by: answer.by, issues: issues.map(({ code }) => code), needsReview }),
  );
  const write = (): Promise<Durability> =>
    recordSuccess(attempt, shown, answer, reflection, gathered.standards.previous);
  const stored = readOnly ? 'none' : await written(stage('write', write, (stored) => ({ runId, stored })));
  finished(attempt, { decision, decidedBy, reflection, stored });
  const final = finalOf(attempt, answer, gathered.standards.previous);
  if (!readOnly) enforceAudit(attempt, stored, executed?.result, final);
  const { previous: _previous, ...evidence } = gathered.given;
  return {
    // Only a category's own types can tell where it may be absent.
    ...(executed as { result: T }),
    ...final,
    ...evidence,
    ...(shown.heldOut && { heldOut: true }),
    reflection,
    context: executed ? context : '',
    runId,
    stored,
    degraded,
  };

  async function execute(): Promise<T> {
    try {
      return await timed(attempt, 'execute', () => attempt.execute(withPrivateErrors(executor), context, given));
    } catch (error) {
      const stored = readOnly ? 'none' : await written(recordFailure(attempt, shown, error));
      finished(attempt, { failed: true, stored });
      throw error;
    }
  }
}

export function reflectionOf(
  { runtime, runId, transcript, trace, case: own }: Attempt,
  answer: Answer,
  { given: { evidenceMissing }, standards }: Pick<Gathered, 'given' | 'standards'>,
): Reflection {
  const missing = evidenceMissing ? [{ code: 'evidence_missing', message: evidenceMissing }] : [];
  const failed = trace
    .filter(({ found }) => found === 'failed')
    .map(({ id, note }) => ({ code: 'rule_failed', message: `The rule "${id}" could not be checked. ${note}` }));
  return reflectOn(
    {
      ...answer,
      issues: [...answer.issues, ...missing, ...failed],
      runId,
      caseId: own.caseId,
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

export function enforceAudit(attempt: Audited, stored: Stored, result: unknown, final?: Final): void {
  const { category } = attempt.case;
  if (stored === 'primary' || stored === 'outbox' || !requiresAudit(attempt)) return;
  const why = attempt.degraded.find(({ part }) => part === 'write')?.reason ?? '';
  throw new HindsightError(
    'audit_failed',
    `The category "${category}" requires a lasting record, and run ${attempt.runId} has none. ${why} The executor's value is in this error's "result". To return such results as usual, set requireAudit: false on the category.`,
    { result, final },
  );
}
