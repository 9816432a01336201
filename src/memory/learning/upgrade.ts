import type { Memory } from '../../core/domain/memory.js';
import type { Store, Write } from '../../core/ports/store.js';
import { inBatches } from '../../core/records/batches.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import { ledgerRecord } from './counters.js';
import { issueTags } from './flags.js';
import { type Edit, editRecord } from './lessons.js';
import { type LedgerVerdict, verdictRecord } from './verdicts.js';

/** In format 1, a ledger entry had hashed counters in a search entry, and its ledger was its partition. */
type OldEntry = StoredRecord & Required<Pick<StoredRecord, 'partition' | 'entry'>> & { body: string };

/** The top three bits of the old counter of all verdicts. Its lowest bit was set for the wrong ones. */
const VERDICT_KIND = 2;

export function isOldEntry(record: StoredRecord | undefined): record is OldEntry {
  return isLive(record) && record.entry !== undefined && ['flag', 'verdict', 'lesson'].includes(record.type);
}

/** The key of the memory that an entry is about. An edit of a lesson has none, and gives its own. */
export function memoryKeyOf(old: OldEntry): string {
  return bodyOf<Partial<LedgerVerdict>>(old).memory ?? old.key;
}

/** The same entry, under the same key and revision, with tags in the place of its hashes. */
export function upgradedEntry(old: OldEntry, about: StoredRecord | undefined): StoredRecord {
  const { partition: ledger, entry, ...kept } = old;
  const memory: Partial<Memory> = isLive(about) ? bodyOf(about) : {};
  const change = { judged: 0, wrong: 0 };
  for (const [i, feature] of entry.features.entries()) {
    if (feature >>> 29 !== VERDICT_KIND) continue;
    change.judged += entry.values[i] ?? 0;
    if (feature & 1) change.wrong += entry.values[i] ?? 0;
  }
  const { tags, measure } =
    old.type === 'verdict'
      ? verdictRecord(ledger, kept, bodyOf(old), memory, change)
      : old.type === 'flag'
        ? ledgerRecord(ledger, { ...kept, tags: [...old.tags, ...issueTags(ledger, memory)] }, bodyOf(old))
        : editRecord(ledger, bodyOf<Edit>(old), old.at);
  return { ...kept, tags, ...(measure !== undefined && { measure }) };
}

/** Upgrades a batch from an outbox of format 1. An entry's memory is in the same batch, or stored already. */
export async function withUpgradedEntries(store: Pick<Store, 'get'>, writes: readonly Write[]): Promise<Write[]> {
  const upgraded = writes.map(async (write): Promise<Write> => {
    if (write.op !== 'put' || !isOldEntry(write.record)) return write;
    const key = memoryKeyOf(write.record);
    const own = writes.flatMap((each) => (each.op === 'put' && each.record.key === key ? each.record : [])).at(-1);
    const memory = own ?? (await store.get([key]))[0];
    // In an archive the memory may come later, and the restore upgrades the entry once it has.
    return memory ? { ...write, record: upgradedEntry(write.record, memory) } : write;
  });
  return Promise.all(upgraded);
}

/** Rewrites the old entries among these stored records. One that has been erased or replaced meanwhile is left alone. */
export async function upgradeEntries(
  store: Pick<Store, 'get' | 'apply'>,
  records: readonly (StoredRecord | undefined)[],
): Promise<void> {
  const old = records.filter(isOldEntry);
  if (old.length === 0) return;
  const memories = await store.get(old.map(memoryKeyOf));
  const changes = old.map((entry, i): Write[] => [
    { op: 'drop', key: entry.key, ifRevision: entry.revision },
    { op: 'create', record: upgradedEntry(entry, memories[i]) },
  ]);
  for (const batch of inBatches(changes, (writes) => writes)) await store.apply(batch.flat());
}
