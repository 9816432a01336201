import { randomUUID } from 'node:crypto';
import type { TraceStep } from '../core/domain/decision.js';
import type { Memory, Outcome, RecalledMemory, Turn } from '../core/domain/memory.js';
import type { ModelCall } from '../core/domain/model-call.js';
import type { ReportedOutcome } from '../core/domain/outcome.js';
import { ownersOf } from '../core/domain/scope.js';
import type { Degradation } from '../core/events.js';
import { digest } from '../core/records/digest.js';
import type { ErasureMark, Quote, RecordEvent } from '../core/records/record.js';
import { nextRevision } from '../core/records/revision.js';
import type { AuditEntry } from '../core/runtime.js';

type OnlyInMemory = 'id' | 'text' | 'kind' | 'trust' | 'outcome' | 'threadId';
type OnlyInNote = 'pinned' | 'undated' | 'replaces' | 'replacedAt' | 'source' | 'validFrom';

/** One attempt at a run, as it happened. Its context is the record's `quotes`, so that erasure can blank a part. */
export interface Decision extends Omit<Memory, OnlyInMemory | OnlyInNote> {
  runId: string;
  /** The time of the case, where the run gave one. `at` is always when it was decided. */
  caseAt?: string;
  /** The keys that led to each nested fact. */
  factPaths?: string[][];
  recalled: Pick<RecalledMemory, 'id' | 'score' | 'signals'>[];
  /** What the run's context was built from, beside the memories. */
  learned?: {
    state?: string;
    weights?: string;
    asOf?: string;
    blind?: true;
    baseRate?: object;
    risk?: object;
    links?: object[];
  };
  /** True where the context was recorded and not given to the executor. */
  shadow?: boolean;
  /** True where that was because the case fell in its category's `holdout`. */
  heldOut?: boolean;
  /** The id of the run that the executor was given as `previous`. */
  previous?: string;
  /** What the model read beside the request and the context, and how many older turns did not fit. */
  turns?: Turn[];
  turnsLeftOut?: number;
  /** What each rule, and triage, found, in order. */
  trace?: TraceStep[];
  calls?: ModelCall[];
  traceId?: string;
  degraded: Degradation[];
  /** The executor's error, in a run that failed. */
  error?: string;
}

/**
 * The stored form. The id of a person's memory is kept in the quote at the given index, so that erasure removes it too.
 */
export interface StoredDecision extends Omit<Decision, 'recalled' | 'previous'> {
  recalled: (Omit<Decision['recalled'][number], 'id'> & { id: string | number })[];
  previous?: string | number;
  /** How many of the quotes, at their end, only hold an id and were no part of the context. */
  unshown?: number;
  /** The quote that has the message of the issue `inconsistent`. */
  inconsistency?: number;
}

/** An outcome or a review of a run. `recordedAt` is when it was recorded. */
export interface RecordedOutcome extends ReportedOutcome {
  runId: string;
  at: string;
  recordedAt: string;
  /** True where the run could not be read in an outage. The reason is then on its memory alone. */
  reasonOmitted?: boolean;
}

/** Lists a run's decision records. */
export function attemptsTag(tenantId: string, runId: string): string {
  return digest('attempts', tenantId, runId);
}

/** Lists the runs whose generated ids start with the same eight characters, which is as much as people type of one. */
export function idStartTags(tenantId: string, runId: string): string[] {
  const [start] = /^[\da-f]{8}(?=-|$)/i.exec(runId) ?? [];
  return start ? [digest('id start', tenantId, start.toLowerCase())] : [];
}

export function outcomesTag(tenantId: string, runId: string): string {
  return digest('outcomes', tenantId, runId);
}

/** Lists the audit records of a case, in every category. */
export function auditedCaseTag(tenantId: string, caseId: string): string {
  return digest('audited case', tenantId, caseId);
}

export function decidedTag(tenantId: string, decision: string): string {
  return digest('decided', tenantId, decision.trim().toLowerCase());
}

/** Lists decisions by who made them. The model's have no tag: they are most of the trail, and older ones lack it. */
export function decidedByTag(tenantId: string, decidedBy: string): string {
  return digest('decided by', tenantId, decidedBy);
}

/** Lists the attempts that failed, which leave no memory. */
export function failedTag(tenantId: string, category?: string): string {
  return digest('failed', tenantId, category);
}

export function erasureEntryKey({ owner, revision }: ErasureMark): string {
  return digest('erasure entry', owner, revision);
}

/** Lists the entries that vouch for a change to a record: its new owner, or its content's new digest. */
export function adoptionTag(record: string, change: string): string {
  return digest('adoption entry', record, change);
}

export function about(
  run: Pick<Decision, 'tenantId' | 'userId' | 'subjectId' | 'caseId' | 'category'>,
  own: string[],
  days?: number,
): Pick<AuditEntry, 'tags' | 'owners' | 'retention'> {
  const tags = run.caseId === undefined ? own : [...own, auditedCaseTag(run.tenantId, run.caseId)];
  return { tags, owners: ownersOf(run), retention: { category: run.category, days } };
}

export function decisionEntry(
  decision: Decision,
  context: Quote[],
  claim: string,
  retainForDays?: number,
  inconsistency?: Quote,
): AuditEntry {
  const { tenantId, runId } = decision;
  const quotes = inconsistency ? [...context, inconsistency] : context;
  const decided = decision.decision === undefined ? [] : [decidedTag(tenantId, decision.decision)];
  if (decision.decidedBy && decision.decidedBy !== 'model') decided.push(decidedByTag(tenantId, decision.decidedBy));
  const failed = decision.error === undefined ? [] : [failedTag(tenantId), failedTag(tenantId, decision.category)];
  const ids = [attemptsTag(tenantId, runId), ...idStartTags(tenantId, runId)];
  const hidden = (id: string): string | number => {
    const place = context.findIndex(({ source, owners }) => source === id && owners.length > 0);
    return place < 0 ? id : place;
  };
  const stored: StoredDecision = {
    ...decision,
    recalled: decision.recalled.map((memory) => ({ ...memory, id: hidden(memory.id) })),
    previous: decision.previous && hidden(decision.previous),
    unshown:
      quotes.filter((quote) => quote === inconsistency || (quote.text === '' && quote.source !== undefined)).length ||
      undefined,
    inconsistency: inconsistency && context.length,
  };
  return {
    key: digest('decision', tenantId, runId, nextRevision()),
    type: 'decision',
    at: Date.parse(decision.at),
    body: stored,
    ...about(decision, [...ids, ...decided, ...failed], retainForDays),
    claim,
    quotes,
  };
}

export function outcomeEntry(
  run: Pick<Memory, 'id' | 'tenantId' | 'userId' | 'subjectId' | 'caseId' | 'category'>,
  event: RecordEvent,
  now: number,
  retainForDays?: number,
): AuditEntry {
  const times = { at: new Date(event.at).toISOString(), recordedAt: new Date(now).toISOString() };
  return {
    key: outcomeEntryKey(event),
    type: 'outcome',
    at: now,
    body: { runId: run.id, ...(JSON.parse(event.body) as Outcome), ...times } satisfies RecordedOutcome,
    ...about(run, [outcomesTag(run.tenantId, run.id)], retainForDays),
  };
}

export function outcomeEntryKey(event: RecordEvent): string {
  return digest('outcome entry', event.id);
}

/** Says that an erasure was asked for, which is what lets `verify` tell an erased record from a blanked one. */
export function erasureEntry(mark: ErasureMark, at: number): AuditEntry {
  return { ...plainEntry('forgetting', at), key: erasureEntryKey(mark) };
}

/** An entry with no owners or tags. */
export function plainEntry(type: string, at: number, body: object = {}): AuditEntry {
  return { key: digest(type, randomUUID()), type, at, body, tags: [], owners: [] };
}
