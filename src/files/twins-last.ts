import type { Store } from '../core/ports/store.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';
import { shortKey, TWIN_ROWS, type TwinRow } from '../core/records/twin-rows.js';

export function twinRowsIn(record: StoredRecord): TwinRow[] {
  return record.type === TWIN_ROWS && isLive(record) ? bodyOf<TwinRow[]>(record) : [];
}

/**
 * An archive's records for a restore, with the fits' twins last: by then the store shows which of their cases are
 * still there, whichever side has erased the others. `wanted` has the `shortKey` of each of those cases.
 */
export async function* twinsLast(
  store: Pick<Store, 'get'>,
  groups: () => AsyncIterable<StoredRecord[]>,
  wanted: ReadonlySet<string>,
): AsyncGenerator<StoredRecord[]> {
  const hasRows = (record: StoredRecord): boolean => twinRowsIn(record).length > 0;
  const cases: string[][] = [];
  for await (const group of groups()) {
    cases.push(group.filter(({ type, key }) => type === 'memory' && wanted.has(shortKey(key))).map(({ key }) => key));
    yield group.filter((record) => !hasRows(record));
  }
  if (wanted.size === 0) return;

  const live = new Set<string>();
  for (const keys of cases) for (const { key } of (await store.get(keys)).filter(isLive)) live.add(shortKey(key));
  const withLiveRows = (record: StoredRecord): StoredRecord => ({
    ...record,
    body: JSON.stringify(twinRowsIn(record).filter(([key]) => live.has(key))),
  });
  for await (const group of groups()) yield group.filter(hasRows).map(withLiveRows);
}
