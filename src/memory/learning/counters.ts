import type { Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { newRecord, type StoredRecord } from '../../core/records/record.js';

export interface LedgerScope {
  tenantId: string;
  category: string;
}

/** A thing that the ledger counts, such as `['decision', 'v2', 'approve']`. */
export type Counter = [
  kind: 'issue' | 'edit' | 'verdict' | 'confidence' | 'decision' | 'pattern' | 'shown',
  policyVersion: string | undefined,
  ...names: (string | number | boolean)[],
];

/** The tag of every entry in a category's ledger: its flags, verdicts and edits of lessons. */
export function ledgerTag({ tenantId, category }: LedgerScope): string {
  return digest('ledger', tenantId, category);
}

/** The tag of the entries that change a counter, or its number of wrong verdicts. */
export function counterTag(ledger: string, counter: Counter, only?: 'wrong'): string {
  return digest(ledger, JSON.stringify(counter), only);
}

/**
 * An entry adds one to each of its counters, and has a checksum as its measure, so that a single `count` of the ledger
 * shows whether anything has changed. A reversal takes one off, and has no measure.
 */
export function ledgerRecord(
  ledger: string,
  head: Pick<StoredRecord, 'key' | 'type' | 'at' | 'tags' | 'owners'>,
  body: object,
  isReversal = false,
): StoredRecord {
  const record = newRecord({ ...head, tags: [ledger, ...new Set(head.tags)] }, body);
  const checksum = digest(head.key, head.at, record.body, ...head.tags).slice(0, 7);
  return isReversal ? record : { ...record, measure: Number.parseInt(checksum, 16) };
}

/** Takes an entry out of every count, if it is there. */
export function ledgerRemoval(key: string, type: string): Write {
  return { op: 'put', record: { ...newRecord({ key, type, at: 0 }, null), body: null } };
}
