import type { Query } from 'firebase-admin/firestore';
import shipped from '../../../firestore.indexes.json' with { type: 'json' };
import { firestoreError } from './failure.js';
import type { Layout } from './layout.js';

type IndexField = { fieldPath: string; order?: string; arrayConfig?: string };

export interface FailedQuery {
  shape: string;
  reason: string;
  /** True where the store works without this index, more slowly. */
  optional: boolean;
}

/** Runs one query for each index that the package ships. Firestore asks for an index even where nothing matches. */
export async function tryIndexes({ root, records }: Layout, dimensions?: number): Promise<FailedQuery[]> {
  const attempt = (shape: string, query: { get(): Promise<unknown> }, optional = false): Promise<FailedQuery[]> =>
    query.get().then(
      () => [],
      (error: unknown) => [{ shape, reason: firestoreError(error, 'read').message, optional }],
    );
  const singles = shipped.fieldOverrides.flatMap(({ collectionGroup, fieldPath, indexes }) =>
    indexes.map(({ order }) => ({ collectionGroup, fields: [{ fieldPath, order }] })),
  );
  const tried = [...shipped.indexes, ...singles].flatMap(({ collectionGroup, fields }) => {
    const names = fields.map(({ fieldPath }) => fieldPath);
    if (names.includes('embedding')) return [];
    const query = (fields as IndexField[]).reduce(using, root.collection(collectionGroup));
    return attempt(`${collectionGroup} by ${names.join('+')}`, query.select().limit(1));
  });
  if (dimensions !== undefined) {
    const queryVector = Array.from({ length: dimensions }, () => 1);
    const search = { vectorField: 'embedding', queryVector, limit: 1, distanceMeasure: 'DOT_PRODUCT' } as const;
    tried.push(attempt('vector search', records.where('space', '==', '').findNearest(search), true));
  }
  return (await Promise.all(tried)).flat();
}

function using(query: Query, { fieldPath, order, arrayConfig }: IndexField): Query {
  if (arrayConfig) return query.where(fieldPath, 'array-contains', '');
  return query.orderBy(fieldPath, order === 'DESCENDING' ? 'desc' : 'asc');
}
