import type { DocumentSnapshot, Query, Timestamp } from 'firebase-admin/firestore';
import { LRUCache } from 'lru-cache';
import type { CaseFilter, CaseQuery, StoredCaseRow } from '../../core/ports/cases.js';
import { keepFacts, matches, selectCases } from '../case-queries.js';
import { caseRow } from '../case-row.js';
import {
  datedKeys,
  filterKeys,
  labelKey,
  labelList,
  type PackedRow,
  querySpan,
  type SortKeyRange,
  sortKey,
  suffices,
} from './case-fields.js';
import { fillPages } from './case-pages.js';
import { recordFromDocument } from './document.js';
import { inChunks, type Layout, MOST_DISJUNCTIONS, MOST_DOCUMENTS } from './layout.js';

/** Pages are fetched in growing numbers. Once there are rows enough, only those that overlap them are left to read. */
const PAGES = { first: 4, most: 32, overlapping: 8 };
/** A label with more pages than this, or about 3,000 rows, is not rare. */
const RARE_LABEL_PAGES = 20;
/** Rows that lack their facts have large records, so few are held at once. */
const RECORDS_AT_ONCE = 200;

/** What was read of some pages: the answer, and by key the sort key of every row in the query's span. */
interface PageRows {
  rows: StoredCaseRow[];
  places: Map<string, string>;
  readTime?: Timestamp;
}

/** The records that have one of the keys and lie in the span, newest first. */
export function recordsWith({ records }: Layout, keys: string[], { low, high }: SortKeyRange): Query {
  const keyed = records.where('keys', 'array-contains-any', keys);
  return keyed.where('place', '>', low).where('place', '<', high).orderBy('place', 'desc');
}

/** Answers from pages where it can, at a read for a hundred rows or so, and otherwise at a read for each row. */
export class FirestoreCaseReader {
  private readonly rareLabels = new LRUCache<string, { checksum: number; rows: Promise<PackedRow[]> }>({ max: 32 });

  constructor(private readonly layout: Layout) {}

  async cases(query: CaseQuery): Promise<StoredCaseRow[]> {
    const { category, partitions = [category], caseKeys, fact, subjects, undated, order, limit } = query;
    const [keys, labels] = [filterKeys(query), indexedLabels(query)];
    if (limit === 0 || keys.length === 0 || partitions.length === 0) return [];
    const ring = labels && (fact?.values ?? subjects ?? []).length > 1 && (await this.fromLabels(query, labels));
    if (ring) return ring;
    if (caseKeys || keys.length > MOST_DISJUNCTIONS || (labels && order === 'newest' && limit < Infinity))
      return this.fromRecords(query);
    if (fact || subjects) {
      const paged = await this.fromPages(keys, query);
      if (!fact || (await this.isComplete(paged, query))) return paged.rows;
      if (order === 'newest') return this.fromUnpaged(query);
    }
    const lists = datedKeys(partitions.length * 2 > MOST_DISJUNCTIONS ? [category] : partitions, undated);
    return (await this.fromPages(lists, query)).rows;
  }

  private async fromPages(lists: string[], query: CaseQuery): Promise<PageRows> {
    const { order, limit } = query;
    const span = querySpan(query);
    const paged: PageRows = { rows: [], places: new Map() };
    const most = (): number => (paged.rows.length < limit ? PAGES.most : PAGES.overlapping);
    for await (const { docs, readTime } of this.layout.portions(this.pages(lists, span, order), PAGES.first, most)) {
      const inSpan = docs.flatMap(pageRows).filter((row) => isWithin(sortKey(row), span));
      // A row with several of the values is in the pages of each.
      const unseen = inSpan.filter((row) => !paged.places.has(row.key) && paged.places.set(row.key, sortKey(row)));
      paged.readTime = readTime;
      paged.rows = paged.rows.concat(await this.passing(unseen, query));
      const end = paged.rows.length >= limit && selectCases(paged.rows, query).at(-1);
      // No page that is still unread reaches past the last one's bound.
      const last = docs.at(-1);
      if (end && (order === 'newest' ? sortKey(end) > last?.get('last') : sortKey(end) < last?.get('first'))) break;
    }
    return { ...paged, rows: selectCases(paged.rows, query) };
  }

  /** The pages that reach into a span, starting with the one that reaches furthest toward the start. */
  private pages(lists: string[], { low, high }: SortKeyRange, order: CaseQuery['order']): Query {
    const pages = this.layout.pages.where('lists', 'array-contains-any', lists);
    const within = pages.where('last', '>=', low).where('first', '<=', high).select('rows', 'first', 'last');
    return order === 'newest'
      ? within.orderBy('last', 'desc').orderBy('first', 'desc')
      : within.orderBy('first').orderBy('last');
  }

  /** A value's pages lack the rows that were stored while its fact was no link. A count of the records shows that. */
  private async isComplete({ rows, places, readTime }: PageRows, query: CaseQuery): Promise<boolean> {
    const span = querySpan(query);
    const end = rows[query.limit - 1];
    if (end) span[query.order === 'newest' ? 'low' : 'high'] = sortKey(end);
    const expected = [...places.values()].filter((place) => isWithin(place, span)).length;
    const records = recordsWith(this.layout, filterKeys(query), span).limit(expected + 1);
    const counted = await this.layout.asOf(readTime as Timestamp, (view) => view.get(records.count()));
    return counted.data().count === expected;
  }

  /** A link's history names its own fact in `withFacts`, and will be asked for again. Its rows are put in pages. */
  private async fromUnpaged(query: CaseQuery): Promise<StoredCaseRow[]> {
    const { fact, withFacts } = query;
    const docs: DocumentSnapshot[] = [];
    const rows = await this.fromRecords(query, docs);
    const [value, ...others] = filterKeys({ ...query, undated: false });
    if (value && others.length === 0 && fact && Array.isArray(withFacts) && withFacts.includes(fact.name))
      await Promise.allSettled([fillPages(this.layout, value, docs.slice(0, MOST_DOCUMENTS))]);
    return rows;
  }

  /** Each document that it reads is added to `seen`. */
  private async fromRecords(query: CaseQuery, seen?: DocumentSnapshot[]): Promise<StoredCaseRow[]> {
    // The index runs newest first only.
    const limit = query.order === 'newest' ? query.limit : Infinity;
    const read = async (records: Query): Promise<StoredCaseRow[]> => {
      const rows: StoredCaseRow[] = [];
      const fields = records.select('row', 'place', 'pages');
      for await (const { docs } of this.layout.portions(fields, Math.min(limit, MOST_DOCUMENTS))) {
        seen?.push(...docs);
        const packed = docs.map((doc): PackedRow => JSON.parse(doc.get('row')));
        if (rows.push(...(await this.passing(packed, query))) >= limit) break;
      }
      return rows;
    };
    const labels = indexedLabels(query)?.map(labelKey);
    const queries = inChunks(filterKeys(query)).flatMap((keys) => {
      const records = recordsWith(this.layout, keys, querySpan(query));
      // Firestore multiplies the numbers of keys and labels.
      const chunks = labels && inChunks(labels, Math.floor(MOST_DISJUNCTIONS / keys.length));
      return chunks?.map((chunk) => records.where('label', 'in', chunk)) ?? [records];
    });
    const rows = (await Promise.all(queries.map(read))).flat();
    return selectCases([...new Map(rows.map((row) => [row.key, row])).values()], query);
  }

  /**
   * A ring asks which of many values had a rare label, such as "fraud". The index would take a query for every few
   * values, so a process holds the label's pages, and checks with one read that they are current.
   */
  private async fromLabels(query: CaseQuery, labels: string[]): Promise<StoredCaseRow[] | undefined> {
    const lists = [...new Set(labels)].map((label) => this.rareLabelRows(labelList(query.category, label)));
    const rows = (await Promise.all(lists)).flat();
    if (!rows.every((row): row is StoredCaseRow => row !== undefined && suffices(row, query))) return undefined;
    return selectCases(await this.passing(rows, query), query);
  }

  private async rareLabelRows(list: string): Promise<PackedRow[] | undefined> {
    const fields = this.layout.sdk.AggregateField;
    const ofList = this.layout.pages.where('lists', 'array-contains', list).limit(RARE_LABEL_PAGES + 1);
    const checked = await ofList.aggregate({ pages: fields.count(), checksum: fields.sum('nonce') }).get();
    const { pages, checksum } = checked.data();
    if (pages > RARE_LABEL_PAGES) return undefined;
    if (pages === 0) return [];
    const held = this.rareLabels.get(list);
    if (held?.checksum === checksum) return held.rows;
    const rows = this.layout
      .asOf(checked.readTime, (view) => view.get(this.pages([list], querySpan({}), 'newest')))
      .then(({ docs }) => docs.flatMap(pageRows));
    this.rareLabels.set(list, { checksum, rows });
    rows.catch(() => this.rareLabels.delete(list));
    return rows;
  }

  /** The rows that pass the filter. One that was stored without something that the query needs comes from its record. */
  private async passing(packed: readonly PackedRow[], query: CaseQuery): Promise<StoredCaseRow[]> {
    const rows: StoredCaseRow[] = [];
    for (const some of inChunks(packed, RECORDS_AT_ONCE)) {
      const keys = some.flatMap((row) => (suffices(row, query) ? [] : row.key));
      const records = await this.layout.read(this.layout.records, keys);
      for (const { onlyFacts: _, ...stored } of some as (StoredCaseRow & { onlyFacts?: unknown })[]) {
        const row = records.has(stored.key) ? caseRow(recordFromDocument(records.get(stored.key))) : stored;
        if (row && matches(row, query)) rows.push(query.fact ? row : keepFacts(row, query.withFacts));
      }
    }
    return rows;
  }
}

function isWithin(place: string, { low, high }: SortKeyRange): boolean {
  return place > low && place < high;
}

function pageRows(page: DocumentSnapshot): PackedRow[] {
  return Object.values<string>(page.get('rows')).map((text) => JSON.parse(text));
}

/** The index holds today's label, and nothing for a row that has none. */
function indexedLabels({ labels, knownBy }: CaseFilter): string[] | undefined {
  return knownBy === undefined && labels?.every((label) => label !== null) ? labels : undefined;
}
