import type { Erasure, ErasureResult, ListQuery, Store } from '../../core/ports/store.js';
import { countErased, recordsOf } from '../../core/records/erasure.js';
import type { StoredRecord } from '../../core/records/record.js';
import type { Cache } from './cache.js';
import type { Outbox } from './outbox.js';

/** Erases a person from all that this machine holds, and counts what that does. */
export async function eraseLocally(
  erasure: Erasure,
  cache: Cache,
  outbox: Outbox,
  local: Store,
): Promise<ErasureResult> {
  const result = { erased: 0, held: 0, pending: 0 };
  const seen = new Set<string>();
  const gone: string[] = [];
  const learn = async (source: Pick<Store, 'list'>): Promise<void> => {
    for await (const page of recordsOf(source, erasure.owner)) {
      const fresh = page.filter(({ key }) => seen.size < seen.add(key).size);
      countErased(result, fresh, erasure);
      gone.push(...fresh.filter(({ owners }) => owners.includes(erasure.owner)).map(({ key }) => key));
    }
  };
  await learn({ list: async (query: ListQuery): Promise<StoredRecord[]> => cache.map.list(query) });
  cache.erase(erasure);
  await learn(local);
  await outbox.erase(erasure, gone);
  // Last, because it also clears the file's log of what the steps above replaced.
  await local.erase(erasure);
  return result;
}
