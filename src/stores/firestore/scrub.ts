import type { DocumentData, Query, QueryDocumentSnapshot } from 'firebase-admin/firestore';
import { committed, ifUnchanged, retryOnConflict } from './conditional-commit.js';
import { headFromDocument, ROW_FIELDS } from './document.js';
import type { Layout } from './layout.js';
import { readShelves, reshelve } from './shelves.js';

const PAGE = 200;

/** Clears what was derived from erased records, whichever erasure removed them. */
export async function scrub(layout: Layout): Promise<void> {
  const { pages, sums, records, sdk } = layout;
  await Promise.all([
    // Empty pages and sums, whose ids and groups would still reveal something of an erased person.
    sweep(pages.where('size', '==', 0).select()),
    sweep(sums.where('rows', '==', 0).select()),
    sweep(records.orderBy('scrub').select('shelves'), async (docs) => {
      // Format 1 put a shelf's number after the partition.
      const partitions = docs.flatMap((doc): string[] => doc.get('shelves')).map((name) => name.replace(/\/\d+$/, ''));
      const erased = new Set(docs.map(({ id }) => id));
      for (const partition of new Set(partitions)) await retryOnConflict(() => scrubShelves(layout, partition, erased));
      return { scrub: sdk.FieldValue.delete() };
    }),
  ]);
}

/** Removes every document that a query finds, or gives it the fields that `handle` returns. */
async function sweep(query: Query, handle?: (docs: QueryDocumentSnapshot[]) => Promise<DocumentData>): Promise<void> {
  const found = await retryOnConflict(async () => {
    const { docs } = await query.limit(PAGE).get();
    if (docs.length === 0) return 0;
    const [batch, fields] = [query.firestore.batch(), await handle?.(docs)];
    for (const doc of docs) ifUnchanged(batch, doc, fields);
    return (await committed(batch)) && docs.length;
  });
  if (found === PAGE) await sweep(query, handle);
}

async function scrubShelves(layout: Layout, partition: string, erased: Set<string>): Promise<boolean> {
  const head = await layout.partitions.doc(partition).get();
  const blocks = await readShelves(layout, head);
  if (!blocks.some((block) => block.at.some((_, row) => erased.has(block.keyAt(row))))) return true;
  // A key may have been written again since its erasure, and its last row on the shelves is then the new record's.
  const records = await layout.read(layout.records, [...erased], [...ROW_FIELDS, 'unsealed']);
  const stays = (key: string): boolean => {
    const data = records.get(key)?.data();
    return !erased.has(key) || (data !== undefined && !data.unsealed && headFromDocument(data).partition === partition);
  };
  return reshelve(layout, head, blocks, stays);
}
