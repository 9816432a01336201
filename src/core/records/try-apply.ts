import { hasCode } from '../errors.js';
import type { Durability, Store, Write } from '../ports/store.js';

/** Applies conditional writes. Nothing where another writer came first. */
export async function tryApply(store: Pick<Store, 'apply'>, writes: readonly Write[]): Promise<Durability | undefined> {
  try {
    return await store.apply(writes);
  } catch (error) {
    if (hasCode(error, 'conflict')) return undefined;
    throw error;
  }
}
