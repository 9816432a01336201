import { digest } from '../../core/records/digest.js';
import { nextCell, sumOfDays } from './case-counts.js';
import { newestFirst, pagesWithin, recordsWith } from './case-reads.js';
import { emptyDocuments } from './empty-documents.js';
import { failureOf } from './failure.js';
import { pageChecksum } from './label-pages.js';
import type { Layout } from './layout.js';
import { unmigrated } from './migration.js';
import { countRecords, listRecords, measuresOf } from './tag-queries.js';

export interface FailedQuery {
  shape: string;
  reason: string;
  /** The store works without its index, more slowly. */
  optional: boolean;
}

const VECTOR_SEARCH = 'vector search';

/** Runs one query for each index that the store uses. Firestore asks for an index even where nothing matches. */
export async function tryQueries(layout: Layout, dimensions?: number): Promise<FailedQuery[]> {
  const tag = digest('probe');
  const tail = layout.tail(tag).limit(1);
  const keyed = recordsWith(layout, [tag], {});
  const shapes: Record<string, () => Promise<unknown>> = {
    'oldest first': () => listRecords(layout, { tag, limit: 1, order: 'oldest' }),
    'newest first': () => listRecords(layout, { tag, limit: 1, order: 'newest' }),
    count: () => countRecords(layout, { tag }),
    sum: () => measuresOf(layout, { tag }).get(),
    'oldest unsealed': () => tail.orderBy('written').get(),
    'newest unsealed': () => tail.orderBy('written', 'desc').get(),
    'sum of unsealed': () =>
      layout
        .tail(tag)
        .aggregate({ sum: layout.sdk.AggregateField.sum('nonce') })
        .get(),
    scrub: () => layout.records.orderBy('scrub').limit(1).get(),
    terms: () => layout.records.where('terms', 'array-contains', 0).orderBy('at', 'desc').limit(1).get(),
    'cases by key': () => newestFirst(keyed).limit(1).get(),
    'cases by label': () =>
      newestFirst(keyed.where('label', '==', tag))
        .limit(1)
        .get(),
    'count of cases': () => keyed.where('cell', '==', tag).count().get(),
    'oldest pages': () => pagesWithin(layout, [tag], 'oldest').get(),
    'newest pages': () => pagesWithin(layout, [tag], 'newest').get(),
    'sum of pages': () => pageChecksum(layout, tag).get(),
    cells: () => nextCell(layout, tag, '', '~').get(),
    'daily sums': () => sumOfDays(layout, [tag], 0, 1).get(),
    'empty documents': () => Promise.all(emptyDocuments(layout).map((empty) => empty.limit(1).get())),
    migration: () => unmigrated(layout).select().limit(1).get(),
  };
  if (dimensions !== undefined) {
    const queryVector = Array.from({ length: dimensions }, () => 1);
    shapes[VECTOR_SEARCH] = (): Promise<unknown> =>
      layout.records
        .where('space', '==', tag)
        .findNearest({ vectorField: 'embedding', queryVector, limit: 1, distanceMeasure: 'DOT_PRODUCT' })
        .get();
  }
  const tried = Object.entries(shapes).map(([shape, run]) =>
    run().then(
      () => [],
      (error: unknown) => [{ shape, reason: failureOf(error, 'read').message, optional: shape === VECTOR_SEARCH }],
    ),
  );
  return (await Promise.all(tried)).flat();
}
