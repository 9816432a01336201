import * as v from 'valibot';
import type { Decision } from '../audit/entries.js';
import type { DecidedBy, Facts, NestedFacts, RecalledMemory, Reflection, Turn } from '../core/domain/memory.js';
import type { ModelCall } from '../core/domain/model-call.js';
import { SCOPE } from '../core/domain/scope.js';
import type { Degradation } from '../core/events.js';
import { LIMITS } from '../core/input/limits.js';
import {
  ID,
  type Input,
  OBJECT,
  options,
  SIGNAL,
  SUBJECTS,
  satisfying,
  TEXT,
  TIME,
  tooMuch,
  unchecked,
  wholeNumber,
} from '../core/input/schema.js';
import type { Durability } from '../core/ports/store.js';
import type { Quote } from '../core/records/record.js';
import type { Evidence, GivenEvidence } from '../evidence/source.js';

export const TURN = satisfying<Turn>(
  '{ role, text }, with the role system, user, model or tool',
  (turn) => ['system', 'user', 'model', 'tool'].includes(turn?.role) && typeof turn.text === 'string',
);

export const RUN_OPTIONS = options({
  ...SCOPE,
  request: TEXT,
  metadata: v.optional(OBJECT),
  /** The case's fields: income, amount, country. */
  facts: v.optional(unchecked<NestedFacts>()),
  /** Whom the case is about, for erasure and look-up. */
  subjectId: v.optional(SUBJECTS),
  /** The caller's own key, such as a loan number. A case can have several runs. */
  caseId: v.optional(ID),
  /** Unique in the tenant. Running it again is a retry: the latest success is the one memory. */
  runId: v.optional(ID),
  policyVersion: v.optional(ID),
  /** The conversation before the request, oldest first. It helps recall, tells cases apart, and is kept in the record. */
  history: v.optional(v.array(TURN)),
  /** The URL, content or checksum of each file that the model is given. Only a digest is kept, to tell cases apart. */
  attachments: v.optional(v.pipe(v.array(v.string()), v.maxLength(1000, tooMuch('1000 files', 'Pass fewer.')))),
  /** How many memories to recall; 4 when absent. */
  limit: v.optional(wholeNumber(0, LIMITS.recall), 4),
  /** The time of the case, where that is not now. It dates the memory, and link windows are counted back from it. */
  at: v.optional(TIME),
  /** Use only what was known by then. */
  asOf: v.optional(TIME),
  /** Hides the outcomes of this `caseId`, so that a case from a history can be decided as if they were unknown. */
  blind: v.optional(v.boolean()),
  /** Recall, but write nothing. */
  readOnly: v.optional(v.boolean()),
  /** Kept in the decision record. The active trace's id when absent. */
  traceId: v.optional(ID),
  signal: v.optional(SIGNAL),
});

export interface HindsightFlowOptions extends Input<typeof RUN_OPTIONS> {}

export interface PreparedRun<F = Facts> extends GivenEvidence {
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
export interface HindsightFlowResult<T> extends Omit<GivenEvidence, 'previous'> {
  /** The executor's own value, never altered. */
  result: T;
  /** The final decision. Act on this, since a rule or a person may have overruled `result`. */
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
  /** Only "primary" and "outbox" are durable. */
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

/** How a run ended, whichever way it came in. */
export type Conclusion = Omit<HindsightFlowResult<never>, 'result' | 'context' | keyof GivenEvidence>;

/** What a run was shown, as its decision record keeps it. It is copied before the executor could change it. */
export interface Shown extends Pick<Decision, 'recalled' | 'lessons' | 'learned' | 'shadow' | 'heldOut' | 'previous'> {
  quotes: Quote[];
}

export interface Briefing {
  /** What all sources found. The rules and the caller get it in a holdout and in `shadow` too. */
  evidence: GivenEvidence;
  /** The names of the expected evidence that is missing. */
  absent: string[];
  /** What the answer is checked against. */
  standards: NonNullable<Evidence['standards']>;
  /** The executor's two arguments. */
  context: string;
  given: GivenEvidence;
  shown: Shown;
}
