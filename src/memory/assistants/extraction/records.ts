import type { Memory } from '../../../core/domain/memory.js';
import { memoryKey, ownersOf } from '../../../core/domain/scope.js';
import { digest } from '../../../core/records/digest.js';
import { newRecord, type StoredRecord } from '../../../core/records/record.js';
import { nextRevision } from '../../../core/records/revision.js';
import { memoryRecord, NOTE_CLAIM } from '../../records.js';

/** Lists the runs that wait for extraction. */
export const JOBS = digest('extraction jobs');

/** It names its run, and has none of its words. */
export interface Job {
  memory: string;
  category: string;
}

export function jobKey(memory: string): string {
  return digest('extraction job', memory);
}

export function jobRecord(run: Memory): StoredRecord {
  const memory = memoryKey(run, run.id);
  const head = { key: jobKey(memory), type: 'extraction', at: Date.parse(run.at), tags: [JOBS], owners: ownersOf(run) };
  return newRecord(head, { memory, category: run.category } satisfies Job);
}

/** Lists the facts that were extracted from one run. */
export function drawnFromTag(memory: string): string {
  return digest('drawn from', memory);
}

export function factsTag({ tenantId, category, userId }: Memory): string {
  return digest('extracted facts', tenantId, category, userId);
}

/** The fact has the owners of its source, so that their erasure erases it. */
export function factRecord(run: Memory, text: string, validFrom = run.at): StoredRecord & { body: string } {
  const { tenantId, category, userId, subjectId, at, id: source } = run;
  const id = digest('fact', source, text);
  const owners = { tenantId, category, userId, subjectId };
  const fact: Memory = { id, ...owners, kind: 'fact', trust: 'model', text, at, source, validFrom };
  const record = memoryRecord(fact, nextRevision(), NOTE_CLAIM);
  return { ...record, tags: [...record.tags, factsTag(run), drawnFromTag(memoryKey(run, source))] };
}
