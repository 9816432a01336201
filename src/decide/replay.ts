import { isDeepStrictEqual } from 'node:util';
import { type ExplainQuery, type Explanation, explain } from '../audit/explain.js';
import { sweepingAsItReads } from '../audit/sweep.js';
import { firstDecision } from '../core/domain/decision.js';
import type { DecidedBy, Facts, RecalledMemory } from '../core/domain/memory.js';
import type { ModelCall } from '../core/domain/model-call.js';
import { memoryKey, visibleScopes } from '../core/domain/scope.js';
import { decidingAgain } from '../core/horizon.js';
import { checkFunction, checkKeys, optional } from '../core/input/arguments.js';
import { flatName } from '../core/input/fact-names.js';
import { nest } from '../core/input/facts.js';
import { isLive } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { type Given, SOURCES } from '../evidence/sources.js';
import { memorySeen } from '../memory/records.js';
import { type Answer, answerOf, withoutHiddenFacts } from './answer.js';
import { Attempt } from './attempt.js';
import { shownOf } from './brief.js';
import { withPrivateErrors } from './private-errors.js';
import { share } from './recalled.js';
import type { Finalize, PreparedRun } from './types.js';

const COMPARED = ['decision', 'confidenceScore', 'reasons', 'response'] as const;

export type ReplayExecutor<T> = (context: string, run: PreparedRun & { request: string }) => Promise<T>;

export interface Replay<T> {
  result: T;
  /** Whose answer it was compared with: the model's own, where one was called. Of any other, only the decision is. */
  comparedWith: DecidedBy;
  /** Empty when the answer is the recorded one. */
  differences: { field: (typeof COMPARED)[number]; recorded: unknown; replayed: unknown }[];
  /** The context that was replayed. With `gaps`, parts of it had been erased, and a difference may be due to that. */
  context: string;
  gaps: number;
  calls: ModelCall[];
}

/** Those that are still stored as they were then, with the outcomes that were known then. */
async function memoriesOf({ store, category }: Runtime, run: Explanation): Promise<RecalledMemory[]> {
  const until = Date.parse(run.learned?.asOf ?? run.at);
  const blindTo = run.learned?.blind && run.caseId;
  // A rule's decision can be `previous`, and is no precedent.
  const isApart = run.previous !== undefined && !run.memories.some(({ id }) => id === run.previous);
  const named = isApart ? [...run.memories, { id: run.previous ?? '', score: 0, signals: {} }] : run.memories;
  const found = await Promise.all(
    named.map(async ({ id, score, signals }) => {
      const records = await store.get(visibleScopes(run).map((scope) => memoryKey(scope, id)));
      const record = records.filter(isLive).find(({ at }) => at <= until);
      return record
        ? [{ ...memorySeen(record, category(run.category), { until, now: until, blindTo }), score, signals }]
        : [];
    }),
  );
  return found.flat();
}

/** Stored facts in the shape that the run was given them. */
export function reshaped(facts: Facts, paths: readonly string[][] = []): Facts {
  const byName = new Map(paths.map((path) => [flatName(path), path]));
  return nest(Object.entries(facts).map(([name, value]) => [byName.get(name) ?? [name], value])) as Facts;
}

export async function replay<T>(
  runtime: Runtime,
  query: ExplainQuery,
  executor: ReplayExecutor<T>,
  finalize?: Finalize<T>,
): Promise<Replay<T>> {
  checkKeys('audit.replay', query, ['tenantId', 'runId', 'attempt']);
  checkFunction('The executor', executor);
  optional('finalize', finalize, checkFunction);
  const recorded = await runtime.keys.whenReady('read', () => explain(sweepingAsItReads(runtime, query), query));
  const { tenantId, category, userId, runId, request = '', facts = {}, shadow } = recorded;
  const attempt = new Attempt(runtime, {
    tenantId,
    category,
    userId,
    runId,
    request,
    readOnly: true,
    caseId: recorded.caseId,
    subjectId: recorded.subjectId,
    policyVersion: recorded.policyVersion,
    at: recorded.caseAt,
  });
  const context = shadow ? '' : recorded.context;
  const recalled = shadow ? [] : await memoriesOf(runtime, recorded);
  const previous = recalled.find(({ id }) => id === recorded.previous);
  const memories = recalled.filter((memory) => recorded.memories.some(({ id }) => id === memory.id));
  const restored = shadow ? [] : SOURCES.map(({ restore }) => restore?.(recorded.learned ?? {}));
  const given: Given = Object.assign({ memories, previous }, ...restored);
  const gathered = { evidence: [], given, absent: [], standards: { previous } };
  share(attempt, { ...attempt.case, facts }, { gathered, context, given, shown: shownOf([], memories) });
  const asRecorded = withPrivateErrors((shown, run: PreparedRun) =>
    executor(shown, { ...run, facts: reshaped(facts, recorded.factPaths), request }),
  );
  const times = [recorded.at, recorded.caseAt, recorded.learned?.asOf].flatMap((at) => (at ? Date.parse(at) : []));
  const past = { tenantId, category, userId, runId, caseId: recorded.caseId, asOf: Math.min(...times) - 1 };
  const [result, said] = await decidingAgain(past, async (): Promise<[T, Answer]> => {
    const value = await attempt.execute(asRecorded, context, given);
    return [value, await answerOf(attempt, value, context, finalize)];
  });
  const answer = withoutHiddenFacts(attempt, said);
  // Rules cannot be replayed, since they read facts that no record keeps.
  const { decision, reasons, decidedBy } = firstDecision(recorded);
  const first = { ...recorded, decision, reasons };
  const fields = decidedBy === 'model' ? COMPARED : (['decision'] as const);
  const differences = fields.map((field) => ({ field, recorded: first[field], replayed: answer[field] }));
  return {
    result,
    comparedWith: decidedBy,
    differences: differences.filter((each) => !isDeepStrictEqual(each.recorded, each.replayed)),
    context,
    gaps: shadow ? 0 : recorded.gaps,
    calls: attempt.calls,
  };
}
