import { withHorizon } from '../core/horizon.js';
import { callback, parse } from '../core/input/schema.js';
import { withoutWrites } from '../core/read-only.js';
import type { Runtime } from '../core/runtime.js';
import { announce } from '../evidence/links/under-way.js';
import { readAnswer } from './answer.js';
import { type Attempt, asActiveRun, startAttempt } from './attempt.js';
import { recallFor } from './briefing.js';
import { conclude, finish } from './conclusion.js';
import { watchGenkit } from './genkit-calls.js';
import { withoutBriefings } from './private-errors.js';
import { recordFailure } from './record-run.js';
import { beforeModel } from './rules/ladder.js';
import { announceEnd, stage } from './telemetry.js';
import type { Briefing, Executor, Finalize, HindsightFlowOptions, HindsightFlowResult } from './types.js';

const FUNCTION = callback();

export async function run<T>(
  runtime: Runtime,
  options: HindsightFlowOptions,
  executor: Executor<T>,
  finalize?: Finalize<T>,
): Promise<HindsightFlowResult<T>> {
  const attempt = startAttempt(runtime, options);
  checkExecutor(executor, finalize);
  attempt.signal?.throwIfAborted();
  return underWay(attempt, () => stages(attempt, executor, finalize));
}

export function checkExecutor(executor: unknown, finalize: unknown): void {
  parse('The executor', FUNCTION, executor);
  if (finalize !== undefined) parse('finalize', FUNCTION, finalize);
}

/** During `work`, later runs in any process count this one among a link's cases, though it is not stored yet. */
export async function underWay<T>(attempt: Attempt, work: () => Promise<T>): Promise<T> {
  const { runtime, readOnly, key, horizon } = attempt;
  if (!readOnly) attempt.announcement = announce(runtime, attempt.case, key, horizon.at);
  try {
    return await work();
  } finally {
    // It is still there if nothing was stored. Where this fails too, it expires.
    const left = attempt.announcement;
    if (left && (await left.stored)) await Promise.allSettled([runtime.store.apply([left.withdrawal])]);
  }
}

/** The row of stages: gather evidence, brief, apply rules, execute, check the answer, and write. */
export async function stages<T>(
  attempt: Attempt,
  executor: Executor<T>,
  finalize?: Finalize<T>,
): Promise<HindsightFlowResult<T>> {
  const briefing = await recallFor(attempt);
  const { previous: _previous, ...evidence } = briefing.evidence;
  const { context, shown } = briefing;
  attempt.signal?.throwIfAborted();

  const settled = await beforeModel(attempt, briefing);
  if (settled) {
    const conclusion = finish(attempt, await conclude(attempt, briefing, settled));
    // Only a category's own types can tell where `result` may be absent.
    return { ...conclusion, ...evidence, context: '' } as HindsightFlowResult<T>;
  }
  const result = await stage(attempt, 'execute', () => execute(attempt, briefing, executor)).catch(async (error) => {
    const { stored } = await recordFailure(attempt, shown, error);
    announceEnd(attempt, stored);
    throw error;
  });
  const answer = await readAnswer(attempt, result, context, finalize);
  return { result, ...finish(attempt, await conclude(attempt, briefing, answer), result), ...evidence, context };
}

/** Calls the executor as the active run, within its horizon, and strips the briefing from its errors. */
export async function execute<T>(attempt: Attempt, { context, given }: Briefing, executor: Executor<T>): Promise<T> {
  const { runId, facts, signal, calls, recordTurn, readOnly } = attempt;
  const prepared = { runId, ...given, facts, signal, recordCall: calls.record, recordTurn };
  const call = (): Promise<T> => asActiveRun(attempt, () => executor(context, prepared));
  watchGenkit();
  try {
    return await withHorizon(attempt.horizon, () => (readOnly ? withoutWrites(call) : call()));
  } catch (error) {
    throw withoutBriefings(error, [context, ...attempt.toolOutputs]);
  }
}

/** Gathers evidence without deciding or writing. It never reuses an outer run's briefing. */
export async function lookUp(runtime: Runtime, options: HindsightFlowOptions): Promise<[Attempt, Briefing]> {
  const attempt = { ...startAttempt(runtime, { ...options, readOnly: true }), outer: undefined };
  return [attempt, await recallFor(attempt)];
}
