import type { Memory } from '../../core/domain/memory.js';
import { ownersOf } from '../../core/domain/scope.js';
import { HindsightError, hasCode } from '../../core/errors.js';
import { reporter } from '../../core/events.js';
import { digest } from '../../core/records/digest.js';
import { applyInOrder, begun } from '../../core/records/order.js';
import { strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { referenceTo } from '../../memory/learning/flags.js';

/** A reviewer's claim on a case expires after this long. */
const TAKEN_MS = 30 * 60_000;
const MOST_TAKEN = 500;

export interface Taken {
  by: string;
  /** Whom it was taken over from. */
  from?: string;
  until: string;
}

export function takenKey({ tenantId, category, userId, caseId, id }: Memory): string {
  return digest('taken', tenantId, category, userId, caseId ?? id);
}

function takenTag(tenantId: string): string {
  return digest('taken cases', tenantId);
}

function currentHolder(runtime: Runtime, record?: StoredRecord): Taken | undefined {
  if (!isLive(record) || record.at + TAKEN_MS <= runtime.now()) return undefined;
  return { ...bodyOf<Taken>(record), until: new Date(record.at + TAKEN_MS).toISOString() };
}

/** Who has each of a tenant's cases now, from one query. */
export async function takenCases(runtime: Runtime, tenantId: string): Promise<(memory: Memory) => Taken | undefined> {
  const since = runtime.now() - TAKEN_MS;
  const records = await runtime.store.list({ tag: takenTag(tenantId), since, order: 'newest', limit: MOST_TAKEN });
  const byKey = new Map(records.map((record) => [record.key, record]));
  return (memory: Memory): Taken | undefined => currentHolder(runtime, byKey.get(takenKey(memory)));
}

/**
 * Throws `conflict` if a reviewer other than the `allowed` has claimed the case. Returns the claim's record, if any.
 */
export async function checkFree(
  runtime: Runtime,
  memory: Memory,
  allowed: (string | undefined)[],
): Promise<StoredRecord | undefined> {
  const [record] = await strictReader(runtime.store).get([takenKey(memory)]);
  const taken = currentHolder(runtime, record);
  if (!taken || allowed.includes(taken.by)) return record;
  throw new HindsightError('conflict', `${taken.by} has taken this case. Leave it to them, or take it over.`);
}

/** Taking one's own case again gives more time. Another's is taken over only by naming them in `from`. */
export async function takeCase(runtime: Runtime, memory: Memory, by: string, from?: string): Promise<void> {
  const before = await checkFree(runtime, memory, [by, from]);
  const [holder, reference] = [currentHolder(runtime, before), referenceTo(memory)];
  const head = { key: takenKey(memory), type: 'taken', at: runtime.now(), tags: [takenTag(memory.tenantId)] };
  const body = { ...reference, by, from: holder?.by === by ? holder.from : holder?.by };
  const record = newRecord({ ...head, owners: ownersOf(memory) }, body, before?.revision);
  const writes = begun({ on: reference.memory }, [{ op: 'put', record, ifRevision: before?.revision ?? null }]);
  await applyInOrder(runtime.store, writes, reporter(runtime)).catch(async (error: unknown): Promise<void> => {
    // Whoever loses a race is told who won it.
    if (hasCode(error, 'conflict')) await checkFree(runtime, memory, [by]);
    throw error;
  });
}

export async function releaseCase(runtime: Runtime, memory: Memory, by: string): Promise<void> {
  const record = await checkFree(runtime, memory, [by]);
  if (record) await runtime.store.apply([{ op: 'drop', key: record.key, ifRevision: record.revision }]);
}
