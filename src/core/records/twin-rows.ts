import type { Store } from '../ports/store.js';
import { digest } from './digest.js';
import { pagesOf } from './pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from './record.js';
import { tryApply } from './try-apply.js';

/** The type of the record with a fit's near twins: the only part of a fit that is about single cases. */
export const TWIN_ROWS = 'twins';

/** One case, under the start of its memory's key. */
export type TwinRow = [key: string, row: string];

type Editor = Pick<Store, 'apply' | 'get' | 'list'>;

/** Enough to tell a fit's rows apart, and short enough for all of them to go in one document. */
export function shortKey(key: string): string {
  return key.slice(0, 12);
}

/** Lists a tenant's records of twins. `derived` is its `derivedTag`. */
export function twinsTag(derived: string): string {
  return digest(TWIN_ROWS, derived);
}

/** Takes the rows of these memories out of all the tenant's fits, and says whether there were any. */
export async function eraseTwins(store: Editor, derived: string, memories: readonly string[]): Promise<boolean> {
  if (memories.length === 0) return false;
  let found = false;
  const gone = new Set(memories.map(shortKey));
  for await (const page of pagesOf(store, { tag: twinsTag(derived), limit: 5, order: 'newest' }))
    for (const record of page) found = (await eraseRows(store, record, gone)) || found;
  return found;
}

async function eraseRows(store: Editor, record: StoredRecord | undefined, gone: Set<string>): Promise<boolean> {
  if (!isLive(record)) return false;
  const rows = bodyOf<TwinRow[]>(record);
  const kept = rows.filter(([key]) => !gone.has(key));
  if (kept.length === rows.length) return false;
  const { revision, ...head } = record;
  const stored = await tryApply(store, [{ op: 'put', record: newRecord(head, kept, revision), ifRevision: revision }]);
  if (!stored) await eraseRows(store, (await store.get([record.key]))[0], gone);
  return true;
}
