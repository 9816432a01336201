import type { StoredRecord } from '../../core/records/record.js';
import { nameWrites } from '../../core/records/tenants.js';
import { type Change, computeChanges, keyOf } from '../../core/records/writes.js';
import { isOldEntry, memoryKeyOf, upgradedEntry } from '../../memory/learning/upgrade.js';

interface LedgerUpgrade {
  /** The stored records that `changes` needs. */
  keys: string[];
  changes(stored: Map<string, StoredRecord>): Change[];
}

/** For a batch of format 1: rewrites its ledger entries, and lists its tenants and categories. */
export function ledgerUpgrade(records: readonly StoredRecord[]): LedgerUpgrade {
  const [entries, names] = [records.filter(isOldEntry), nameWrites(records)];
  return {
    keys: [...entries.map(memoryKeyOf), ...names.map(keyOf)],
    changes: (stored: Map<string, StoredRecord>) => [
      ...entries.map((old) => ({ key: old.key, before: old, after: upgradedEntry(old, stored.get(memoryKeyOf(old))) })),
      ...computeChanges(names, (key) => stored.get(key)),
    ],
  };
}
