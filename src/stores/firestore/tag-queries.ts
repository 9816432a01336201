import type { AggregateField, AggregateQuery, Query } from 'firebase-admin/firestore';
import type { Count, ListQuery, TagRange } from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { recordOf } from './document.js';
import type { Layout } from './layout.js';

/** Both ends are always there, so that every range uses the same index. */
function within(layout: Layout, { tag, since, until }: TagRange): Query {
  return layout.records
    .where('tags', 'array-contains', tag)
    .where('at', '>=', since ?? Number.NEGATIVE_INFINITY)
    .where('at', '<=', until ?? Number.POSITIVE_INFINITY);
}

export async function listRecords(layout: Layout, query: ListQuery): Promise<StoredRecord[]> {
  if (query.limit === 0) return [];
  const direction = query.order === 'newest' ? 'desc' : 'asc';
  const ordered = within(layout, query).orderBy('at', direction).orderBy('revision', direction);
  const page = query.after ? ordered.startAfter(query.after.at, query.after.revision) : ordered;
  const { docs } = await page.limit(Math.min(query.limit, 2 ** 31 - 1)).get();
  return docs.flatMap((doc) => recordOf(doc) ?? []);
}

/** Beside a sum, a count takes in only the documents that have the summed field. */
export function measuresOf(
  layout: Layout,
  range: TagRange,
): AggregateQuery<Record<'measured' | 'sum', AggregateField<number>>> {
  const fields = layout.sdk.AggregateField;
  return within(layout, range).aggregate({ measured: fields.count(), sum: fields.sum('measure') });
}

export async function countRecords(layout: Layout, range: TagRange): Promise<Count> {
  const all = await within(layout, range).count().get();
  const records = all.data().count;
  if (records === 0) return { records, measured: 0, sum: 0 };
  const measures = measuresOf(layout, range);
  const { measured, sum } = (await layout.asOf(all.readTime, (view) => view.get(measures))).data();
  return { records, measured, sum };
}
