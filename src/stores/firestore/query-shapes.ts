import { digest } from '../../core/records/digest.js';
import { failureOf } from './failure.js';
import type { Layout } from './layout.js';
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
