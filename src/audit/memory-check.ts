import { isDeepStrictEqual } from 'node:util';
import { beforeOverride } from '../core/domain/decision.js';
import type { Memory } from '../core/domain/memory.js';
import { withoutReason } from '../core/domain/outcome.js';
import { memoryKey } from '../core/domain/scope.js';
import type { Store } from '../core/ports/store.js';
import { bodyOf, isLive, type LiveRecord, type StoredRecord, UNKNOWN_OWNER } from '../core/records/record.js';
import { type Decision, outcomeEntryKey, type RecordedOutcome } from './entries.js';
import { OVERRIDE, type RecordedOverride } from './overrides.js';
import { isMalformed, Problems } from './problems.js';
import { ownerProof } from './seal.js';

const SHARED_FIELDS = [
  'category',
  'userId',
  'subjectId',
  'caseId',
  'policyVersion',
  'at',
  'request',
  'facts',
  'response',
  'decision',
  'reasons',
  'decidedBy',
  'by',
  'decidedAt',
  'overruled',
  'confidenceScore',
  'reflection',
  'metadata',
] as const;

/**
 * Checks each run's memory, which later runs are shown, against its audit records. That also finds a record that was
 * cut from the trail's end, where nothing links to it yet. A note has audit records only where a person has decided it.
 */
export async function checkRuns(
  store: Pick<Store, 'get'>,
  memories: readonly (StoredRecord | undefined)[],
  problems = new Problems(),
): Promise<Problems> {
  const runs = memories.filter(isLive).filter(({ audit, overrides }) => audit ?? overrides);
  const keys = runs.flatMap(({ audit, events = [], overrides = [] }) =>
    audit === undefined ? overrides : [audit, ...events.map(outcomeEntryKey), ...overrides],
  );
  const records = new Map((await store.get(keys)).map((record, i) => [keys[i], record]));
  for (const run of runs) checkRun(run, records, problems);
  return problems;
}

/** Finds memories whose override has been rolled back. */
export async function checkOverridden(
  store: Pick<Store, 'get'>,
  entries: readonly StoredRecord[],
  problems: Problems,
): Promise<void> {
  const overrides = entries.filter(isLive).filter(({ type }) => type === OVERRIDE);
  const bodies = overrides.map(bodyOf<RecordedOverride>);
  const memories = await store.get(bodies.map((body) => memoryKey(body, body.runId)));
  for (const [i, { key }] of overrides.entries()) {
    const [memory, { audit, runId }] = [memories[i], bodies[i] as RecordedOverride];
    // With another decision record, it is a new run under the id of one that was removed.
    if (isLive(memory) && audit !== undefined && memory.audit === audit && !memory.overrides?.includes(key))
      problems.add('memory', memory, runId);
  }
}

function checkRun(
  run: LiveRecord,
  records: ReadonlyMap<string | undefined, StoredRecord | undefined>,
  problems: Problems,
): void {
  try {
    let memory = bodyOf<Memory>(run);
    const agrees = (key: string, same: (record: LiveRecord) => boolean): void => {
      const record = records.get(key);
      if (!record) problems.add('missing', key, memory.id);
      else if (isLive(record) && !problems.has(key) && !same(record)) problems.add('memory', run, memory.id);
    };
    // Each override is undone in turn, the latest first. What is left must be the run's own.
    for (const key of run.overrides?.toReversed() ?? []) {
      agrees(key, (record) => {
        const { runId: id, at: decidedAt, audit: _, ...said } = bodyOf<RecordedOverride>(record);
        const fields = Object.entries({ ...said, id, decidedAt });
        return (
          record.type === OVERRIDE && fields.every(([name, value]) => isDeepStrictEqual(Object(memory)[name], value))
        );
      });
      memory = beforeOverride(memory);
    }
    if (run.audit === undefined) return;
    memory.decidedBy ??= 'model';
    agrees(run.audit, (record) => {
      const recorded = bodyOf<Decision>(record);
      const decision = { decidedBy: 'model', ...recorded, at: recorded.caseAt ?? recorded.at };
      return (
        decision.runId === memory.id && SHARED_FIELDS.every((name) => isDeepStrictEqual(memory[name], decision[name]))
      );
    });
    for (const event of run.events ?? []) {
      const entry = records.get(outcomeEntryKey(event));
      // Its seal cannot say whose it was, so only the erasure of its memory accounts for a blank.
      if (entry?.body === null && entry.seal?.owners.includes(ownerProof(entry.key, UNKNOWN_OWNER)))
        problems.add('blanked', entry, memory.id);
      agrees(outcomeEntryKey(event), (record) => {
        const { runId, at, recordedAt: _, ...outcome } = bodyOf<RecordedOutcome>(record);
        const { body } = outcome.reasonOmitted ? withoutReason(event) : event;
        return runId === memory.id && Date.parse(at) === event.at && JSON.stringify(outcome) === body;
      });
    }
  } catch (error) {
    if (!isMalformed(error)) throw error;
    problems.add('memory', run);
  }
}
