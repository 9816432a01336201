import { type Decision, decisionEntry } from '../audit/entries.js';
import type { Risk } from '../core/domain/assessment.js';
import type { Memory, Reflection } from '../core/domain/memory.js';
import { decisionMeaning } from '../core/domain/vocabulary.js';
import { messageOf } from '../core/errors.js';
import type { Write } from '../core/ports/store.js';
import { begun } from '../core/records/order.js';
import type { Quote } from '../core/records/record.js';
import { nextRevision } from '../core/records/revision.js';
import { registeringNames } from '../core/records/tenants.js';
import type { AuditEntry } from '../core/runtime.js';
import { quoting } from '../evidence/briefing.js';
import { flagWrites } from '../memory/learning/flags.js';
import { outcomeWrites } from '../memory/learning/verdicts.js';
import { memoryRecord, runText, withEmbedding } from '../memory/records.js';
import { type Answer, storableMessage } from './answer.js';
import type { Attempt } from './attempt.js';
import { stage } from './telemetry.js';
import type { Conclusion, Shown } from './types.js';

/** A write that fails throws nothing, since the executor's result must not be lost. */
export interface WriteResult extends Pick<Conclusion, 'stored'> {
  failure?: unknown;
}

/** One atomic write: the memory, the decision record, any flag, and what the category learns. */
export function recordSuccess(
  attempt: Attempt,
  shown: Shown,
  { issues: _issues, metadata, decidedBy, ...answer }: Answer,
  found: Reflection,
  previous?: Memory,
): Promise<WriteResult> {
  const { runtime, category, earlier, linkFigures, case: own } = attempt;
  return writeStage(attempt, async () => {
    const { reflection, inconsistency } = quoteInconsistency(found, previous);
    const said = {
      ...answer,
      decidedBy: decidedBy ?? ('model' as const),
      triageWould: attempt.trace.find(({ found }) => found === 'sampled')?.decision,
      metadata: metadata ?? own.metadata,
      reflection,
      lessons: shown.lessons,
      toolResults: attempt.transcript.toolResults,
    };
    const entry = auditEntry(attempt, shown, said, inconsistency);
    if (earlier?.overridden) return write(attempt, entry, []);
    const memory: Memory = {
      id: attempt.runId,
      kind: 'interaction',
      trust: 'model',
      text: runText(own.request, said.response),
      ...own,
      at: new Date(attempt.horizon.at ?? entry.at).toISOString(),
      ...said,
      ...(decisionMeaning(category, said.decision ?? '') === 'refer' && { referred: true }),
    };
    const monitored = { ...attempt.monitored, risk: (shown.learned?.risk as Risk | undefined)?.probability };
    const record = {
      ...withEmbedding(memoryRecord(memory, nextRevision(), attempt.claim, category), attempt.embedding),
      ...(Object.values(monitored).some((value) => value !== undefined) && { monitored }),
      ...(linkFigures && { linkFigures }),
      audit: entry.key,
    };
    // A case that is run again after its outcome, or a person's decision, must not mature into another verdict.
    const isClosed =
      own.caseId !== undefined &&
      previous?.caseId === own.caseId &&
      (previous.decidedBy === 'person' || (previous.outcome?.label !== undefined && !previous.outcome.presumed));
    const jobs = runtime.extraction?.jobFor(memory) ?? [];
    const stored = await write(attempt, entry, [
      { op: 'put', record },
      ...flagWrites(memory, attempt.named),
      ...(earlier?.hasOutcomes || isClosed ? [] : outcomeWrites(memory, [], category, earlier?.revision !== undefined)),
      ...jobs,
    ]);
    runtime.extraction?.start(jobs);
    return stored;
  });
}

/** A failed run leaves a decision record, and nothing that can be recalled. */
export function recordFailure(attempt: Attempt, shown: Shown, thrown: unknown): Promise<WriteResult> {
  const error = storableMessage(attempt, thrown);
  return writeStage(attempt, () => write(attempt, auditEntry(attempt, shown, { error }), []));
}

/** The issue `inconsistent` names another run and its decision. Where that is a person's, the words go in a quote. */
function quoteInconsistency(
  reflection: Reflection,
  previous?: Memory,
): { reflection: Reflection; inconsistency?: Quote } {
  const issue = reflection.issues.find(({ code }) => code === 'inconsistent');
  const inconsistency = issue && previous && quoting(previous, issue.message);
  if (!inconsistency?.owners.length) return { reflection };
  const message = 'An earlier run decided otherwise on the same case.';
  const issues = reflection.issues.map((each) => (each === issue ? { ...each, message } : each));
  return { reflection: { ...reflection, issues }, inconsistency };
}

export function auditEntry(
  attempt: Attempt,
  { quotes, ...shown }: Shown,
  end?: Partial<Decision>,
  inconsistency?: Quote,
): AuditEntry {
  const { runtime, runId, horizon, factPaths, trace, traceId, degraded } = attempt;
  const calls = attempt.calls.all;
  const decision = {
    runId,
    ...attempt.case,
    at: new Date(runtime.now()).toISOString(),
    ...end,
    caseAt: horizon.at === undefined ? undefined : new Date(horizon.at).toISOString(),
    ...shown,
    ...attempt.transcript.stored,
    factPaths,
    ...(trace.length > 0 && { trace }),
    ...(calls.length > 0 && { calls }),
    traceId,
    degraded,
  };
  const entry = decisionEntry(decision, quotes, attempt.claim, attempt.category.retainForDays, inconsistency);
  // Before the memory's, so that a retry which has seen that memory follows both.
  return { ...entry, revision: nextRevision(attempt.earlier?.revision) };
}

async function writeStage(attempt: Attempt, work: () => Promise<WriteResult['stored']>): Promise<WriteResult> {
  const { runtime, runId, readOnly, report } = attempt;
  if (readOnly) return { stored: 'none' };
  try {
    return { stored: await stage(attempt, 'write', work, (stored) => ({ runId, stored })) };
  } catch (failure) {
    runtime.emit({ type: 'write_failed', runId, reason: messageOf(failure) });
    report({ part: 'write', reason: messageOf(failure) });
    return { stored: 'none', failure };
  }
}

async function write(attempt: Attempt, entry: AuditEntry, writes: Write[]): Promise<WriteResult['stored']> {
  const { runtime, runId, report, began, announcement, closing, case: scope } = attempt;
  const batch = begun(began, writes);
  if (announcement) batch.push(announcement.withdrawal);
  if (closing) batch.push(closing(entry.key));
  const stored = await registeringNames(runtime.store, [scope], (names) =>
    runtime.trail.append(scope.tenantId, [{ ...entry, began }], [...names, ...batch], report),
  );
  attempt.announcement = undefined;
  if (stored === 'outbox') report({ part: 'store', reason: 'The record waits in the outbox for the primary store.' });
  if (stored === 'volatile') {
    const reason = 'The record is only on a disk that vanishes. Use a remote store or a lasting disk.';
    report({ part: 'write', reason });
    runtime.emit({ type: 'volatile_write', runId });
  }
  return stored;
}
