import { type Decision, decisionEntry } from '../audit/entries.js';
import type { Risk } from '../core/domain/assessment.js';
import type { DecidedBy, Memory, Reflection } from '../core/domain/memory.js';
import { decisionMeaning } from '../core/domain/vocabulary.js';
import { messageOf } from '../core/errors.js';
import type { Durability, Write } from '../core/ports/store.js';
import { begun } from '../core/records/order.js';
import type { Quote } from '../core/records/record.js';
import { nextRevision } from '../core/records/revision.js';
import { listingNames } from '../core/records/tenants.js';
import type { AuditEntry } from '../core/runtime.js';
import { quoting } from '../evidence/briefing.js';
import { SOURCES } from '../evidence/sources.js';
import { memoryRecord, runText, withEmbedding } from '../memory/records.js';
import { type Answer, storableMessage, withoutHiddenFacts } from './answer.js';
import type { Attempt } from './attempt.js';
import type { Shown } from './brief.js';

/** One atomic write: the memory, the decision record, and what the sources add. */
export async function recordSuccess(
  attempt: Attempt,
  shown: Shown,
  answer: Answer,
  found: Reflection,
  previous?: Memory,
): Promise<Durability> {
  const { reflection, inconsistency } = apartFrom(previous, found);
  const { runId: id, claim, case: own } = attempt;
  const {
    issues: _issues,
    metadata = own.metadata,
    decidedBy = 'model',
    ...kept
  } = withoutHiddenFacts(attempt, answer);
  const at = new Date(attempt.runtime.now()).toISOString();
  const said = {
    at,
    ...kept,
    decidedBy: decidedBy as DecidedBy,
    triageWould: attempt.trace.find(({ found }) => found === 'sampled')?.decision,
    metadata,
    reflection,
    lessons: shown.lessons,
    toolResults: attempt.transcript.toolResults,
  };
  const text = runText(own.request, said.response);
  const memory: Memory = {
    id,
    kind: 'interaction',
    trust: 'model',
    text,
    ...own,
    ...said,
    at: caseTime(attempt) ?? at,
    ...(decisionMeaning(attempt.runtime.category(own.category), said.decision ?? '') === 'refer' && { referred: true }),
  };
  const entry = entryOf(attempt, shown, said, inconsistency);
  if (attempt.overridden) return write(attempt, entry, []);
  const monitored = { ...attempt.monitored, risk: (shown.learned?.risk as Risk | undefined)?.probability };
  const isMonitored = Object.values(monitored).some((value) => value !== undefined);
  const record = withEmbedding(
    memoryRecord(memory, nextRevision(), claim, attempt.runtime.category(memory.category).links),
    attempt.embedding,
  );
  // A case that is run again after its outcome, or a person's decision, must not mature into another verdict.
  const isClosed =
    own.caseId !== undefined &&
    previous?.caseId === own.caseId &&
    (previous.decidedBy === 'person' || (previous.outcome?.label !== undefined && !previous.outcome.presumed));
  const { linkFigures } = attempt;
  const { extraction } = attempt.runtime;
  const jobs = extraction?.jobFor(memory) ?? [];
  const stored = await write(attempt, entry, [
    {
      op: 'put',
      record: { ...record, ...(isMonitored && { monitored }), ...(linkFigures && { linkFigures }), audit: entry.key },
    },
    ...SOURCES.flatMap(({ writes }) => writes?.(memory, attempt.named) ?? []),
    ...(attempt.hasOutcomes || isClosed ? [] : attempt.runtime.learnFrom(memory, [], attempt.replaces !== undefined)),
    ...jobs,
  ]);
  extraction?.start(jobs);
  return stored;
}

function caseTime({ at }: Attempt): string | undefined {
  return at === undefined ? undefined : new Date(at).toISOString();
}

/** A failed run leaves a decision record, and nothing that can be recalled. */
export async function recordFailure(attempt: Attempt, shown: Shown, thrown: unknown): Promise<Durability> {
  const at = new Date(attempt.runtime.now()).toISOString();
  return write(attempt, entryOf(attempt, shown, { at, error: storableMessage(attempt, thrown) }), []);
}

/** The issue `inconsistent` names another run and its decision. Where that is a person's, the words go in a quote. */
function apartFrom(
  previous: Memory | undefined,
  reflection: Reflection,
): { reflection: Reflection; inconsistency?: Quote } {
  const issue = reflection.issues.find(({ code }) => code === 'inconsistent');
  const inconsistency = issue && previous && quoting(previous, issue.message);
  if (!inconsistency?.owners.length) return { reflection };
  const message = 'An earlier run decided otherwise on the same case.';
  const issues = reflection.issues.map((each) => (each === issue ? { ...each, message } : each));
  return { reflection: { ...reflection, issues }, inconsistency };
}

export function entryOf(
  attempt: Attempt,
  { quotes, ...shown }: Shown,
  end: Partial<Decision> & { at: string },
  inconsistency?: Quote,
): AuditEntry {
  const { runtime, runId, calls, trace, traceId, degraded, claim, case: own } = attempt;
  const decision = {
    runId,
    ...own,
    ...end,
    caseAt: caseTime(attempt),
    ...shown,
    ...attempt.transcript.stored,
    ...(attempt.factPaths && { factPaths: attempt.factPaths }),
    ...(trace.length > 0 && { trace }),
    ...(calls.length > 0 && { calls }),
    traceId,
    degraded,
  };
  const entry = decisionEntry(decision, quotes, claim, runtime.category(own.category).retainForDays, inconsistency);
  // Before the memory's, so that a retry which has seen that memory follows both.
  return { ...entry, revision: nextRevision(attempt.replaces) };
}

async function write(attempt: Attempt, entry: AuditEntry, writes: Write[]): Promise<Durability> {
  const { runtime, runId, report, began, announcement, closing, case: scope } = attempt;
  const batch = [...begun(began, writes), ...(announcement ? [announcement.withdrawal] : [])];
  if (closing) batch.push(closing(entry.key));
  try {
    const stored = await listingNames(runtime.store, [scope], (names) =>
      runtime.trail.append(scope.tenantId, [{ ...entry, began }], [...names, ...batch], report),
    );
    attempt.announcement = undefined;
    if (stored === 'outbox') report({ part: 'store', reason: 'The record waits in the outbox for the primary store.' });
    if (stored === 'volatile') {
      report({
        part: 'write',
        reason: 'The record is only on a disk that vanishes. Use a remote store or a lasting disk.',
      });
      runtime.emit({ type: 'volatile_write', runId });
    }
    return stored;
  } catch (error) {
    runtime.emit({ type: 'write_failed', runId, reason: messageOf(error) });
    throw error;
  }
}
