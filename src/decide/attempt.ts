import { randomUUID } from 'node:crypto';
import { attemptsTag } from '../audit/entries.js';
import { checkBlind } from '../core/domain/call-options.js';
import type { TraceStep } from '../core/domain/decision.js';
import type { Facts, Memory, Turn } from '../core/domain/memory.js';
import type { ModelCall } from '../core/domain/model-call.js';
import { memoryKey, ownersOf } from '../core/domain/scope.js';
import { HindsightError, hasCode, messageOf } from '../core/errors.js';
import type { Degradation } from '../core/events.js';
import { behind, narrowed, pastCase } from '../core/horizon.js';
import { checkBoolean, checkId, checkTime, invalid, optional } from '../core/input/arguments.js';
import { flattenFacts, without } from '../core/input/facts.js';
import { tokensOf } from '../core/input/quotation.js';
import type { Embedding } from '../core/ports/embedder.js';
import type { Start, Write } from '../core/ports/store.js';
import { withoutWrites, writesAreOff } from '../core/read-only.js';
import { digest } from '../core/records/digest.js';
import { begin } from '../core/records/order.js';
import { isLive, type Monitored } from '../core/records/record.js';
import type { Redactor, Runtime } from '../core/runtime.js';
import { DAY_MS } from '../core/time.js';
import { type ActiveRun, activeRun, during, traceId } from '../core/tracing.js';
import type { StoredFigures } from '../evidence/links/figures.js';
import { type Announcement, announce } from '../evidence/links/under-way.js';
import type { Given } from '../evidence/sources.js';
import { protectedAmong } from '../memory/case-facts.js';
import { groupsOf } from '../memory/monitored.js';
import { checkCase, redactedText } from '../memory/note.js';
import { checkHeir } from '../memory/outcome-event.js';
import { checkLimit } from '../memory/recall-query.js';
import { memoryOf, NOTE_CLAIM } from '../memory/records.js';
import { cleanerOf } from '../memory/scrubbed.js';
import { CallLog } from './call-log.js';
import { watchGenkit } from './genkit-calls.js';
import { armOf } from './holdout.js';
import { Transcript } from './transcript.js';
import type { Executor, HindsightFlowOptions } from './types.js';

const attempts = new WeakMap<ActiveRun, Attempt>();

/** One attempt at a run: its checked options, and what has gone wrong with it so far. */
export class Attempt {
  readonly startedAt = performance.now();
  readonly runId: string;
  readonly key: string;
  /** What the run's memory and its decision record both say of the case. */
  readonly case: ReturnType<typeof checkCase> & { request: string; policyVersion?: string; inputs?: string };
  readonly transcript: Transcript;
  /** For the executor: the allowed facts as they were given, not redacted. */
  readonly facts: Facts;
  /** For rules and costs: the same, before any is excluded. They are never stored. */
  readonly allFacts: Facts;
  /** Where the nested ones stood, so that a replay can put them back. */
  readonly factPaths?: string[][];
  readonly monitored: Monitored;
  readonly redact: Redactor;
  /** Redacts, and takes out hidden facts too. An answer keeps those until it has been checked for them. */
  readonly clean: Redactor;
  readonly traceId?: string;
  private readonly log: CallLog;
  readonly limit: number;
  readonly until?: number;
  /** The time of the case, where that is not now. */
  readonly at?: number;
  readonly readOnly: boolean;
  readonly blindTo?: string;
  readonly signal?: AbortSignal;
  /** Only a run whose id the caller chose can be a retry. */
  readonly named: boolean;
  readonly degraded: Degradation[] = [];
  readonly trace: TraceStep[] = [];
  /** The latest revision that earlier attempts are known to have left. */
  replaces?: string;
  /** The names of the facts that were left out as protected attributes. */
  readonly protectedFacts: string[];
  /** The decision of the memory that it replaces. */
  replacedDecision?: string;
  /** True where the memory that it replaces has outcomes. */
  hasOutcomes = false;
  /** In a retry of a run that a person has decided: its memory, which stays as it is. */
  overridden?: Memory;
  /** Until a batch that withdraws it is stored. */
  announcement?: Announcement;
  /** In a run that waited in the store: what closes its briefing, given the key of the decision record. */
  closing?: (decisionKey: string) => Write;
  linkFigures?: StoredFigures;
  /** What it knew of erasures as it began. */
  began?: Start;
  /** While a past case is decided again: the run whose executor made this one, and that answers for its cost. */
  outer?: Attempt;
  /** The ids of the runs that its executor made then, under the same settings. */
  readonly innerRuns = new Set<unknown>();
  /** The request's, once it has come. */
  embedding?: Embedding;

  constructor(
    readonly runtime: Runtime,
    options: HindsightFlowOptions,
  ) {
    const active = activeRun();
    this.outer = pastCase() && active && attempts.get(active);
    this.log = new CallLog(this.report, this.outer?.log);
    const common = checkCase(runtime, options);
    const horizon = narrowed({
      at: optional('at', options.at, checkTime),
      until: optional('asOf', options.asOf, checkTime),
      blindTo: checkBlind(options.blind, common.caseId),
    });
    [this.at, this.until, this.blindTo] = [horizon.at, horizon.until, horizon.blindTo];
    common.caseId ??= this.outer?.case.caseId ?? this.blindTo;
    this.redact = runtime.redactor(common.tenantId);
    this.clean = cleanerOf(runtime, common);
    const category = runtime.category(common.category);
    const facts = optional('facts', options.facts, flattenFacts) ?? [];
    const dropped = facts.filter(({ path }) => !category.allows(path.join('.')));
    const nested = facts.filter((fact) => fact.path.length > 1 && !dropped.includes(fact));
    this.facts = without(options.facts ?? {}, dropped) as Facts;
    this.allFacts = without(options.facts ?? {}, []) as Facts;
    this.factPaths = nested.length > 0 ? this.redact(nested.map(({ path }) => path)) : undefined;
    this.protectedFacts = protectedAmong(facts, category);
    this.traceId = optional('traceId', options.traceId, checkId) ?? traceId();
    this.named = options.runId !== undefined;
    this.runId = optional('runId', options.runId, checkId) ?? randomUUID();
    if (this.outer?.runtime === runtime && this.outer.case.category === common.category)
      this.outer.innerRuns.add(this.runId);
    this.transcript = new Transcript(options, this.clean);
    this.case = {
      ...common,
      request: redactedText('request', options.request, this.clean),
      policyVersion: optional('policyVersion', options.policyVersion, checkId),
      inputs: this.transcript.inputs,
    };
    // A look-up from inside a run belongs to that run's arm.
    const isLookUp = options.readOnly === true && active?.heldOut === false;
    const sharesArm = this.outer && (pastCase()?.arm || this.outer.case.category === common.category);
    const arm = isLookUp ? undefined : armOf(this.case, pastCase()?.runId ?? this.runId, category.holdout);
    const groups = groupsOf(facts, category);
    this.monitored = {
      groups: groups && this.redact(groups),
      arm: sharesArm ? this.outer?.monitored.arm : arm,
    };
    this.key = memoryKey(this.case, this.runId);
    this.limit = checkLimit(options.limit);
    this.readOnly = optional('readOnly', options.readOnly, checkBoolean) || writesAreOff();
    const { tenantId, userId, subjectId, caseId } = common;
    if (!this.readOnly) runtime.checkNewIds({ tenantId, userId, subjectId, caseId, runId: options.runId });
    if (this.at !== undefined && this.at > runtime.now() + DAY_MS)
      throw new HindsightError(
        'invalid_argument',
        'at is over a day from now. Pass the time at which the case happened.',
      );
    this.signal = options.signal;
    if (this.signal !== undefined && typeof this.signal?.throwIfAborted !== 'function') {
      throw invalid('signal', 'an AbortSignal', this.signal);
    }
  }

  /** What a retry must share with the first attempt. */
  get claim(): string {
    const { tenantId, category, userId, request } = this.case;
    return digest('claim', tenantId, this.runId, category, userId, request);
  }

  readonly report = ({ part, reason }: Degradation): void => {
    if (this.degraded.some((known) => known.part === part)) return;
    this.degraded.push({ part, reason });
    this.runtime.emit({ type: 'degraded', runId: this.runId, part, reason });
    this.outer?.report({ part, reason });
  };

  get calls(): ModelCall[] {
    return this.log.all;
  }

  /** Never throws, since it is called from the executor. */
  readonly recordCall = (call: ModelCall): void => this.log.record(call);

  /** Never throws either. */
  readonly recordTurn = (turn: Turn): void => {
    try {
      this.transcript.add(turn);
    } catch (error) {
      this.report({ part: 'turns', reason: messageOf(error) });
    }
  };

  execute<T>(executor: Executor<T>, context: string, given: Given): Promise<T> {
    const { runId, readOnly, signal, recordCall, recordTurn, facts, at, until, blindTo } = this;
    const { tenantId, userId, subjectId, category, policyVersion } = this.case;
    const own = {
      runtime: this.runtime,
      runId,
      signal,
      calls: this.log,
      context,
      contextTokens: tokensOf(context),
      policyVersion,
      heldOut: this.monitored.arm?.heldOut,
    };
    const active = { tenantId, userId, subjectId, category, ...own };
    const call = async (): Promise<T> => executor(context, { runId, ...given, facts, signal, recordCall, recordTurn });
    watchGenkit();
    attempts.set(active, this);
    return behind({ at, until, blindTo }, () =>
      during(active, readOnly ? (): Promise<T> => withoutWrites(call) : call),
    );
  }

  /** The step's value; where it fails, the run goes on with `otherwise`, and `degraded` says so. */
  async tolerate<T>(part: string, step: Promise<T>, otherwise: T): Promise<T> {
    try {
      return await step;
    } catch (error) {
      // No run could be stored or see its history, which is better told before a model is paid for.
      if (part === 'recall' && hasCode(error, 'missing_dependency', 'migration_needed')) throw error;
      this.report({ part, reason: messageOf(error) });
      return otherwise;
    }
  }

  /** An embedding that is too late for recall still serves the memory, if it comes before the executor returns. */
  async embed(): Promise<Embedding | undefined> {
    const keep = (embedding?: Embedding): void => {
      this.embedding = embedding;
    };
    const { tenantId, request: text } = this.case;
    return this.runtime.embeddings?.ofRequest({ tenantId, text }, this.report, this.readOnly ? undefined : keep);
  }

  /** Lets later runs, in any process, count this one among a link's cases before it is stored. */
  announce(): void {
    if (!this.readOnly) this.announcement = announce(this.runtime, this.case, this.key, this.at);
  }

  /** For a run that ends with nothing stored. Where this fails too, the announcement expires. */
  async withdraw(): Promise<void> {
    const { runtime, announcement } = this;
    if (announcement && (await announcement.stored))
      await Promise.allSettled([runtime.store.apply([announcement.withdrawal])]);
  }

  async begin(): Promise<void> {
    if (!this.readOnly) this.began = await begin(this.runtime.store, ownersOf(this.case));
  }

  /** Refuses an id that is taken. After a race or an outage, the write still never replaces another's memory. */
  async checkRetry(): Promise<void> {
    // What a past case's own id holds is its recorded decision.
    if (!this.named || pastCase()) return;
    const { store } = this.runtime;
    const earlier = { tag: attemptsTag(this.case.tenantId, this.runId), limit: 1, order: 'oldest' } as const;
    const reading = Promise.all([store.get([this.key], this.report), store.list(earlier, this.report)]);
    const [[memory], [first]] = await this.tolerate('recall', reading, [[], []]);
    this.replaces = [memory?.revision, first?.revision].sort().findLast(Boolean);
    this.hasOutcomes = Boolean(memory?.events?.length);
    this.overridden = isLive(memory) && memory.overrides ? memoryOf(memory) : undefined;
    this.replacedDecision = isLive(memory) ? memoryOf(memory).decision : undefined;
    const other = memory?.claim ?? first?.claim;
    if (memory && other === this.claim) checkHeir(memory, ownersOf(this.case), this.runId);
    if (other === undefined || other === this.claim) return;
    const owner = other === NOTE_CLAIM ? 'a note' : 'a run with another scope or request';
    throw new HindsightError('conflict', `The runId "${this.runId}" already belongs to ${owner}. Use a new runId.`);
  }
}
