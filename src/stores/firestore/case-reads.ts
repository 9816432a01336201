import type { Query, QueryDocumentSnapshot, QuerySnapshot, Timestamp } from 'firebase-admin/firestore';
import type { CaseFilter, CaseQuery, CaseRow } from '../../core/ports/cases.js';
import { byTime } from '../../core/records/pages.js';
import { keepFacts, matches, selectCases } from '../case-queries.js';
import { caseRow } from '../case-row.js';
import { datedKeys, filterKeys, labelKey, type PackedRow, type Place, sortKey } from './case-fields.js';
import { fillPages } from './case-pages.js';
import { recordOf } from './document.js';
import { inChunks, type Layout, MOST_DISJUNCTIONS } from './layout.js';

/** Pages are fetched in growing numbers between these. */
const FIRST_PAGES = 4;
const MOST_PAGES = 32;
const MOST_DOCUMENTS = 1000;
/** Rows that lack their facts have large records, so few are held at once. */
const RECORDS_AT_ONCE = 200;

/** Answers from pages where it can, at a read for a hundred rows or so, and otherwise at a read for each row. */
export async function readCases(layout: Layout, query: CaseQuery): Promise<CaseRow[]> {
  const { caseKeys, fact, subjects, order, limit } = query;
  const keys = filterKeys(query);
  if (limit === 0 || keys.length === 0 || query.partitions?.length === 0) return [];
  const isIndexed =
    caseKeys || keys.length > MOST_DISJUNCTIONS || (order === 'newest' && limit < Infinity && indexedLabels(query));
  if (isIndexed) return readDocuments(layout, query);
  if (fact || subjects) {
    const rows = await readPages(layout, keys, query);
    if (rows) return rows;
    if (order === 'newest') return readUnpaged(layout, query);
  }
  const { category, partitions = [category], undated } = query;
  const lists = datedKeys(partitions.length * 2 > MOST_DISJUNCTIONS ? [category] : partitions, undated);
  return (await readPages(layout, lists, query, false)) ?? [];
}

/** The records that have one of the keys, within the filter's times. Both ends are there, so one index serves. */
export function recordsWith(layout: Layout, keys: string[], { since, until }: Partial<CaseFilter>): Query {
  return layout.records
    .where('keys', 'array-contains-any', keys)
    .where('at', '>=', since ?? Number.NEGATIVE_INFINITY)
    .where('at', '<=', until ?? Number.POSITIVE_INFINITY);
}

export function newestFirst(records: Query, after?: Place): Query {
  const ordered = records.orderBy('at', 'desc').orderBy('revision', 'desc');
  return after ? ordered.startAfter(after.at, after.revision) : ordered;
}

/** The pages that reach into a range of sort keys, starting with the one that reaches furthest toward the start. */
export function pagesWithin(layout: Layout, lists: string[], order: CaseQuery['order'], low = '', high = '~'): Query {
  const pages = layout.pages.where('lists', 'array-contains-any', lists).where('last', '>=', low);
  const within = pages.where('first', '<=', high).select('rows', 'first', 'last');
  return order === 'newest'
    ? within.orderBy('last', 'desc').orderBy('first', 'desc')
    : within.orderBy('first').orderBy('last');
}

/**
 * A value's pages lack the rows that were stored while its fact was no link. With `verify`, a count of the records
 * shows that, and there is no answer.
 */
export async function readPages(
  layout: Layout,
  lists: string[],
  query: CaseQuery,
  verify = query.fact !== undefined,
): Promise<CaseRow[] | undefined> {
  const { order, limit, after, since = -Infinity, until = Infinity } = query;
  const isNewest = order === 'newest';
  const low = sortKey(after && !isNewest ? after : { at: since, revision: '' });
  const high = sortKey(after && isNewest ? after : { at: until, revision: '~' });
  const pages = pagesWithin(layout, lists, order, low, high);
  const isAhead = (row: Place, of?: Place): boolean => !of || (isNewest ? -1 : 1) * byTime(row, of) > 0;

  const inRange = new Map<string, Place>();
  const passing: CaseRow[] = [];
  let found: CaseRow[] | undefined;
  let [size, readTime, last]: [number, Timestamp?, QueryDocumentSnapshot?] = [FIRST_PAGES];
  // Once there are rows enough, only the pages that overlap them are left to read.
  for (; !found; size = Math.min(size * 2, passing.length < limit ? MOST_PAGES : 2 * FIRST_PAGES)) {
    const next: Query = (last ? pages.startAfter(last) : pages).limit(size);
    const fetched: QuerySnapshot = await (readTime ? layout.asOf(readTime, (view) => view.get(next)) : next.get());
    readTime ??= fetched.readTime;
    last = fetched.docs.at(-1);
    const fresh: PackedRow[] = [];
    for (const text of fetched.docs.flatMap((page) => Object.values<string>(page.get('rows')))) {
      const row: PackedRow = JSON.parse(text);
      const { key, at, revision } = row;
      if (inRange.has(key) || at < since || at > until || !isAhead(row, after)) continue;
      inRange.set(key, { at, revision });
      fresh.push(row);
    }
    for (const some of inChunks(fresh, RECORDS_AT_ONCE)) {
      for (const row of await completed(layout, some, query))
        if (matches(row, query)) passing.push(query.fact ? row : keepFacts(row, query.withFacts));
    }
    if (fetched.size < size) found = selectCases(passing, query);
    else if (passing.length >= limit) {
      // No page that is still unread reaches past the last one's bound.
      const rows = selectCases(passing, query);
      const edge = rows.slice(-1).map(sortKey).join();
      if (isNewest ? edge > last?.get('last') : edge < last?.get('first')) found = rows;
    }
  }
  if (!verify || !readTime) return found;

  const end = found.length === limit ? found.at(-1) : undefined;
  const expected = [...inRange.values()].filter((row) => !end || !isAhead(row, end)).length;
  const records = newestFirst(recordsWith(layout, lists, query));
  const [start, stop] = [after && [after.at, after.revision], end && [end.at, end.revision]];
  const begun = start ? (isNewest ? records.startAfter(...start) : records.endBefore(...start)) : records;
  const span = stop ? (isNewest ? begun.endAt(...stop) : begun.startAt(...stop)) : begun;
  const counted = await layout.asOf(readTime, (view) => view.get(span.limit(expected + 1).count()));
  return counted.data().count === expected ? found : undefined;
}

/** The index holds today's label, and nothing for a row that has none. */
function indexedLabels({ labels, knownBy }: CaseFilter): string[] | undefined {
  return knownBy === undefined && labels?.every((label) => label !== null) ? labels.map(labelKey) : undefined;
}

/** A link's history names its own fact in `withFacts`, and will be asked for again. Its rows are put in pages. */
async function readUnpaged(layout: Layout, query: CaseQuery): Promise<CaseRow[]> {
  const { fact, withFacts } = query;
  const docs: QueryDocumentSnapshot[] = [];
  const rows = await readDocuments(layout, query, docs);
  const [value, ...others] = filterKeys({ ...query, undated: false });
  if (value && others.length === 0 && fact && Array.isArray(withFacts) && withFacts.includes(fact.name))
    await Promise.allSettled([fillPages(layout, value, docs.slice(0, MOST_DOCUMENTS))]);
  return rows;
}

/** Each document that it reads is added to `seen`. */
async function readDocuments(layout: Layout, query: CaseQuery, seen?: QueryDocumentSnapshot[]): Promise<CaseRow[]> {
  // The index runs newest first only.
  const { after, limit } = query.order === 'newest' ? query : { after: undefined, limit: Infinity };
  const size = Math.min(limit, MOST_DOCUMENTS);
  const readAll = async (records: Query): Promise<CaseRow[]> => {
    const rows: CaseRow[] = [];
    for (let from = after; rows.length < limit; ) {
      const { docs } = await newestFirst(records, from).select('row', 'pages').limit(size).get();
      seen?.push(...docs);
      const packed = docs.map((doc): PackedRow => JSON.parse(doc.get('row')));
      rows.push(...(await completed(layout, packed, query)).filter((row) => matches(row, query)));
      if (docs.length < size) break;
      from = packed.at(-1);
    }
    return rows;
  };
  const queries = inChunks(filterKeys(query)).flatMap((keys) => {
    const records = recordsWith(layout, keys, query);
    const labels = indexedLabels(query);
    // Firestore multiplies the numbers of keys and labels.
    const chunks = labels && inChunks(labels, Math.floor(MOST_DISJUNCTIONS / keys.length));
    return chunks?.map((chunk) => records.where('label', 'in', chunk)) ?? [records];
  });
  const rows = (await Promise.all(queries.map(readAll))).flat();
  return selectCases([...new Map(rows.map((row) => [row.key, row])).values()], query);
}

/** Derives from its record each row that was stored without something that the query needs. */
async function completed(layout: Layout, rows: readonly PackedRow[], query: CaseQuery): Promise<CaseRow[]> {
  const needsRecord = ({ lacks }: PackedRow): boolean =>
    lacks === 'all' || (lacks === 'facts' && Boolean(query.fact || query.withFacts));
  const records = await layout.readRecords(rows.filter(needsRecord).map(({ key }) => key));
  return rows.flatMap((packed) => {
    const { lacks, ...row } = packed;
    return needsRecord(packed) ? (caseRow(recordOf(records.get(row.key))) ?? []) : (row as CaseRow);
  });
}
