import type { Query } from 'firebase-admin/firestore';
import type { Count, ListQuery, ScanQuery, TagRange } from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import type { IndexRow } from '../../memory/search/index/block.js';
import { EVERY_ROW, type Lookup, partitionTerms, selectRows, wantedTerms } from '../working-set.js';
import { headFromDocument, ROW_FIELDS, recordFromDocument } from './document.js';
import type { Layout } from './layout.js';

/** How many records a lookup reads in search of those that meet its other conditions. */
const MOST_READS = 2000;

/** Both ends are always there, so that every range uses the same index. */
function between(records: Query, { since = -Infinity, until = Infinity }: Omit<TagRange, 'tag'>): Query {
  return records.where('at', '>=', since).where('at', '<=', until);
}

function tagged({ records }: Layout, range: TagRange): Query {
  return between(records.where('tags', 'array-contains', range.tag), range);
}

export async function getRecords(layout: Layout, keys: readonly string[]): Promise<(StoredRecord | undefined)[]> {
  const snapshots = await layout.read(layout.records, keys);
  return keys.map((key) => recordFromDocument(snapshots.get(key)));
}

export async function listRecords(layout: Layout, query: ListQuery): Promise<StoredRecord[]> {
  if (query.limit === 0) return [];
  const direction = query.order === 'newest' ? 'desc' : 'asc';
  const ordered = tagged(layout, query).orderBy('at', direction).orderBy('revision', direction);
  const page = query.after ? ordered.startAfter(query.after.at, query.after.revision) : ordered;
  const { docs } = await page.limit(Math.min(query.limit, 2 ** 31 - 1)).get();
  return docs.flatMap((doc) => recordFromDocument(doc) ?? []);
}

export async function countRecords(layout: Layout, range: TagRange): Promise<Count> {
  const all = await tagged(layout, range).count().get();
  const records = all.data().count;
  if (records === 0) return { records, measured: 0, sum: 0 };
  // Beside a sum, a count takes in only the documents that have the summed field.
  const fields = layout.sdk.AggregateField;
  const measures = tagged(layout, range).aggregate({ measured: fields.count(), sum: fields.sum('measure') });
  return { records, ...(await layout.asOf(all.readTime, (view) => view.get(measures))).data() };
}

/** Traces share the records' collection, so a page is filled up past them. */
export async function scanRecords(layout: Layout, { after, limit }: ScanQuery): Promise<StoredRecord[]> {
  const byKey = layout.records.orderBy(layout.sdk.FieldPath.documentId());
  const page: StoredRecord[] = [];
  for await (const { docs } of layout.portions(after ? byKey.startAfter(after) : byKey, limit, () => limit)) {
    for (const doc of docs) {
      const record = recordFromDocument(doc);
      if (record?.key === doc.id) page.push(record);
    }
    if (page.length >= limit) break;
  }
  return page.slice(0, limit);
}

/** Firestore takes one list of terms in a query, so the other lists are checked here. */
export async function lookUp(layout: Layout, partition: string, lookup: Lookup): Promise<IndexRow[]> {
  const [terms = partitionTerms(partition, [EVERY_ROW])] = wantedTerms(partition, lookup);
  const query = between(layout.records.where('terms', 'array-contains-any', terms), lookup).orderBy('at', 'desc');
  const found: IndexRow[] = [];
  let read = 0;
  for await (const { docs } of layout.portions(query.select(...ROW_FIELDS), lookup.limit)) {
    const rows = docs.map((doc) => headFromDocument(doc.data())).filter((row) => row.partition === partition);
    found.push(...selectRows(rows, lookup));
    read += docs.length;
    if (found.length >= lookup.limit || read >= MOST_READS) break;
  }
  return found;
}
