import { isDeepStrictEqual } from 'node:util';
import { EXPLAIN, type ExplainQuery, type Explanation, explain } from '../audit/explain.js';
import { sweepingAsItReads } from '../audit/sweep.js';
import { firstDecision } from '../core/domain/decision.js';
import type { DecidedBy, Facts, RecalledMemory } from '../core/domain/memory.js';
import type { ModelCall } from '../core/domain/model-call.js';
import { memoryKey, visibleScopes } from '../core/domain/scope.js';
import { decidingAgain } from '../core/horizon.js';
import { flatName } from '../core/input/fact-names.js';
import { nest } from '../core/input/facts.js';
import { parseOptions } from '../core/input/schema.js';
import { isLive } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import type { GivenEvidence } from '../evidence/source.js';
import { recordedEvidence } from '../evidence/sources.js';
import { memorySeen } from '../memory/records.js';
import { type Answer, readAnswer, withoutHiddenFacts } from './answer.js';
import { startAttempt } from './attempt.js';
import { quotesAndMemories } from './briefing.js';
import type { Briefing, Finalize, PreparedRun } from './types.js';
import { checkExecutor, execute } from './wrapper.js';

const COMPARED = ['decision', 'confidenceScore', 'reasons', 'response'] as const;

export type ReplayExecutor<T> = (context: string, run: PreparedRun & { request: string }) => Promise<T>;

export interface Replay<T> {
  result: T;
  /**
   * Whose answer the replay was compared with: the model's, if one was called. Otherwise only the decision is compared.
   */
  comparedWith: DecidedBy;
  /** Empty when the answer is the recorded one. */
  differences: { field: (typeof COMPARED)[number]; recorded: unknown; replayed: unknown }[];
  /** The context that was replayed. With `gaps`, parts of it had been erased, and a difference may be due to that. */
  context: string;
  gaps: number;
  calls: ModelCall[];
}

/** The run's recalled memories that are still stored unchanged, with the outcomes that were known then. */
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
  parseOptions('audit.replay', EXPLAIN, query);
  checkExecutor(executor, finalize);
  const recorded = await runtime.keys.whenReady('read', () => explain(sweepingAsItReads(runtime, query), query));
  const { tenantId, category, userId, runId, caseId, subjectId, policyVersion, request = '', facts = {} } = recorded;
  const { shadow, caseAt } = recorded;
  const ids = { tenantId, category, userId, runId, caseId };
  const attempt = startAttempt(runtime, { ...ids, subjectId, policyVersion, request, at: caseAt, readOnly: true });
  const context = shadow ? '' : recorded.context;
  const recalled = shadow ? [] : await memoriesOf(runtime, recorded);
  const previous = recalled.find(({ id }) => id === recorded.previous);
  const memories = recalled.filter((memory) => recorded.memories.some(({ id }) => id === memory.id));
  const restored = shadow ? {} : recordedEvidence(recorded.learned);
  const given: GivenEvidence = { memories, previous, ...restored };
  const shown = quotesAndMemories([], memories);
  const briefing: Briefing = { evidence: given, absent: [], standards: { previous }, context, given, shown };
  // A run that the executor makes on this case gets the recorded briefing, whatever its limit, which no record keeps.
  attempt.briefing = briefing;
  attempt.limit = undefined;
  attempt.case.facts = facts;
  attempt.facts = reshaped(facts, recorded.factPaths);
  const times = [recorded.at, caseAt, recorded.learned?.asOf].flatMap((at) => (at ? Date.parse(at) : []));
  const past = { ...ids, asOf: Math.min(...times) - 1 };
  const [result, said] = await decidingAgain(past, async (): Promise<[T, Answer]> => {
    const value = await execute(attempt, briefing, (text, run) => executor(text, { ...run, request }));
    return [value, await readAnswer(attempt, value, context, finalize)];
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
    calls: attempt.calls.all,
  };
}
