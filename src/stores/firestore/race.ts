import { setTimeout as sleep } from 'node:timers/promises';
import type { WriteBatch } from 'firebase-admin/firestore';
import { HindsightError } from '../../core/errors.js';
import { STATUS, statusOf } from './failure.js';

const ATTEMPTS = 30;
const LONGEST_PAUSE_MS = 400;
const LOST: unknown[] = [STATUS.alreadyExists, STATUS.failedPrecondition, STATUS.notFound, STATUS.aborted];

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
 * Repeats a read and a conditional commit until it wins. The SDK's own transactions hold locks, with which a killed
 * or cut-off process would stall every other writer until they expire.
 */
export async function untilWon(attempt: () => Promise<boolean>): Promise<void> {
  for (let lost = 0; lost < ATTEMPTS; lost++) {
    if (await attempt()) return;
    await sleep(Math.random() * Math.min(LONGEST_PAUSE_MS, 10 * 2 ** lost));
  }
  throw new HindsightError(
    'store_unavailable',
    `Other writers changed the same Firestore documents ${ATTEMPTS} times in a row. Try again, or write to one record less often.`,
  );
}
