import type { Memory } from '../../core/domain/memory.js';
import { memoryKey, ownersOf } from '../../core/domain/scope.js';
import type { Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { counterTag, ledgerOf, ledgerRecord, ledgerRemoval } from './counters.js';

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

/**
 * Flags a run whose reflection found an issue, and queues it for review until it has an outcome. A retry that finds no
 * issue takes the earlier flag away.
 */
export function flagWrites(run: Memory, mayBeRetry: boolean): Write[] {
  const { tenantId, category, reflection, outcome } = run;
  const key = digest('flag', memoryKey(run, run.id));
  if (!reflection?.issues.length) return mayBeRetry ? [ledgerRemoval(key, 'flag')] : [];
  const lists = reflection.needsReview && !outcome ? [flagsTag, queueTag] : [flagsTag];
  const tags = lists.flatMap((tagOf) => [tagOf(tenantId), tagOf(tenantId, category)]);
  const ledger = ledgerOf(run);
  const head = { key, type: 'flag', at: Date.parse(run.at), owners: ownersOf(run) };
  const record = ledgerRecord(ledger, { ...head, tags: [...tags, ...issueTags(ledger, run)] }, referenceTo(run));
  return [{ op: 'put', record }];
}

export function issueTags(ledger: string, { policyVersion, reflection }: Partial<Memory>): string[] {
  return reflection?.issues.map(({ code }) => counterTag(ledger, ['issue', policyVersion, code])) ?? [];
}
