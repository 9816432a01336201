import { setImmediate } from 'node:timers/promises';
import type { AggregateField, AggregateQuery, Query } from 'firebase-admin/firestore';
import type { CaseCount, CaseCountQuery, CaseQuery, CaseRow } from '../../core/ports/cases.js';
import { DAY_MS } from '../../core/time.js';
import { countCases } from '../case-queries.js';
import { type Cell, cellKey, filterKeys } from './case-fields.js';
import { newestFirst, readCases, readPages, recordsWith } from './case-reads.js';
import { inChunks, type Layout, MOST_DISJUNCTIONS } from './layout.js';

const CELL_COLUMNS = ['kind', 'decision', 'label', 'correct'] as const;
/** Finding a cell takes a round trip. Past so many, as where decisions are free text, rows are counted instead. */
const MOST_CELLS = 100;
/** Up to so many rows are read from pages and counted here. Where a row costs a read, it is up to `FEW_RECORDS`. */
const FEW_ROWS = 1000;
const FEW_RECORDS = 200;
const EVERY_ROW = { order: 'newest', limit: Infinity, withFacts: undefined } satisfies Partial<CaseQuery>;

/**
 * Counts rows by reading them where they are few or the groups are fine, and otherwise by aggregations. Those take a
 * case's standing row from all its rows in the partition, and not only from the ones that pass the filter.
 */
export class CaseCounter {
  private readonly loading = new Map<string, Promise<unknown>>();

  constructor(private readonly layout: Layout) {}

  async count(query: CaseCountQuery): Promise<CaseCount[]> {
    const { by = [], knownBy, caseKeys, subjects, fact } = query;
    const fromRows = async (): Promise<CaseCount[]> =>
      countCases(await readCases(this.layout, { ...query, ...EVERY_ROW, withFacts: fact && [fact.name] }), query);
    if (caseKeys || subjects || (fact && fact.values.length !== 1)) return fromRows();
    const value = fact && (await this.shared(['value', query.category, fact], () => this.rowsOfValue(query)));
    if (value) return countCases(value, query);
    if (knownBy !== undefined || !by.every((column) => CELL_COLUMNS.includes(column as never))) return fromRows();
    const cells = await this.shared(['cells', query.category, query.partitions], () => this.cells(query));
    if (!cells) return fromRows();

    const groups = new Map<string, Cell[]>(by.length === 0 ? [['{}', []]] : []);
    for (const cell of cells.filter((each) => passes(each, query))) {
      const name = JSON.stringify(Object.fromEntries(by.map((column) => [column, cell[column as keyof Cell]])));
      groups.set(name, [...(groups.get(name) ?? []), cell]);
    }
    const counts = await Promise.all(
      [...groups].map(async ([name, members]): Promise<CaseCount> => {
        const [cases = 0, more = 0] = await Promise.all(
          [true, false].map((stands) =>
            this.rowsIn(
              members.filter((cell) => cell.stands === stands),
              query,
            ),
          ),
        );
        return { ...JSON.parse(name), rows: cases + more, cases };
      }),
    );
    const rows = counts.reduce((sum, count) => sum + count.rows, 0);
    if (rows <= (fact ? FEW_RECORDS : FEW_ROWS) && counts.some((count) => count.rows !== count.cases))
      return fromRows();
    return counts.filter((count) => count.rows > 0 || by.length === 0);
  }

  /** Counts that are asked for together share a load. It starts after the last has asked, so it is fresh for all. */
  private shared<T>(parts: unknown[], load: () => Promise<T>): Promise<T> {
    const name = JSON.stringify(parts);
    if (!this.loading.has(name)) {
      this.loading.set(
        name,
        setImmediate().then(() => {
          this.loading.delete(name);
          return load();
        }),
      );
    }
    return this.loading.get(name) as Promise<T>;
  }

  /** All the rows of a value, if they are few and in pages. */
  private async rowsOfValue({ category, fact }: CaseCountQuery): Promise<CaseRow[] | undefined> {
    const keys = filterKeys({ category, fact });
    const records = newestFirst(recordsWith(this.layout, keys, {}));
    const { count } = (await records.limit(FEW_ROWS).count().get()).data();
    if (count === FEW_ROWS) return undefined;
    const rows = await readPages(this.layout, keys, { category, fact, ...EVERY_ROW, withFacts: true }, false);
    return rows?.length === count ? rows : undefined;
  }

  /** Steps from one cell's sums to the next one's, at a read each. */
  private async cells({ category, partitions = [''] }: CaseCountQuery): Promise<Cell[] | undefined> {
    const cells: Cell[] = [];
    await Promise.all(
      [...new Set(partitions)].map(async (partition) => {
        for (let after = partition; cells.length <= MOST_CELLS; ) {
          const [sum] = (await nextCell(this.layout, category, after, `${partition}~`).get()).docs;
          if (!sum) return;
          cells.push(JSON.parse(sum.get('group')));
          after = sum.get('cell');
        }
      }),
    );
    return cells.length > MOST_CELLS ? undefined : cells;
  }

  /** Whole days come from the daily sums. The rest, and a value's rows, cost a read for each thousand. */
  private async rowsIn(cells: readonly Cell[], query: CaseCountQuery): Promise<number> {
    const { since = -Infinity, until = Infinity, fact } = query;
    const [from, to] = [Math.ceil(since / DAY_MS) * DAY_MS, Math.floor((until + 1) / DAY_MS) * DAY_MS];
    const keys = filterKeys(query);
    const parts = inChunks(cells.map(cellKey), MOST_DISJUNCTIONS / keys.length).flatMap((chunk) => {
      const counted = async (range: { since: number; until: number }): Promise<number> =>
        (await recordsWith(this.layout, keys, range).where('cell', 'in', chunk).count().get()).data().count;
      if (fact || from >= to) return [counted({ since, until })];
      return [
        sumOfDays(this.layout, chunk, from, to)
          .get()
          .then((sum) => sum.data().rows),
        since < from ? counted({ since, until: from - 1 }) : 0,
        until >= to && until < Infinity ? counted({ since: to, until }) : 0,
      ];
    });
    return (await Promise.all(parts)).reduce((sum, rows) => sum + rows, 0);
  }
}

export function nextCell({ sums }: Layout, category: string, after: string, before: string): Query {
  return sums.where('category', '==', category).where('cell', '>', after).where('cell', '<', before).limit(1);
}

export function sumOfDays(
  { sums, sdk }: Layout,
  cells: string[],
  from: number,
  to: number,
): AggregateQuery<{ rows: AggregateField<number> }> {
  const days = sums.where('cell', 'in', cells).where('day', '>=', from).where('day', '<', to);
  return days.aggregate({ rows: sdk.AggregateField.sum('rows') });
}

function passes(cell: Cell, { kinds, decisions, labels, undated = cell.undated }: CaseCountQuery): boolean {
  return (
    cell.undated === undated &&
    (kinds?.includes(cell.kind) ?? true) &&
    (decisions?.includes(cell.decision ?? null) ?? true) &&
    (labels?.includes(cell.label ?? null) ?? true)
  );
}
