import { LRUCache } from 'lru-cache';
import type { Store, Write } from '../ports/store.js';
import { digest } from './digest.js';
import { newRecord } from './record.js';

/** Lists a record with the name of each tenant but "default", since every other index has only digests. */
export const TENANTS = digest('tenants');

const written = new WeakMap<Store, LRUCache<string, true>>();

/** Hands `write` what its batch needs to put the tenants on the list. A process does that once for each. */
export async function listingTenants<T>(
  store: Store,
  tenantIds: readonly string[],
  write: (names: Write[]) => Promise<T>,
): Promise<T> {
  const known = written.get(store) ?? new LRUCache<string, true>({ max: 10_000 });
  written.set(store, known);
  const fresh = [...new Set(tenantIds)].filter((tenantId) => tenantId !== 'default' && !known.has(tenantId));
  // Before the write, so that a burst does not contend for one record.
  for (const tenantId of fresh) known.set(tenantId, true);
  try {
    return await write(fresh.map(tenantWrite));
  } catch (error) {
    for (const tenantId of fresh) known.delete(tenantId);
    throw error;
  }
}

function tenantWrite(tenantId: string): Write {
  const head = { key: digest('tenant', tenantId), type: 'tenant', at: 0, tags: [TENANTS] };
  return { op: 'put', record: newRecord(head, { tenantId }) };
}
