import type { ScanQuery } from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { recordOf } from './document.js';
import type { Layout } from './layout.js';

/** Traces share the records' collection, so a page is filled up past them. */
export async function scanRecords({ records, sdk }: Layout, { after, limit }: ScanQuery): Promise<StoredRecord[]> {
  const byKey = records.orderBy(sdk.FieldPath.documentId()).limit(limit);
  const page: StoredRecord[] = [];
  let last = after;
  while (page.length < limit) {
    const { docs } = await (last ? byKey.startAfter(last) : byKey).get();
    for (const snapshot of docs) {
      const record = recordOf(snapshot);
      if (record?.key === snapshot.id) page.push(record);
    }
    if (docs.length < limit) break;
    last = docs.at(-1)?.id;
  }
  return page.slice(0, limit);
}
