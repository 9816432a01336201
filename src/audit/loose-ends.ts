import type { Store } from '../core/ports/store.js';
import { digest } from '../core/records/digest.js';
import { listAll, strictReader } from '../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';

/** A record may be stored this long after its time, so each search overlaps the last by that much. */
export const LATENESS_MS = 3000;
export const MOST_READ = 2000;

export function trailTag(tenantId: string): string {
  return digest('trail', tenantId);
}

/** Lists the closings that looked at every writer's records. */
export function closingsTag(trail: string): string {
  return digest('closings', trail);
}

/** The trail's loose ends: the records that none of the others links to. */
export function endsAmong(records: readonly StoredRecord[]): StoredRecord[] {
  const named = new Set(records.flatMap(({ seal }) => seal?.after.map(([key]) => key) ?? []));
  return records.filter(({ key, seal }) => seal && !named.has(key));
}

/** The time up to which someone has looked at every writer's records. */
export async function searchedUpTo(store: Store, trail: string): Promise<number> {
  const [closing] = await strictReader(store).list({ tag: closingsTag(trail), limit: 1, order: 'newest' });
  return isLive(closing) ? bodyOf<{ upTo: number }>(closing).upTo : Number.MIN_SAFE_INTEGER;
}

/**
 * The trail since its last full search, newest first. `own` has the times of what this writer has added since
 * `lookedTo`. Where nobody else has written, nothing is read.
 */
export async function recordsSinceLastSearch(
  store: Store,
  trail: string,
  lookedTo: number | undefined,
  own: readonly number[],
): Promise<StoredRecord[]> {
  const upTo = await searchedUpTo(store, trail);
  // Another writer's fast clock must not make the search skip this writer's latest records.
  const from = Math.min(Math.max(upTo, lookedTo ?? upTo), own.at(-1) ?? Number.MAX_SAFE_INTEGER);
  const range = { tag: trail, since: Math.max(from - LATENESS_MS, Number.MIN_SAFE_INTEGER) };
  if ((await store.count(range)).records === own.filter((at) => at >= range.since).length) return [];
  return listAll(strictReader(store), { ...range, limit: 200, order: 'newest', most: MOST_READ });
}
