import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { checkBlind, parseCall } from '../core/domain/call-options.js';
import type { RuleInput, TraceStep } from '../core/domain/decision.js';
import type { Facts, Memory, Turn } from '../core/domain/memory.js';
import { memoryKey } from '../core/domain/scope.js';
import { HindsightError, messageOf } from '../core/errors.js';
import type { Degradation } from '../core/events.js';
import { type Horizon, narrowHorizon, pastCase } from '../core/horizon.js';
import { flattenFacts, without } from '../core/input/facts.js';
import type { Parsed } from '../core/input/schema.js';
import type { Embedding } from '../core/ports/embedder.js';
import type { OnDegraded, Start, Write } from '../core/ports/store.js';
import { writesAreOff } from '../core/read-only.js';
import { digest } from '../core/records/digest.js';
import type { Monitored } from '../core/records/record.js';
import type { Category, Redactor, Runtime } from '../core/runtime.js';
import { DAY_MS } from '../core/time.js';
import { traceId } from '../core/tracing.js';
import type { Announcement } from '../evidence/links/under-way.js';
import { protectedAmong } from '../memory/case-facts.js';
import { groupsOf } from '../memory/monitored.js';
import { checkCase, redactedText } from '../memory/note.js';
import { cleanerOf } from '../memory/scrubbed.js';
import { CallLog } from './call-log.js';
import { holdoutArm } from './holdout.js';
import { Transcript } from './transcript.js';
import { type Briefing, type HindsightFlowOptions, RUN_OPTIONS } from './types.js';

const TOO_LATE = 'at is over a day from now. Pass the time at which the case happened.';

/** One try at a run: its checked options, and what its stages have found so far. */
export interface Attempt {
  runtime: Runtime;
  category: Category;
  runId: string;
  /** Whether the caller chose the `runId`. Only such a run can be a retry. */
  named: boolean;
  /** The key of the run's memory. */
  key: string;
  /** What a retry must share with the first attempt. */
  claim: string;
  /** What the run's memory and its decision record both say of the case. */
  case: ReturnType<typeof checkCase> & { request: string; policyVersion?: string; inputs?: string };
  /** For the executor: the allowed facts as they were given, not redacted. */
  facts: Facts;
  /** For rules and costs: the same, before any is excluded. They are never stored. */
  allFacts: Facts;
  /** The paths of nested facts, so that a replay can restore their shape. */
  factPaths?: string[][];
  /** The names of the facts that were left out as protected attributes. */
  protectedFacts?: string[];
  monitored: Monitored;
  transcript: Transcript;
  /** Never throws, since executors call it. */
  recordTurn(turn: Turn): void;
  horizon: Horizon;
  /** How many memories to recall. */
  limit?: number;
  readOnly?: boolean;
  signal?: AbortSignal;
  traceId?: string;
  startedAt: number;
  redact: Redactor;
  /** Redacts, and takes out hidden facts too. An answer keeps those until it has been checked for them. */
  clean: Redactor;
  /** Adds to `degraded`, once for each part. */
  report: OnDegraded;
  degraded: Degradation[];
  trace: TraceStep[];
  calls: CallLog;
  briefing?: Briefing;
  /** What the tools have shown its model. Like the context, no error may quote it. */
  toolOutputs: string[];
  /** The rules' input, and the names of the expected evidence that is missing. */
  rules?: { input: RuleInput; absent: string[] };
  /** What earlier attempts have left: the latest revision, and the memory, which stays once it is `overridden`. */
  earlier?: { revision?: string; memory?: Memory; overridden: boolean; hasOutcomes: boolean };
  /** What it knew of erasures as it began. */
  began?: Start;
  /** Marks the run as in progress, until a batch that withdraws it is stored. */
  announcement?: Announcement;
  /** In a run that waited in the store: what closes its briefing, given the key of the decision record. */
  closing?: (decisionKey: string) => Write;
  linkFigures?: object;
  /** The request's embedding, once it is ready. */
  embedding?: Embedding;
  /** While a past case is decided again: the run whose executor started this one, and that bears its cost. */
  outer?: Attempt;
  /** The ids of the runs that its executor made then, under the same settings. */
  innerRuns: Set<unknown>;
  /** In a comparison: the stored case, and the rules whose recorded findings were reused. */
  recorded?: { memory: Memory; rules: Set<string> };
}

const executing = new AsyncLocalStorage<Attempt>();

/** The attempt whose executor is being called, if any. */
export function activeRun(): Attempt | undefined {
  return executing.getStore();
}

export function asActiveRun<T>(attempt: Attempt, work: () => T): T {
  return executing.run(attempt, work);
}

type CheckedRun = Pick<Attempt, 'runId' | 'named' | 'case' | 'monitored' | 'transcript' | 'horizon'> & Partial<Attempt>;

/** An attempt from what has been checked and redacted already. */
export function newAttempt(runtime: Runtime, checked: CheckedRun): Attempt {
  const { runId, outer, degraded = [], case: own } = checked;
  const report = ({ part, reason }: Degradation): void => {
    if (degraded.some((known) => known.part === part)) return;
    degraded.push({ part, reason });
    runtime.emit({ type: 'degraded', runId, part, reason });
    outer?.report({ part, reason });
  };
  return {
    runtime,
    category: runtime.category(own.category),
    key: memoryKey(own, runId),
    claim: digest('claim', own.tenantId, runId, own.category, own.userId, own.request),
    facts: {},
    allFacts: {},
    startedAt: performance.now(),
    redact: runtime.redactor(own.tenantId),
    clean: cleanerOf(runtime, own),
    report,
    degraded,
    trace: [],
    calls: new CallLog(report, outer?.calls),
    toolOutputs: [],
    innerRuns: new Set(),
    recordTurn: (turn: Turn): void => {
      try {
        checked.transcript.add(turn);
      } catch (error) {
        report({ part: 'turns', reason: messageOf(error) });
      }
    },
    ...checked,
  };
}

/** The first stage: checks and redacts a run's options. */
export function startAttempt(runtime: Runtime, given: HindsightFlowOptions): Attempt {
  return attemptFrom(runtime, parseCall('run', RUN_OPTIONS, given));
}

export function attemptFrom(runtime: Runtime, options: Parsed<typeof RUN_OPTIONS>): Attempt {
  const startedAt = performance.now();
  const active = activeRun();
  const outer = pastCase() && active;
  const common = checkCase(runtime, options);
  const category = runtime.category(common.category);
  const [redact, clean] = [runtime.redactor(common.tenantId), cleanerOf(runtime, common)];
  const horizon = narrowHorizon({
    at: options.at,
    until: options.asOf,
    blindTo: checkBlind(options.blind, common.caseId),
  });
  if (horizon.at !== undefined && horizon.at > runtime.now() + DAY_MS)
    throw new HindsightError('invalid_argument', TOO_LATE);
  const transcript = new Transcript(options, clean);
  const own = {
    ...common,
    caseId: common.caseId ?? outer?.case.caseId ?? horizon.blindTo,
    request: redactedText('request', options.request, clean),
    policyVersion: options.policyVersion,
    inputs: transcript.inputs,
  };
  const runId = options.runId ?? randomUUID();
  const readOnly = options.readOnly || writesAreOff();
  const { tenantId, userId, subjectId, caseId } = own;
  if (!readOnly) runtime.checkNewIds({ tenantId, userId, subjectId, caseId, runId: options.runId });

  const facts = options.facts === undefined ? [] : flattenFacts('facts', options.facts);
  const dropped = facts.filter(({ path }) => !category.allows(path.join('.')));
  const nested = facts.filter((fact) => fact.path.length > 1 && !dropped.includes(fact));
  const groups = groupsOf(facts, category);

  const hasOuterSettings = outer?.case.category === own.category;
  if (hasOuterSettings && outer.runtime === runtime) outer.innerRuns.add(runId);
  // A look-up from inside a run belongs to that run's arm.
  const isLookUp = options.readOnly === true && active?.monitored.arm?.heldOut === false;
  const ownArm = isLookUp ? undefined : holdoutArm(own, pastCase()?.runId ?? runId, category.holdout);
  const arm = outer && (pastCase()?.arm || hasOuterSettings) ? outer.monitored.arm : ownArm;
  return newAttempt(runtime, {
    runId,
    named: options.runId !== undefined,
    case: own,
    facts: without(options.facts ?? {}, dropped) as Facts,
    allFacts: without(options.facts ?? {}, []) as Facts,
    factPaths: nested.length > 0 ? redact(nested.map(({ path }) => path)) : undefined,
    protectedFacts: protectedAmong(facts, category),
    monitored: { groups: groups && redact(groups), arm },
    transcript,
    horizon,
    limit: options.limit,
    readOnly,
    signal: options.signal,
    traceId: options.traceId ?? traceId(),
    startedAt,
    outer,
    recorded: outer?.recorded,
  });
}
