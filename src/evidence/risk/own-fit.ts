import { type CheckedScope, ownersOf } from '../../core/domain/scope.js';
import type { Write } from '../../core/ports/store.js';
import { derivedTag } from '../../core/records/derived.js';
import { erasureKey } from '../../core/records/markers.js';
import { pagesOf, whole } from '../../core/records/pages.js';
import { TWIN_ROWS } from '../../core/records/twin-rows.js';
import type { Runtime } from '../../core/runtime.js';

const PARTS = ['estimate', 'estimate_head', TWIN_ROWS];

/** Does the work of fitting. If that is a user's own fit and the user is erased meanwhile, what it stored goes too. */
export async function unlessErased<T>({ store }: Runtime, scope: CheckedScope, work: () => Promise<T>): Promise<T> {
  const [user] = ownersOf(scope);
  if (user === undefined) return work();
  // The user's marker changes as an erasure begins, and the epoch as it ends.
  const marks = async (): Promise<(string | undefined)[]> =>
    (await whole(store).get([erasureKey(user), derivedTag(scope.tenantId)])).map((record) => record?.revision);
  const before = await marks();
  try {
    return await work();
  } finally {
    const [marker, epoch] = await marks();
    const isOvertaken = marker !== undefined && (marker !== before[0] || epoch !== before[1]);
    for await (const page of isOvertaken ? pagesOf(store, { tag: user, limit: 100, order: 'oldest' }) : []) {
      const drops = page.filter(({ type }) => PARTS.includes(type)).map(({ key }): Write => ({ op: 'drop', key }));
      if (drops.length > 0) await store.apply(drops);
    }
  }
}
