import * as v from 'valibot';
import { sameLabel } from '../core/domain/category.js';
import type { ModelCall } from '../core/domain/model-call.js';
import { currentOutcome } from '../core/domain/outcome.js';
import { memoryKey, TENANT } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { ID, type Input, options, parse, unchecked, wholeNumber } from '../core/input/schema.js';
import type { Store } from '../core/ports/store.js';
import { listAll, strictReader } from '../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { type DecisionRecord, decisionOf, ERASED } from './decisions.js';
import { attemptsTag, type Decision, outcomesTag, type RecordedOutcome, type StoredDecision } from './entries.js';
import { checkOverridden, checkRuns } from './memory-check.js';
import { overridesTag } from './overrides.js';
import type { Problem } from './problems.js';
import { TrailCheck } from './trail-check.js';

export const EXPLAIN = options({
  ...TENANT,
  runId: ID,
  /** From 1. When absent, the latest success, or else the latest failure. */
  attempt: v.optional(unchecked<number>()),
});

export type ExplainQuery = Input<typeof EXPLAIN>;

export interface Explanation extends Omit<DecisionRecord, 'recalled'> {
  /** What the executor was given, with "[erased]" in each of its `gaps`. */
  context: string;
  gaps: number;
  /** `text` is the memory's line in the context. It is absent where that did not fit, or where the `id` is "[erased]". */
  memories: (Decision['recalled'][number] & { text?: string })[];
  calls: ModelCall[];
  /** The current outcome. */
  outcome?: RecordedOutcome;
  /** Every outcome and review, oldest first. */
  outcomes: RecordedOutcome[];
  /** What people have decided on the run's case, oldest first. The last is final, and `decision` is the run's own. */
  overrides: DecisionRecord[];
  attempt: number;
  attempts: Pick<Decision, 'at' | 'decision' | 'error'>[];
  /** Whether this run's records match their seals, and its memory matches them. Only `verify` can tell that none is missing. */
  verified: boolean;
  problems: Problem[];
}

async function liveUnder(store: Pick<Store, 'list'>, tag: string): Promise<(StoredRecord & { body: string })[]> {
  return (await listAll(store, { tag, limit: 100, order: 'oldest' })).filter(isLive);
}

/** Keeps the attempts of the run whose memory was stored, since in an outage two runs can use one id. */
async function ofOneRun(store: Pick<Store, 'get'>, tries: (StoredRecord & { body: string })[]): Promise<typeof tries> {
  if (tries.every(({ claim }) => claim === tries[0]?.claim)) return tries;
  const memories = await store.get(tries.map(decisionOf).map((run) => memoryKey(run, run.runId)));
  const kept = tries.find(({ claim }, i) => memories[i]?.claim === claim) ?? tries[0];
  return tries.filter(({ claim }) => claim === kept?.claim);
}

/**
 * The part of an outcome that applies to the decision `own`. A verdict judges the decision in force when it was
 * recorded, which a retry or a person may have changed.
 */
function outcomeForDecision(
  outcome: RecordedOutcome,
  own: string | undefined,
  attempts: Explanation['attempts'],
): RecordedOutcome[] {
  const judged = attempts.findLast(({ at, error }) => error === undefined && at <= outcome.recordedAt)?.decision;
  if (judged === undefined || sameLabel(judged, own ?? '')) return [outcome];
  return outcome.label === undefined && !outcome.withdrawn ? [] : [{ ...outcome, correct: undefined }];
}

export async function explain(runtime: Runtime, query: ExplainQuery): Promise<Explanation> {
  const [tenantId, runId] = [parse('tenantId', TENANT.tenantId, query.tenantId), parse('runId', ID, query.runId)];
  const store = strictReader(runtime.store);
  const [all, told] = await Promise.all([
    liveUnder(store, attemptsTag(tenantId, runId)),
    liveUnder(store, outcomesTag(tenantId, runId)),
  ]);
  const check = new TrailCheck(runtime, tenantId, await runtime.keys.trust());
  const { problems } = check;
  await check.records([...all, ...told]);
  try {
    // A retry's revision follows the attempt that it saw, whatever its clock says.
    const tries = (await ofOneRun(store, all)).sort((a, b) => (a.revision < b.revision ? -1 : 1));
    const attempts = tries.map(decisionOf).map(({ at, decision, error }) => ({ at, decision, error }));
    const latest = attempts.findLastIndex(({ error }) => error === undefined) + 1 || attempts.length;
    const attempt = parse('attempt', v.optional(wholeNumber(1, Math.max(1, tries.length))), query.attempt) ?? latest;
    const record = tries[attempt - 1];
    if (!record) {
      throw new HindsightError(
        'not_found',
        `The tenant "${tenantId}" has no record of a run "${runId}". Check both ids. An imported case has no run, and a run may have been erased.`,
      );
    }
    const { recalled, calls = [], ...decision } = decisionOf(record);
    const decided = await liveUnder(store, overridesTag(decision, runId));
    await checkOverridden(store, await check.records(decided), problems);
    const overrides = decided.map(decisionOf);
    if (problems.found.length === 0) await checkRuns(store, await store.get([memoryKey(decision, runId)]), problems);
    const quotes = record.quotes?.slice(0, record.quotes.length - (bodyOf<StoredDecision>(record).unshown ?? 0)) ?? [];
    const outcomes = told
      .map((each) => bodyOf<RecordedOutcome>(each))
      .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
    const own = overrides.filter((each) => each.runId === runId);
    const [stands, stood] = [own.at(-1) ?? decision, [...attempts, ...own]];
    return {
      ...decision,
      context: quotes.map(({ text }) => text ?? `${ERASED}\n`).join(''),
      gaps: quotes.filter(({ text }) => text === null).length,
      memories: recalled.map((memory) => ({
        ...memory,
        text: quotes.find(({ source }) => source === memory.id)?.text?.trim(),
      })),
      calls,
      outcome: currentOutcome(outcomes.flatMap((outcome) => outcomeForDecision(outcome, stands.decision, stood))),
      outcomes,
      overrides,
      attempt,
      attempts,
      verified: problems.found.length === 0,
      problems: problems.found,
    };
  } catch (cause) {
    const [problem] = problems.found;
    if (cause instanceof HindsightError || !problem) throw cause;
    throw new HindsightError('store_damaged', `${problem.message} It cannot be read. Restore it from a backup.`, {
      cause,
    });
  }
}
