import type { ListQuery, Store } from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';

/** Where a page lies: `after` the last row of the one before, or `before` the first of the next. */
export type Cursor = { after?: ListQuery['after']; before?: ListQuery['after'] };

export interface Paged<T> {
  items: T[];
  /** Each is present only where there is such a page. */
  next?: string;
  previous?: string;
}

/** One page of a list, which can be walked in both directions. */
export async function readPage(
  store: Store,
  query: ListQuery,
  { after, before }: Cursor,
): Promise<Paged<StoredRecord>> {
  const { limit } = query;
  const nameOf = (record?: Cursor['after']): string | undefined => record && `${record.at}_${record.revision}`;
  if (before) {
    const order = query.order === 'newest' ? 'oldest' : 'newest';
    const earlier = await store.list({ ...query, order, after: before, limit: limit + 1 });
    if (earlier.length <= limit) return readPage(store, query, {});
    const items = earlier.slice(0, limit).reverse();
    return { items, previous: nameOf(items[0]), next: nameOf(items.at(-1)) };
  }
  const found = await store.list({ ...query, after, limit: limit + 1 });
  return {
    items: found.slice(0, limit),
    previous: after && nameOf(found[0] ?? after),
    next: found.length > limit ? nameOf(found[limit - 1]) : undefined,
  };
}
