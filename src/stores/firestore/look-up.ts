import type { IndexRow } from '../../memory/search/index/block.js';
import { EVERY_ROW, type Lookup, partitionTerms, selectRows, wantedTerms } from '../working-set.js';
import { ROW_FIELDS, rowOf } from './document.js';
import type { Layout } from './layout.js';

/** How many records a lookup reads in search of those that meet its other conditions. */
const MOST_READS = 2000;

/** Firestore takes one list of terms in a query, so the other lists are checked here. */
export async function lookUp(layout: Layout, partition: string, lookup: Lookup): Promise<IndexRow[]> {
  const { since = -Infinity, until = Infinity, limit } = lookup;
  const [terms = partitionTerms(partition, [EVERY_ROW])] = wantedTerms(partition, lookup);
  let query = layout.records
    .where('terms', 'array-contains-any', terms)
    .where('at', '>=', since)
    .where('at', '<=', until)
    .orderBy('at', 'desc')
    .select(...ROW_FIELDS);
  const found: IndexRow[] = [];
  for (
    let [read, page] = [0, limit];
    found.length < limit && read < MOST_READS;
    [read, page] = [read + page, 2 * page]
  ) {
    const { docs } = await query.limit(page).get();
    const rows = docs.map((doc) => rowOf(doc.data())).filter((row) => row.partition === partition);
    found.push(...selectRows(rows, lookup));
    if (docs.length < page) break;
    query = query.startAfter(docs.at(-1));
  }
  return found;
}
