import { Timestamp } from 'firebase-admin/firestore';
import type { QueryDocumentSnapshot } from 'firebase-functions/firestore';
import { error as logError } from 'firebase-functions/logger';
import { z } from 'genkit';
import { app } from './app.js';
import { Id, isBadInput, parse } from './input.js';

const Outcome = z.object({
  category: z.enum(['credit', 'fraud']),
  caseId: Id,
  label: Id,
  // The time makes a second delivery a repeat, and puts a late one in its place.
  at: z.string().datetime({ offset: true }),
});

/** Safe to call twice, and in any order. */
export async function recordOutcome(tenantId: string, given: unknown, by: string): Promise<{ stored: string }> {
  const outcome = parse(Outcome, given);
  const { hindsight } = await app();
  return hindsight.recordOutcome({ ...outcome, tenantId, by });
}

/** Throws where a later try may work: the store is down, or the case is not there yet. */
export async function recordDocument(tenantId: string, document: QueryDocumentSnapshot): Promise<void> {
  const { at = document.createTime, ...fields } = document.data();
  try {
    const time = at instanceof Timestamp ? at.toDate().toISOString() : at;
    await recordOutcome(tenantId, { ...fields, at: time }, 'firestore');
  } catch (error) {
    if (!isBadInput(error)) throw error;
    logError(`${document.ref.path} is not a valid outcome. ${error.message}`);
  }
}
