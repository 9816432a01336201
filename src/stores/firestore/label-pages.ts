import type { AggregateField, AggregateQuery } from 'firebase-admin/firestore';
import { LRUCache } from 'lru-cache';
import type { CaseQuery, CaseRow } from '../../core/ports/cases.js';
import { selectCases } from '../case-queries.js';
import { labelList, type PackedRow } from './case-fields.js';
import { pagesWithin } from './case-reads.js';
import type { Layout } from './layout.js';

/** A label with more pages than this, or about 3,000 rows, is not rare. */
const MOST_PAGES = 20;

interface Loaded {
  /** The sum of the pages' nonces, which changes with any of them. */
  checksum: number;
  rows: Promise<PackedRow[]>;
}

/**
 * A ring asks which of many values had a rare label, such as "fraud". The index would take a query for every few values,
 * so a process holds the label's pages, and checks with one read that they are current.
 */
export class LabelPages {
  readonly held = new LRUCache<string, Loaded>({ max: 32 });

  constructor(private readonly layout: Layout) {}

  /** There is no answer to any other kind of query. */
  async cases(query: CaseQuery): Promise<CaseRow[] | undefined> {
    const { category, labels, knownBy, fact, subjects = [] } = query;
    const isRing = (fact?.values ?? subjects).length > 1 && knownBy === undefined;
    if (!isRing || !labels?.every((label) => label !== null)) return undefined;
    const lists = await Promise.all([...new Set(labels)].map((label) => this.rows(labelList(category, label))));
    const rows = lists.flat();
    if (!rows.every((row): row is CaseRow => row !== undefined && row.lacks === undefined)) return undefined;
    return selectCases(rows, query);
  }

  private async rows(list: string): Promise<PackedRow[] | undefined> {
    const checked = await pageChecksum(this.layout, list).get();
    const { pages, checksum } = checked.data();
    if (pages > MOST_PAGES) return undefined;
    if (pages === 0) return [];
    const held = this.held.get(list);
    if (held?.checksum === checksum) return held.rows;
    const rows = this.layout
      .asOf(checked.readTime, (view) => view.get(pagesWithin(this.layout, [list], 'newest')))
      .then(({ docs }) => docs.flatMap((page) => Object.values<string>(page.get('rows'))))
      .then((texts) => texts.map((text): PackedRow => JSON.parse(text)));
    this.held.set(list, { checksum, rows });
    rows.catch(() => this.held.delete(list));
    return rows;
  }
}

export function pageChecksum(
  { pages, sdk: { AggregateField } }: Layout,
  list: string,
): AggregateQuery<Record<'pages' | 'checksum', AggregateField<number>>> {
  const ofList = pages.where('lists', 'array-contains', list).limit(MOST_PAGES + 1);
  return ofList.aggregate({ pages: AggregateField.count(), checksum: AggregateField.sum('nonce') });
}
