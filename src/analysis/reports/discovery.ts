import type { Store, TagRange } from '../../core/ports/store.js';
import { pagesOf } from '../../core/records/pages.js';
import { isLive, type StoredRecord } from '../../core/records/record.js';

/** A stretch with no more records than this is read, and a longer one is halved. */
const READ_WHOLE = 20;

/** Records that are counted under one tag, and each also under the tag of a name that a store knows only as a digest. */
export interface Named extends TagRange {
  tagOf(name: string): string;
  /** The tag of the records that spell the names out, at the same times. */
  spelledUnder: string;
  namesIn(record: StoredRecord & { body: string }): string[];
}

/**
 * Every name, with its count, however rare. While the known names' counts fall short of the whole, time is halved toward
 * a record that they lack. `most` bounds the work.
 */
export async function discover(
  store: Store,
  named: Named,
  hints: Iterable<string>,
  most: number,
): Promise<Map<string, number>> {
  const names = new Set(hints);
  const counted = async (range: Omit<TagRange, 'tag'>): Promise<{ all: number; lacking: number; each: number[] }> => {
    const tags = [named.tag, ...[...names].map(named.tagOf)];
    const [all = 0, ...each] = await Promise.all(
      tags.map(async (tag) => (await store.count({ ...range, tag })).records),
    );
    return { all, each, lacking: each.reduce((rest, count) => rest - count, all) };
  };
  const period = { since: named.since, until: named.until };
  const edge = async (order: 'oldest' | 'newest'): Promise<number> =>
    (await store.list({ ...period, tag: named.tag, limit: 1, order }))[0]?.at ?? 0;
  for (let before = -1; ; ) {
    let { all, lacking, each } = await counted(period);
    // A write between two counts can look like a name that no search finds.
    if (lacking <= 0 || names.size >= most || names.size === before)
      return new Map([...names].map((name, i) => [name, each[i] ?? 0] as const).filter(([, count]) => count > 0));
    before = names.size;
    let [since, until] = await Promise.all([edge('oldest'), edge('newest')]);
    while (since < until && all > READ_WHOLE && lacking < all) {
      const middle = Math.floor((since + until) / 2);
      const later = await counted({ since: middle + 1, until });
      if (later.lacking > 0) [since, all, lacking] = [middle + 1, later.all, later.lacking];
      else [until, all] = [middle, all - later.all];
    }
    const stretch = { tag: named.spelledUnder, since, until, limit: READ_WHOLE, order: 'newest' } as const;
    for await (const page of pagesOf(store, stretch)) {
      for (const name of page.filter(isLive).flatMap(named.namesIn)) names.add(name);
      if (names.size > before) break;
    }
  }
}
