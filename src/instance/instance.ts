import * as v from 'valibot';
import { compare } from '../analysis/comparison/compare.js';
import type { CompareExecutor, CompareOptions, Comparison } from '../analysis/comparison/types.js';
import { type MonitorQuery, monitor } from '../analysis/monitoring/monitor.js';
import type { Monitoring } from '../analysis/monitoring/report.js';
import { type ReviewPage, type ReviewQuery, reviewQueue } from '../analysis/reports/review-queue.js';
import { type Stats, type StatsQuery, stats } from '../analysis/reports/stats.js';
import type { BaseRate } from '../core/domain/assessment.js';
import { parseCall } from '../core/domain/call-options.js';
import {
  type ListingQuery,
  type Memory,
  type Note,
  QUERY,
  type RecalledMemory,
  type RecallQuery,
  type Scope,
} from '../core/domain/memory.js';
import { reporter } from '../core/events.js';
import { type GivenTime, invalid, options, TEXT } from '../core/input/schema.js';
import type { ErasureResult, Store } from '../core/ports/store.js';
import type { Runtime } from '../core/runtime.js';
import { type NoticeQuery, notice } from '../decide/notice/notice.js';
import { type CaseReference, type FinalDecision, finalDecision } from '../decide/person/final-decision.js';
import { type Override, type OverrideReceipt, override } from '../decide/person/override.js';
import { forgetToolResults } from '../decide/tool-results.js';
import type { Executor, Finalize, HindsightFlowOptions, HindsightFlowResult } from '../decide/types.js';
import { run } from '../decide/wrapper.js';
import { type Assessment, type AssessQuery, assess } from '../evidence/assess.js';
import { baseRates } from '../evidence/base-rate.js';
import { fitsOf } from '../evidence/risk/fits.js';
import { screenedRecall } from '../evidence/risk/screened-recall.js';
import { consultOne } from '../evidence/sources.js';
import { type Corrections, corrections } from '../memory/assistants/corrections.js';
import { type Incidents, incidents } from '../memory/assistants/incidents.js';
import { type OnceAction, type OnceOptions, type OnceResult, once } from '../memory/assistants/once.js';
import { Reflector, type ReflectQuery } from '../memory/assistants/reflect.js';
import type { Synthesis } from '../memory/assistants/sentences.js';
import { withSchema } from '../memory/case-facts.js';
import type { Calibration } from '../memory/learning/calibration.js';
import { forgetQuotedLessons } from '../memory/learning/learned.js';
import { calibration, type Lessons, lessonBook } from '../memory/learning/lesson-book.js';
import {
  countDelivered,
  type OutcomeReceipt,
  type OutcomeReport,
  type OutcomeResult,
  recordOutcome,
  recordOutcomes,
} from '../memory/learning/outcomes.js';
import { noteChanges } from '../memory/outcome-counts.js';
import { checkQuery } from '../memory/recall-query.js';
import { type Reembedded, type ReembedQuery, reembed } from '../memory/reembed.js';
import { retain, retainMany } from '../memory/retain.js';
import { checkServable } from '../memory/server-recall.js';
import { type Audit, auditOn } from './audit.js';
import { type Estimates, estimatesOn } from './estimates.js';
import { close, flush } from './flush.js';
import { type ForgetQuery, forget } from './forget.js';
import { guard, inCategory, presentOnly, thenRecount, thenSweep, withKeys } from './guards.js';
import { type Maintenance, maintain } from './maintain.js';
import { remove } from './remove.js';
import { createRuntime, type HindsightOptions } from './settings.js';
import type { Declared, TypedCalls, TypedOptions } from './typed.js';

export interface Hindsight {
  /** `runWithHindsight`, on this instance. */
  run<T>(options: HindsightFlowOptions, executor: Executor<T>, finalize?: Finalize<T>): Promise<HindsightFlowResult<T>>;
  /** Stores a note. The same id in a scope replaces it. */
  retain(note: Note): Promise<Memory>;
  retainMany(notes: readonly Note[]): Promise<Memory[]>;
  /** Removes one memory, with its outcomes and the facts that were drawn from it. `removed` counts memories. */
  remove(memory: Scope & { id: string }): Promise<{ removed: number }>;
  /** The newest memories that pass the filters. */
  recall(query: ListingQuery): Promise<RecalledMemory[]>;
  /** The memories that are relevant to a request, best first. */
  recall(query: RecallQuery): Promise<RecalledMemory[]>;
  /** Embeds the memories that have no vector from this instance's embedder. */
  reembed(query?: ReembedQuery): Promise<Reembedded>;
  /**
   * Records the outcome of a run or a note. The latest applies, and all are kept. `null` withdraws a label or a
   * verdict.
   */
  recordOutcome(outcome: OutcomeReport): Promise<OutcomeReceipt>;
  recordOutcomes(outcomes: readonly OutcomeReport[]): Promise<OutcomeResult[]>;
  /** How the closest cases ended. Undefined where fewer than five have an outcome. */
  baseRate(query: Omit<RecallQuery, 'limit'>): Promise<BaseRate | undefined>;
  /** A case's risk estimate, links and base rate. It writes no memory and calls no model. */
  assess(query: AssessQuery): Promise<Assessment>;
  /** A short answer, or a profile, based on the scope's memories. */
  reflect(query: ReflectQuery): Promise<Synthesis>;
  corrections: Corrections;
  incidents: Incidents;
  /** Runs an action under a durable claim, so that retries and other processes do not repeat it. */
  once<Value, Input = undefined>(
    options: OnceOptions<Input>,
    action: OnceAction<Input, Value>,
  ): Promise<OnceResult<Value>>;
  lessons: Lessons;
  estimates: Estimates;
  /** Stated confidence against the share of answers that proved right. */
  calibration(query: { tenantId?: string; category: string; asOf?: GivenTime }): Promise<Calibration>;
  /** Records a person's final decision on a case. The latest applies, and all are kept in the trail. */
  override(decision: Override): Promise<OverrideReceipt>;
  /** A person's decision on the case, or else its latest. */
  finalDecision(query: CaseReference): Promise<FinalDecision>;
  /** A statement of reasons for the applicant, from the final decision. */
  notice(query: NoticeQuery): Promise<string>;
  /** Referrals that no person has decided, and flagged runs that have no outcome. Oldest first, private ones included. */
  reviewQueue(query?: ReviewQuery): Promise<ReviewPage>;
  /** Erases a user or a subject, in every category of the tenant, or else one case or run. */
  forget(query: ForgetQuery): Promise<ErasureResult>;
  audit: Audit;
  /** What a category decided in a period and how that turned out, with the holdout, drift and fairness. */
  monitor(query: MonitorQuery): Promise<Monitoring>;
  /**
   * Decides past cases again with a candidate, using only what was known then, and reports what changes. It writes
   * nothing.
   */
  compare<T>(options: CompareOptions, executor: CompareExecutor<T>, finalize?: Finalize<T>): Promise<Comparison>;
  stats(query?: StatsQuery): Promise<Stats>;
  /** The store in use, for `createRouter({ store })`. The instance's `close` closes it. */
  readonly store: Store;
  /** Does the upkeep that is due in every tenant and category. Schedule it where the host freezes idle instances. */
  maintain(): Promise<Maintenance>;
  /**
   * Finishes this process's upkeep, and sends its outbox. `pending` writes still wait; those `setAside` were rejected
   * permanently.
   */
  flush(): Promise<{ pending: number; setAside?: number }>;
  close(): Promise<void>;
}

// With `where`, the request may be left out.
const RECALL = options({ ...QUERY.entries, request: v.optional(TEXT) });
const { limit: _limit, ...UNLIMITED } = RECALL.entries;
const BASE_RATE = options(UNLIMITED);

/** An instance whose calls are typed by its categories. It can be passed wherever a `Hindsight` is accepted. */
export interface TypedHindsight<D extends Declared>
  extends Omit<Hindsight, keyof TypedCalls<Declared>>,
    TypedCalls<D> {}

const runtimes = new WeakMap<Hindsight, Runtime>();

export function runtimeBehind(hindsight: Hindsight): Runtime {
  const runtime = runtimes.get(hindsight);
  if (!runtime) throw invalid('hindsight', 'an instance that createHindsight made', hindsight);
  return runtime;
}

/**
 * An instance with its own store and settings.
 *
 * @example
 * ```ts
 * import { createHindsight } from 'genkitx-hindsight';
 *
 * const hindsight = createHindsight({ categories: { credit: { adverseOutcomes: ['defaulted'] } } });
 * const { risk } = await hindsight.assess({ category: 'credit', facts: { income: 41_000 } });
 * ```
 */
export function createHindsight<Schemas, const Words>(
  options: TypedOptions<Schemas, Words>,
): TypedHindsight<{ schemas: Schemas; words: Words }>;
export function createHindsight(options?: HindsightOptions): Hindsight;
export function createHindsight(options: object = {}): Hindsight {
  return instanceOn(createRuntime(options));
}

export function instanceOn(runtime: Runtime): Hindsight {
  runtime.store.onOutcomesDelivered?.((key, primary) => countDelivered(runtime, key, primary));
  const hindsight = callsOn(runtime);
  const { audit, corrections, estimates, incidents, lessons } = hindsight;
  const [reading, writing] = [inCategory(runtime, 'read'), inCategory(runtime, 'write')];
  guard(hindsight, ['recall', 'baseRate', 'reembed', 'reflect', 'calibration', 'finalDecision'], reading);
  guard(hindsight, ['notice', 'reviewQueue', 'monitor', 'stats', 'compare'], reading);
  guard(hindsight, ['override'], writing);
  guard(corrections, ['lookup'], reading);
  guard(corrections, ['learn'], writing);
  guard(incidents, ['list'], reading);
  guard(incidents, ['report'], writing);
  guard(lessons, ['list'], reading);
  guard(lessons, ['add', 'pin', 'retire'], writing);
  guard(estimates, ['list', 'card', 'pin', 'unpin'], reading);
  guard(hindsight, ['retain', 'retainMany'], withKeys(runtime, 'write'));
  // An erasure still comes after a write that was called before it.
  guard(hindsight, ['forget'], withKeys(runtime, 'read'));
  // A new entry must name no record of a database that has since been replaced.
  guard(audit, ['rekey', 'hold', 'release'], withKeys(runtime, 'read'));
  guard(hindsight, ['retain', 'retainMany', 'recordOutcome', 'recordOutcomes', 'override'], thenRecount(runtime));
  guard(hindsight, ['run', 'retain', 'recordOutcome', 'recall', 'assess', 'flush'], thenSweep(runtime));
  guard(audit, ['list'], thenSweep(runtime));
  guard(hindsight, ['notice', 'reviewQueue', 'monitor', 'stats', 'compare', 'forget'], presentOnly());
  guard(audit, ['list', 'explain', 'replay', 'verify', 'rekey'], presentOnly('audit.'));
  guard(estimates, ['list', 'card'], presentOnly('estimates.'));
  runtimes.set(hindsight, runtime);
  return hindsight;
}

/** The instance's methods, without their guards. */
function callsOn(runtime: Runtime): Hindsight {
  const report = reporter(runtime);
  const reflector = new Reflector(runtime, report, runtime.model);
  const clearCaches = (scope?: { tenantId?: string }): void => {
    const tenantId = scope?.tenantId ?? 'default';
    runtime.embeddings?.clear(tenantId);
    reflector.clear(tenantId);
    forgetToolResults(tenantId);
    fitsOf(runtime).clear(tenantId);
    forgetQuotedLessons(runtime.store, tenantId);
    noteChanges(runtime.store, tenantId, Number.POSITIVE_INFINITY);
  };
  const recall = async (given: RecallQuery | ListingQuery): Promise<RecalledMemory[]> => {
    parseCall('recall', RECALL, given);
    const query = checkServable(runtime, checkQuery(runtime, given));
    const category = runtime.category(query.category);
    return (await screenedRecall({ runtime, query, category, report, readOnly: true })).memories;
  };
  const baseRate = async (given: RecallQuery): Promise<BaseRate | undefined> => {
    parseCall('baseRate', BASE_RATE, given);
    const query = { ...checkQuery(runtime, given), limit: 0 };
    return (await consultOne(baseRates, runtime, query, report)).given?.baseRate;
  };
  return {
    run: <T>(options: HindsightFlowOptions, executor: Executor<T>, finalize?: Finalize<T>) =>
      withSchema(runtime, options, 'run', (conformed) => run(runtime, conformed, executor, finalize)),
    retain: (note: Note) => retain(runtime, note),
    retainMany: (notes: readonly Note[]) => retainMany(runtime, notes),
    recall: (query: RecallQuery | ListingQuery) => withSchema(runtime, query, 'search', recall),
    baseRate: (query: RecallQuery) => withSchema(runtime, query, 'search', baseRate),
    assess: (query: AssessQuery) => withSchema(runtime, query, 'case', (conformed) => assess(runtime, conformed)),
    reembed: (query: ReembedQuery = {}) => reembed(runtime, query, report),
    recordOutcome: (outcome: OutcomeReport) => recordOutcome(runtime, outcome),
    recordOutcomes: (outcomes: readonly OutcomeReport[]) => recordOutcomes(runtime, outcomes),
    reflect: (query: ReflectQuery) => reflector.reflect(query),
    corrections: corrections(runtime, report),
    incidents: incidents(runtime, report),
    once: <Value, Input>(options: OnceOptions<Input>, action: OnceAction<Input, Value>) =>
      once(runtime, options, action, report),
    lessons: lessonBook(runtime),
    calibration: (query: Parameters<Hindsight['calibration']>[0]) => calibration(runtime, query),
    override: (decision: Override) => override(runtime, decision),
    finalDecision: (query: CaseReference) => finalDecision(runtime, query),
    notice: (query: NoticeQuery) => notice(runtime, query),
    reviewQueue: (query?: ReviewQuery) => reviewQueue(runtime, query),
    remove: (memory: Scope & { id: string }) => remove(runtime, memory).finally(() => clearCaches(memory)),
    forget: (query: ForgetQuery) => forget(runtime, query).finally(() => clearCaches(query)),
    audit: auditOn(runtime),
    estimates: estimatesOn(runtime),
    monitor: (query: MonitorQuery) => monitor(runtime, query),
    compare: <T>(options: CompareOptions, executor: CompareExecutor<T>, finalize?: Finalize<T>) =>
      compare(runtime, options, executor, finalize),
    stats: (query?: StatsQuery) => stats(runtime, query),
    store: runtime.store,
    maintain: () => maintain(runtime),
    flush: () => flush(runtime),
    close: () => close(runtime),
  };
}
