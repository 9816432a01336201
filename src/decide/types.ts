import { SCOPE_OPTIONS } from '../core/domain/call-options.js';
import type {
  DecidedBy,
  Facts,
  GivenTime,
  NestedFacts,
  RecalledMemory,
  Reflection,
  Scope,
  Turn,
} from '../core/domain/memory.js';
import type { ModelCall } from '../core/domain/model-call.js';
import type { Degradation } from '../core/events.js';
import type { Durability } from '../core/ports/store.js';
import type { Given } from '../evidence/sources.js';

export interface HindsightFlowOptions extends Scope {
  request: string;
  metadata?: Record<string, unknown>;
  /** The case's fields: income, amount, country. */
  facts?: NestedFacts;
  /** Whom the case is about, for erasure and look-up. */
  subjectId?: string | string[];
  /** The caller's own key, such as a loan number. A case can have several runs. */
  caseId?: string;
  /** Unique in the tenant. Running it again is a retry: the latest success is the one memory. */
  runId?: string;
  policyVersion?: string;
  /** The conversation before the request, oldest first. It helps recall, tells cases apart, and is kept in the record. */
  history?: Turn[];
  /** The URL, content or checksum of each file that the model is given. Only a digest is kept, to tell cases apart. */
  attachments?: string[];
  /** How many memories to recall; 4 when absent. */
  limit?: number;
  /** The time of the case, where that is not now. It dates the memory, and link windows are reckoned back from it. */
  at?: GivenTime;
  /** Use only what was known by then. */
  asOf?: GivenTime;
  /** Hides the outcomes of this `caseId`, so that a case from a history can be decided as if they were unknown. */
  blind?: boolean;
  /** Recall, but write nothing. */
  readOnly?: boolean;
  /** Kept in the decision record. That of the active trace when absent. */
  traceId?: string;
  signal?: AbortSignal;
}

export const RUN_OPTIONS = [
  ...SCOPE_OPTIONS,
  ...'request metadata facts subjectId caseId runId policyVersion history attachments limit'.split(' '),
  ...'at asOf blind readOnly traceId signal'.split(' '),
] as (keyof HindsightFlowOptions)[];

export interface PreparedRun<F = Facts> extends Given {
  runId: string;
  /** The run's facts that its category allows, in the shape that was given. Build the prompt from these. */
  facts: F;
  signal?: AbortSignal;
  /** Adds a model call to the decision record. One that is made through Genkit is there already, and counts once. */
  recordCall(call: ModelCall): void;
}

export interface RecordsTurns {
  /** Adds what the model read during the run, such as a tool's result. The middleware does this too. */
  recordTurn(turn: Turn): void;
}

export interface Finalized {
  response: string;
  /** From 0 to 1. */
  confidenceScore?: number;
  decision?: string;
  reasons?: string[];
  metadata?: Record<string, unknown>;
}

/** In a `shadow` category, and in a run that was held out, the evidence is what the executor would have been given. */
export interface HindsightFlowResult<T> extends Omit<Given, 'previous'> {
  /** The executor's own value, never altered. */
  result: T;
  /** The one that stands. Act on this, since a rule or a person may have overruled `result`. */
  decision?: string;
  reasons: string[];
  /** "person" only where a case runs again after an `override`. */
  decidedBy: DecidedBy;
  reflection: Reflection;
  /** Present where the case fell in the category's `holdout`, and was decided without memory. */
  heldOut?: true;
  /** Exactly what the executor was given. */
  context: string;
  /** Also the id of the memory that this run leaves. */
  runId: string;
  /** Only "primary" and "outbox" are promised to last. */
  stored: Durability | 'none';
  /** Empty when all went well. */
  degraded: Degradation[];
}

/** In a category with rules or triage, `result` is absent where the executor was not called. */
export type LadderResult<T> = Omit<HindsightFlowResult<T>, 'result' | 'decidedBy'> &
  ({ decidedBy: 'model'; result: T } | { decidedBy: 'rule' | 'estimate' | 'person'; decision: string; result?: T });

export type Executor<T, F = Facts> = (context: string, run: PreparedRun<F> & RecordsTurns) => Promise<T>;

export type Finalize<T> = (result: T, context: string) => Finalized | Promise<Finalized>;

export type Interaction = HindsightFlowOptions &
  Finalized & { context?: string; memories?: RecalledMemory[]; calls?: ModelCall[] };
