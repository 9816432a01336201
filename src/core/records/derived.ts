import type { Store, Write } from '../ports/store.js';
import { digest } from './digest.js';
import { pagesOf } from './pages.js';
import { newRecord } from './record.js';
import { TWIN_ROWS } from './twin-rows.js';

/** The type of a risk model that 0.2.0 stored. It holds single cases, so it is dropped at any erasure. */
const FIT = 'fit';
/** The type of a category's stored lessons and calibration, which are also dropped at any erasure. */
export const SUMMARY = 'summary';
/** The types that no person's export has, because they hold parts of many people. */
export const DERIVED = [FIT, SUMMARY, TWIN_ROWS];

/** Lists a tenant's derived records. It is also the key of a record whose revision changes whenever they are dropped. */
export function derivedTag(tenantId: string): string {
  return digest('derived', tenantId);
}

/** The new revision comes first, so that whoever is still deriving a record finds it after their write. */
export async function dropDerived(store: Pick<Store, 'apply' | 'list'>, tag: string): Promise<void> {
  await store.apply([
    { op: 'drop', key: tag },
    { op: 'put', record: newRecord({ key: tag, type: 'epoch', at: 0 }, {}) },
  ]);
  for await (const page of pagesOf(store, { tag, limit: 20, order: 'oldest' }))
    await store.apply(page.map(({ key }): Write => ({ op: 'drop', key })));
}
