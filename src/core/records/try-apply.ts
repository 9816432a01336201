import { hasCode } from '../errors.js';
import type { Durability, Store, Write } from '../ports/store.js';

/** Applies conditional writes. Returns undefined on a conflict. */
export async function tryApply(store: Pick<Store, 'apply'>, writes: readonly Write[]): Promise<Durability | undefined> {
  try {
    return await store.apply(writes);
  } catch (error) {
    if (hasCode(error, 'conflict')) return undefined;
    throw error;
  }
}
