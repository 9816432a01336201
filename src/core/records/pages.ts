import { HindsightError } from '../errors.js';
import type { Degradation } from '../events.js';
import type { CaseQuery, StoredCaseRow } from '../ports/cases.js';
import type { Count, ListQuery, OnDegraded, Store } from '../ports/store.js';
import type { StoredRecord } from './record.js';

/** Every record under a tag, a page of `query.limit` at a time. */
export async function* pagesOf(
  store: Pick<Store, 'list'>,
  query: ListQuery,
  report?: OnDegraded,
): AsyncGenerator<StoredRecord[]> {
  let after = query.after;
  for (;;) {
    const page = await store.list({ ...query, after }, report);
    if (page.length > 0) yield page;
    if (page.length < query.limit) return;
    after = page.at(-1);
  }
}

/** Every case row that passes a filter, a page of `query.limit` at a time. */
export async function* casePages(store: Pick<Store, 'cases'>, query: CaseQuery): AsyncGenerator<StoredCaseRow[]> {
  for (let { after } = query; ; ) {
    const page = await store.cases({ ...query, after });
    if (page.length > 0) yield page;
    const last = page[query.limit - 1];
    if (!last) return;
    after = { at: last.at, revision: last.revision };
  }
}

/** The pages under a tag as one list. It ends with the page that reaches `most` records. */
export async function listAll(
  store: Pick<Store, 'list'>,
  { most = Number.POSITIVE_INFINITY, ...query }: ListQuery & { most?: number },
  report?: OnDegraded,
): Promise<StoredRecord[]> {
  const records: StoredRecord[] = [];
  for await (const page of pagesOf(store, query, report)) if (records.push(...page) >= most) break;
  return records;
}

/** The order of `list`, oldest first. */
export function byTime(a: Pick<StoredRecord, 'at' | 'revision'>, b: Pick<StoredRecord, 'at' | 'revision'>): number {
  return a.at - b.at || Number(a.revision > b.revision) - Number(a.revision < b.revision);
}

/** Where the page after this one starts, as text for a caller to hand back; nothing after the last page. */
export function cursorAfter(page: readonly StoredRecord[], limit: number): string | undefined {
  const last = page[limit - 1];
  return last && `${last.at}_${last.revision}`;
}

/** Reads that throw rather than return partial data, for an audit or an export. */
export function strictReader(store: Store): Pick<Store, 'get' | 'list'> {
  const refuse = ({ part, reason }: Degradation): void => {
    if (part === 'store') throw new HindsightError('store_unavailable', `Not every record can be read now. ${reason}`);
  };
  return {
    get: async (keys: readonly string[]) => (keys.length === 0 ? [] : store.get(keys, refuse)),
    list: (query: ListQuery) => store.list(query, refuse),
  };
}

/** What `Store.count` would say of these records. */
export function countOf(records: readonly StoredRecord[]): Count {
  const measures = records.flatMap(({ measure }) => measure ?? []);
  return { records: records.length, measured: measures.length, sum: measures.reduce((a, b) => a + b, 0) };
}
