import type { Store, Write } from '../../core/ports/store.js';
import { isLive, type StoredRecord, UNKNOWN_OWNER } from '../../core/records/record.js';
import { erased } from '../../core/records/tombstone.js';
import { withUpgradedEntries } from '../../memory/learning/upgrade.js';

/** The batch, with each record of an unknown owner now bound to the people and holds of the run that it is about. */
export async function adopted(primary: Store, writes: readonly Write[]): Promise<Write[]> {
  const adopt = async (record: StoredRecord, on: string): Promise<StoredRecord> => {
    const [memory] = await primary.get([on]);
    if (!memory) return record;
    if (!isLive(memory)) return erased(record, { owner: UNKNOWN_OWNER, revision: record.revision, at: record.at });
    const { tags = [] } = (memory.audit && (await primary.get([memory.audit]))[0]) || {};
    return { ...record, adopted: { owners: memory.owners, tags } };
  };
  return Promise.all(
    (await withUpgradedEntries(primary, writes)).map(async (write) => {
      if (write.op !== 'put' || !write.record.owners.includes(UNKNOWN_OWNER)) return write;
      return write.began && 'on' in write.began
        ? { ...write, record: await adopt(write.record, write.began.on) }
        : write;
    }),
  );
}
