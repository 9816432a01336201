import type { Memory } from '../../core/domain/memory.js';
import { memoryKey, ownersOf } from '../../core/domain/scope.js';
import type { Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { newRecord } from '../../core/records/record.js';
import { counterTag, ledgerRecord, ledgerRemoval, ledgerTag } from './counters.js';

/** What the ledger says of the memory behind an entry. It is shared, so of a private one it has only the key. */
export interface MemoryReference {
  memory: string;
  id?: string;
}

export function referenceTo(memory: Memory): MemoryReference {
  return { memory: memoryKey(memory, memory.id), ...(memory.userId === undefined && { id: memory.id }) };
}

export function flagsTag(tenantId: string, category?: string): string {
  return digest('flags', tenantId, category);
}

export function queueTag(tenantId: string, category?: string): string {
  return digest('review queue', tenantId, category);
}

/** A referral waits for a person's decision. Any other flagged run also leaves the queue with an outcome. */
export function awaitsReview({ referred, reflection, outcome, decidedBy }: Memory): boolean {
  return referred ?? (Boolean(reflection?.needsReview) && !outcome && decidedBy !== 'person');
}

export function flagKey(run: Memory): string {
  return digest('flag', memoryKey(run, run.id));
}

/**
 * Flags a run whose reflection found an issue, and queues one that awaits review. A retry that is neither takes the
 * earlier flag away.
 */
export function flagWrites(run: Memory, mayBeRetry: boolean, isQueued = awaitsReview(run)): Write[] {
  const { tenantId, category, reflection } = run;
  const [key, isFlagged] = [flagKey(run), Boolean(reflection?.issues.length)];
  if (!isFlagged && !isQueued) return mayBeRetry ? [ledgerRemoval(key, 'flag')] : [];
  const lists = [...(isFlagged ? [flagsTag] : []), ...(isQueued ? [queueTag] : [])];
  const tags = lists.flatMap((tagOf) => [tagOf(tenantId), tagOf(tenantId, category)]);
  const ledger = ledgerTag(run);
  const head = { key, type: 'flag', at: Date.parse(run.at), owners: ownersOf(run), tags };
  // A referral is no mistake, so the ledger does not count it.
  const record = isFlagged
    ? ledgerRecord(ledger, { ...head, tags: [...tags, ...issueTags(ledger, run)] }, referenceTo(run))
    : newRecord(head, referenceTo(run));
  return [{ op: 'put', record }];
}

export function issueTags(ledger: string, run: Partial<Memory>): string[] {
  const { policyVersion, reflection } = run;
  // A lesson is advice to the model, which had no part in such a decision.
  if (['rule', 'estimate'].includes((run.overruled?.[0] ?? run).decidedBy ?? 'model')) return [];
  return reflection?.issues.map(({ code }) => counterTag(ledger, ['issue', policyVersion, code])) ?? [];
}
