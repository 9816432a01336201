import { setTimeout as sleep } from 'node:timers/promises';
import type { DocumentData, DocumentSnapshot, WriteBatch } from 'firebase-admin/firestore';
import { HindsightError } from '../../core/errors.js';
import { STATUS, statusOf } from './failure.js';

const ATTEMPTS = 30;
const LONGEST_PAUSE_MS = 400;
const LOST: unknown[] = [STATUS.alreadyExists, STATUS.failedPrecondition, STATUS.notFound, STATUS.aborted];

/** Stages new fields for a document, or with none its removal, on the condition that it is still as it was read. */
export function ifUnchanged(
  batch: WriteBatch,
  { ref, updateTime: lastUpdateTime }: Pick<DocumentSnapshot, 'ref' | 'updateTime'>,
  fields?: DocumentData,
): void {
  if (!fields) batch.delete(ref, lastUpdateTime ? { lastUpdateTime } : { exists: false });
  else if (lastUpdateTime) batch.update(ref, fields, { lastUpdateTime });
  else batch.create(ref, fields);
}

/**
 * False when a precondition failed because another writer came first. A missing database has one of these codes too,
 * and shows in the read with which the next attempt starts.
 */
export async function committed(batch: WriteBatch): Promise<boolean> {
  try {
    await batch.commit();
    return true;
  } catch (error) {
    if (LOST.includes(statusOf(error))) return false;
    throw error;
  }
}

/**
 * Optimistic concurrency: repeats a read and a conditional commit until it returns anything but false. The SDK's own
 * transactions hold locks, with which a killed or cut-off process would stall every other writer until they expire.
 */
export async function retryOnConflict<T>(attempt: (lost: number) => Promise<T | false>): Promise<T> {
  for (let lost = 0; lost < ATTEMPTS; lost++) {
    const result = await attempt(lost);
    if (result !== false) return result;
    if (lost > 0) await sleep(Math.random() * Math.min(LONGEST_PAUSE_MS, 10 * 2 ** lost));
  }
  throw new HindsightError(
    'store_unavailable',
    `Other writers changed the same Firestore documents ${ATTEMPTS} times in a row. Try again, or write to one record less often.`,
  );
}
