import type { FactValue } from '../../core/domain/memory.js';
import { CURSOR } from '../../core/input/paging.js';
import { parse } from '../../core/input/schema.js';
import type { ListQuery, OnDegraded } from '../../core/ports/store.js';
import { byTime, pagesOf, whole } from '../../core/records/pages.js';
import { isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { sampleSize } from '../monitoring/sample.js';
import { isNarrowed, rowPasses } from './list-filter.js';
import { FilteredCases } from './list-rows.js';
import { type Hit, hitOf, listMemories, RECORDS_PER_READ, type Row, readRows, rowOf, tagFor } from './memories.js';
import { type Results, type Search, searchCases } from './search/search.js';

export interface Sort {
  by: 'time' | 'risk' | { fact: string };
  descending: boolean;
}

export interface ListingQuery extends Omit<Search, 'text'> {
  text?: string;
  /** The newest first when absent. */
  sort?: Sort;
  /** The `older` of the listing before. */
  after?: ListQuery['after'];
}

export interface Listing extends Partial<Results> {
  /** All that were found in what was read, in order. */
  hits: Hit[];
  /** How many there are in all, where that is known. */
  total?: number;
  /** Where the reading stopped, if earlier cases may pass too. */
  older?: string;
}

/** The latest cases that a search and filters find, as many as one question may read, sorted among themselves. */
export async function listCases(runtime: Runtime, query: ListingQuery, report: OnDegraded): Promise<Listing> {
  const { text, flag, sort } = query;
  const unsearched = flag ? flaggedCases : filteredCases;
  const listing: Listing = await (text === undefined
    ? unsearched(runtime, query)
    : searchCases(runtime, { isThorough: Boolean(sort), ...query, text }, report));
  return sort ? { ...listing, hits: listing.hits.toSorted(inOrder(sort)) } : listing;
}

/** A case that lacks the value comes last, whichever the direction. */
function inOrder({ by, descending }: Sort): (a: Hit, b: Hit) => number {
  const collator = new Intl.Collator('en', { numeric: true });
  const sortedValue = (hit: Hit): FactValue =>
    (by === 'time' ? hit.at : by === 'risk' ? hit.risk : hit.facts?.[by.fact]) ?? null;
  return (a, b) => {
    const [one, other] = [sortedValue(a), sortedValue(b)];
    if (one === null || other === null) return Number(one === null) - Number(other === null);
    const [isNumber, isOtherNumber] = [typeof one === 'number', typeof other === 'number'];
    if (isNumber !== isOtherNumber) return isNumber ? -1 : 1;
    const order = isNumber ? Number(one) - Number(other) : collator.compare(String(one), String(other));
    return descending ? -order : order;
  };
}

async function filteredCases(runtime: Runtime, query: ListingQuery): Promise<Listing> {
  const { categories, sort, after } = query;
  const fact = typeof sort?.by === 'object' ? sort.by.fact : undefined;
  const parts = await Promise.all(
    categories.map(async (category) => {
      const cases = new FilteredCases(runtime, category, query);
      const [hits, total]: [Hit[], number | undefined] = [[], await cases.total()];
      let left = sampleSize(runtime.store) / categories.length;
      for await (const { rows, read, last } of cases.batches(after, fact)) {
        hits.push(...rows);
        left -= read;
        if (hits.length === total) break;
        if (left <= 0) return { hits, total, last };
      }
      return { hits, total };
    }),
  );
  // Every category has been read as far back as this.
  const [edge] = parts.flatMap(({ last }) => last ?? []).sort((a, b) => byTime(b, a));
  const hits = parts.flatMap((part) => part.hits).filter((hit) => !edge || byTime(hit, edge) >= 0);
  const isCounted = parts.every(({ total }) => total !== undefined);
  return {
    hits: hits.sort((a, b) => byTime(b, a)),
    total: isCounted ? parts.reduce((sum, { total = 0 }) => sum + total, 0) : undefined,
    older: edge && `${edge.at}_${edge.revision}`,
  };
}

/** A flag shows only in the record, so fewer are read. */
async function flaggedCases(runtime: Runtime, query: ListingQuery): Promise<Listing> {
  const limit = sampleSize(runtime.store) / 10;
  const { items, next } = await listMemories(runtime.store, { ...query, limit, order: 'newest' }, query);
  const rows = items.filter((row) => rowPasses(runtime, row, query));
  return { hits: rows.map(hitOf), older: next };
}

/** Every case that passes the filters, however many, for an export. */
export async function* everyRow(runtime: Runtime, query: Omit<ListingQuery, 'text' | 'sort'>): AsyncGenerator<Row[]> {
  const { flag, since, until } = query;
  if (flag) {
    const { hits, older } = await flaggedCases(runtime, query);
    yield* readRows(runtime.store, hits);
    if (older) yield* everyRow(runtime, { ...query, after: parse('The page', CURSOR, older) });
  } else if (isNarrowed(query)) {
    for (const category of query.categories)
      for await (const { rows } of new FilteredCases(runtime, category, query).batches())
        yield* readRows(runtime.store, rows);
  } else {
    const list = { tag: tagFor(query), since, until, limit: RECORDS_PER_READ, order: 'oldest' } as const;
    for await (const page of pagesOf(whole(runtime.store), list)) yield page.filter(isLive).map(rowOf);
  }
}
