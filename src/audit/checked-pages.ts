import type { Store } from '../core/ports/store.js';
import { byTime, pagesOf } from '../core/records/pages.js';
import type { StoredRecord } from '../core/records/record.js';
import type { Problems } from './problems.js';

const PAGE = 200;

/** Whether the listing has the record at the place that its own time gives it. */
export async function isListed(
  store: Pick<Store, 'list'>,
  tag: string,
  { key, at, revision }: StoredRecord,
): Promise<boolean> {
  const after = { at, revision: revision.slice(0, -1) };
  return (await store.list({ tag, after, until: at, limit: 4, order: 'oldest' })).some((record) => record.key === key);
}

/**
 * The records under a tag, from a listing that may have been tampered with. Each page starts after the last record of
 * the one before, so a misplaced record there could skip others, or make the pages go round for ever.
 */
export async function* checkedPages(
  store: Pick<Store, 'get' | 'list'>,
  tag: string,
  problems: Problems,
): AsyncGenerator<StoredRecord[]> {
  let previous: StoredRecord | undefined;
  for await (const page of pagesOf(store, { tag, limit: PAGE, order: 'oldest' })) {
    const start = previous;
    const suspects = new Set(page.slice(PAGE - 1));
    for (const record of page) {
      if (previous && byTime(previous, record) > 0) suspects.add(previous).add(record);
      previous = record;
    }
    for (const record of suspects) {
      if (await isListed(store, tag, record)) continue;
      // A record that was replaced or erased a moment ago has moved for a good reason.
      const [current] = await store.get([record.key]);
      if (current?.revision === record.revision) problems.add('hidden', record);
    }
    yield page;
    if (start && previous && byTime(previous, start) <= 0) return;
  }
}
