import { setImmediate } from 'node:timers/promises';
import type { CaseCount, CaseCountQuery, CaseFilter, StoredCaseRow } from '../../core/ports/cases.js';
import { DAY_MS } from '../../core/time.js';
import { countCases } from '../case-queries.js';
import { type Cell, cellKey, filterKeys, querySpan } from './case-fields.js';
import { type FirestoreCaseReader, recordsWith } from './case-reads.js';
import { inChunks, type Layout, MOST_DISJUNCTIONS } from './layout.js';

const CELL_COLUMNS: readonly string[] = ['kind', 'decision', 'label', 'correct'];
/** Finding a cell takes a round trip. Past so many, as where decisions are free text, rows are counted instead. */
const MOST_CELLS = 100;
/** Up to so many rows are read and counted here. */
const FEW_ROWS = 1000;

/**
 * Counts rows by reading them where they are few or the groups are fine, and otherwise by aggregations. Those choose a
 * case's representative from all its rows in the partition, and not only from the ones that pass the filter.
 */
export class CaseCounter {
  private readonly loading = new Map<string, Promise<unknown>>();

  constructor(
    private readonly layout: Layout,
    private readonly reader: FirestoreCaseReader,
  ) {}

  async count(query: CaseCountQuery): Promise<CaseCount[]> {
    const { category, partitions, by = [], knownBy, caseKeys, subjects, fact } = query;
    const fromRows = async (limit?: number): Promise<CaseCount[]> => countCases(await this.rows(query, limit), query);
    if (caseKeys || subjects || (fact && fact.values.length !== 1)) return fromRows();
    const few = fact && (await this.shared(['value', category, fact], () => this.fewRows({ category, fact })));
    if (few) return countCases(few, query);
    if (knownBy !== undefined || !by.every((column) => CELL_COLUMNS.includes(column))) return fromRows();
    const cells = await this.shared(['cells', category, partitions], () => this.cells(query));
    if (!cells) return fromRows();

    const groups = new Map<string, Cell[]>(by.length === 0 ? [['{}', []]] : []);
    for (const cell of cells.filter((each) => passes(each, query))) {
      const name = JSON.stringify(Object.fromEntries(by.map((column) => [column, cell[column as keyof Cell]])));
      groups.set(name, [...(groups.get(name) ?? []), cell]);
    }
    const counting = [...groups].map(async ([name, members]): Promise<CaseCount> => {
      const [standing, yielding] = [members.filter(({ stands }) => stands), members.filter(({ stands }) => !stands)];
      const [cases, more] = await Promise.all([this.rowsIn(standing, query), this.rowsIn(yielding, query)]);
      return { ...JSON.parse(name), rows: cases + more, cases };
    });
    const counts = await Promise.all(counting);
    const rows = counts.reduce((sum, count) => sum + count.rows, 0);
    // With a limit, a busy value's few rows of one label come from the index, and not from all its pages.
    if (rows <= FEW_ROWS && counts.some((count) => count.rows !== count.cases)) return fromRows(fact && 2 * FEW_ROWS);
    return counts.filter((count) => count.rows > 0 || by.length === 0);
  }

  /** Counts that are asked for together share a load. It starts after the last has asked, so it is fresh for all. */
  private shared<T>(parts: unknown[], load: () => Promise<T>): Promise<T> {
    const name = JSON.stringify(parts);
    const start = async (): Promise<T> => {
      await setImmediate();
      this.loading.delete(name);
      return load();
    };
    if (!this.loading.has(name)) this.loading.set(name, start());
    return this.loading.get(name) as Promise<T>;
  }

  private rows(filter: CaseFilter, limit = Infinity): Promise<StoredCaseRow[]> {
    const withFacts = filter.fact && [filter.fact.name];
    return this.reader.cases({ ...filter, order: 'newest', limit, withFacts });
  }

  private async fewRows(filter: CaseFilter): Promise<StoredCaseRow[] | undefined> {
    const counted = await recordsWith(this.layout, filterKeys(filter), querySpan({})).limit(FEW_ROWS).count().get();
    return counted.data().count < FEW_ROWS ? this.rows(filter) : undefined;
  }

  /** Steps from one cell's sums to the next one's, at a read each. */
  private async cells({ category, partitions = [''] }: CaseFilter): Promise<Cell[] | undefined> {
    const cells: Cell[] = [];
    const walk = async (partition: string): Promise<void> => {
      const sums = this.layout.sums.where('category', '==', category).where('cell', '<', `${partition}~`);
      for (let after = partition; cells.length <= MOST_CELLS; ) {
        const [sum] = (await sums.where('cell', '>', after).limit(1).get()).docs;
        if (!sum) return;
        cells.push(JSON.parse(sum.get('group')));
        after = sum.get('cell');
      }
    };
    await Promise.all([...new Set(partitions)].map(walk));
    return cells.length > MOST_CELLS ? undefined : cells;
  }

  /** Whole days come from the daily sums. The rest, and a value's rows, cost a read for each thousand. */
  private async rowsIn(cells: readonly Cell[], filter: CaseFilter): Promise<number> {
    const { sums, sdk } = this.layout;
    const { since = -Infinity, until = Infinity, fact } = filter;
    const [from, to] = [Math.ceil(since / DAY_MS) * DAY_MS, Math.floor((until + 1) / DAY_MS) * DAY_MS];
    const keys = filterKeys(filter);
    const parts = inChunks(cells.map(cellKey), MOST_DISJUNCTIONS / keys.length).flatMap((chunk) => {
      const counted = async (range: { since: number; until: number }): Promise<number> => {
        const records = recordsWith(this.layout, keys, querySpan(range)).where('cell', 'in', chunk);
        return (await records.count().get()).data().count;
      };
      if (fact || from >= to) return [counted({ since, until })];
      const days = sums.where('cell', 'in', chunk).where('day', '>=', from).where('day', '<', to);
      const summed = days.aggregate({ rows: sdk.AggregateField.sum('rows') }).get();
      return [
        summed.then((sum) => sum.data().rows),
        since < from ? counted({ since, until: from - 1 }) : 0,
        until >= to && until < Infinity ? counted({ since: to, until }) : 0,
      ];
    });
    return (await Promise.all(parts)).reduce((sum, rows) => sum + rows, 0);
  }
}

function passes(cell: Cell, { kinds, decisions, labels, undated = cell.undated }: CaseFilter): boolean {
  return (
    cell.undated === undated &&
    (kinds?.includes(cell.kind) ?? true) &&
    (decisions?.includes(cell.decision ?? null) ?? true) &&
    (labels?.includes(cell.label ?? null) ?? true)
  );
}
