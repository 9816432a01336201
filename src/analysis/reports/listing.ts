import { sum } from 'd3-array';
import type { FactValue } from '../../core/domain/memory.js';
import { memoriesTag } from '../../core/domain/scope.js';
import { CURSOR } from '../../core/input/paging.js';
import { parse } from '../../core/input/schema.js';
import type { CaseCountQuery, CaseFilter, CaseQuery, StoredCaseRow } from '../../core/ports/cases.js';
import type { ListQuery, OnDegraded } from '../../core/ports/store.js';
import { byTime, pagesOf, strictReader } from '../../core/records/pages.js';
import { isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { monitoredValue } from '../../memory/monitored.js';
import { countRuns, type RunCount, sampledRuns } from '../monitoring/counts.js';
import { sampleSize } from '../monitoring/sample.js';
import { isNarrowed, type ListFilter, onlyWord, passes, rowPasses } from './list-filter.js';
import { type Hit, listMemories, RECORDS_PER_READ, type Row, readRows, tagFor, toHit, toRow } from './memories.js';
import type { Search } from './search/matching.js';
import { type Results, searchCases } from './search/search.js';

const ROWS_PER_READ = 500;
const MOST_OTHER_ROWS = 100 * ROWS_PER_READ;

export interface Sort {
  by: 'time' | 'risk' | { fact: string };
  descending: boolean;
}

export interface CaseListQuery extends Omit<Search, 'text'> {
  text?: string;
  /** The newest first when absent. */
  sort?: Sort;
  /** The `older` of the listing before. */
  after?: ListQuery['after'];
}

export interface Listing extends Partial<Results> {
  /** The matches among the rows that were read, in order. */
  hits: Hit[];
  /** How many there are in all, where that is known. */
  total?: number;
  /** Where the reading stopped, if earlier cases may pass too. */
  older?: string;
}

/** The latest cases that a search and filters find, as many as one question may read, sorted among themselves. */
export async function listCases(runtime: Runtime, query: CaseListQuery, report: OnDegraded): Promise<Listing> {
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

async function filteredCases(runtime: Runtime, query: CaseListQuery): Promise<Listing> {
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
    total: isCounted ? sum(parts, ({ total }) => total) : undefined,
    older: edge && `${edge.at}_${edge.revision}`,
  };
}

/** A flag shows only in the record, so fewer are read. */
async function flaggedCases(runtime: Runtime, query: CaseListQuery): Promise<Listing> {
  const limit = sampleSize(runtime.store) / 10;
  const { items, next } = await listMemories(runtime.store, { ...query, limit, order: 'newest' }, query);
  const rows = items.filter((row) => rowPasses(runtime, row, query));
  return { hits: rows.map(toHit), older: next };
}

/** Every case that passes the filters, however many, for an export. */
export async function* everyRow(runtime: Runtime, query: Omit<CaseListQuery, 'text' | 'sort'>): AsyncGenerator<Row[]> {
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
    for await (const page of pagesOf(strictReader(runtime.store), list)) yield page.filter(isLive).map(toRow);
  }
}

/** The cases of one category that pass a filter. Each is counted and listed once, by the row that a report counts. */
class FilteredCases {
  private readonly range: CaseFilter;
  private counted?: Promise<RunCount[]>;

  constructor(
    private readonly runtime: Runtime,
    private readonly name: string,
    private readonly filter: ListFilter,
  ) {
    const { tenantId, kind, since, until } = filter;
    const kinds: CaseFilter['kinds'] = kind && (kind === 'run' ? ['run'] : ['case', 'note']);
    this.range = { category: memoriesTag(tenantId, name), kinds, since, until };
  }

  /** The number of matches. Undefined where some cases have no stored group, so that their facts must be read. */
  async total(): Promise<number | undefined> {
    const counts = await this.counts();
    if (counts.some((count) => this.isUnsure(count))) return undefined;
    return sum(counts, (count) => this.sizeOf(count));
  }

  /** Newest first, a read at a time. `last` is the last row read, where more may follow. */
  async *batches(
    after?: CaseQuery['after'],
    fact?: string,
  ): AsyncGenerator<{ rows: StoredCaseRow[]; read: number; last?: StoredCaseRow }> {
    const { runtime, range, filter } = this;
    const category = runtime.category(this.name);
    const counts = await this.counts();
    const days = counts.filter((count) => this.sizeOf(count) > 0 || this.isUnsure(count)).map(({ day = 0 }) => day);
    const hasRepeats = counts.some((count) => this.standing(count) < count.rows);
    // A presumed outcome is not stored.
    const narrowed = {
      decisions: onlyWord(filter.decision),
      labels: counts.some((count) => count.presumed && this.sizeOf(count) > 0) ? undefined : onlyWord(filter.outcome),
      withFacts: filter.group || fact !== undefined ? (true as const) : undefined,
    };
    days.sort((a, b) => b - a);
    for (let from = after; ; ) {
      // The days that have no such case are skipped.
      const reached = from?.at ?? Number.POSITIVE_INFINITY;
      const day = days.find((each) => each <= reached);
      if (day === undefined) return;
      const until = Math.min(range.until ?? Number.POSITIVE_INFINITY, day + DAY_MS - 1);
      const query = { ...range, ...narrowed, until, order: 'newest', limit: ROWS_PER_READ } as const;
      const read = await runtime.store.cases({ ...query, after: until < reached ? undefined : from });
      const all = hasRepeats ? [...read, ...(await this.otherRows(read))] : read;
      const rows = sampledRuns(all, category, runtime.now()).slice(0, read.length);
      const last = read[ROWS_PER_READ - 1];
      yield { rows: rows.filter((row) => this.sizeOf(row) > 0), read: read.length, last };
      if (!last) return;
      from = last;
    }
  }

  private counts(): Promise<RunCount[]> {
    const { runtime, range, filter } = this;
    const by: CaseCountQuery['by'] = ['day', 'kind'];
    if (filter.policy !== undefined) by.push('policy');
    if (filter.by || filter.overruling) by.push('decidedBy', 'decider', 'overruled');
    else if (filter.decidedBy) by.push('decidedBy');
    if (filter.group) by.push('groups');
    this.counted ??= countRuns(
      runtime.store,
      { ...range, by: [...by, 'final'] },
      runtime.category(this.name),
      runtime.now(),
    );
    return this.counted;
  }

  /** The other runs and notes of these rows' cases. */
  private async otherRows(rows: readonly StoredCaseRow[]): Promise<StoredCaseRow[]> {
    const caseKeys = [...new Set(rows.filter((row) => row.caseKey !== row.key).map((row) => row.caseKey))];
    if (caseKeys.length === 0) return [];
    const known = new Set(rows.map(({ key }) => key));
    const query = { ...this.range, caseKeys, order: 'newest', limit: MOST_OTHER_ROWS } as const;
    return (await this.runtime.store.cases(query)).filter(({ key }) => !known.has(key));
  }

  /** How many of a count's rows represent their cases in this list: all, if no filter is about cases. */
  private standing({ rows, cases, final }: RunCount): number {
    const { outcome, decision, decidedBy, by, overruling, group } = this.filter;
    if (outcome !== undefined) return cases;
    return final || !(decision || decidedBy || by || overruling || group) ? rows : 0;
  }

  private sizeOf(count: RunCount): number {
    return passes(this.runtime.category(this.name), count, this.filter) ? this.standing(count) : 0;
  }

  private isUnsure({ groups }: RunCount): boolean {
    return this.filter.group !== undefined && monitoredValue(groups, this.filter.group.fact) === undefined;
  }
}
