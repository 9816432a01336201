import { memoriesTag } from '../../core/domain/scope.js';
import type { CaseCountQuery, CaseFilter, CaseQuery, CaseRow } from '../../core/ports/cases.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { monitoredValue } from '../../memory/monitored.js';
import { countRuns, type RunCount, sampledRuns } from '../monitoring/counts.js';
import { type ListFilter, onlyWord, passes } from './list-filter.js';

const ROWS_PER_READ = 500;
const MOST_OTHER_ROWS = 100 * ROWS_PER_READ;

/** The cases of one category that pass a filter. Each is counted and listed once, by the row that a report counts. */
export class FilteredCases {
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

  /** Nothing where some cases have no group stored, so that only their facts can tell. */
  async total(): Promise<number | undefined> {
    const counts = await this.counts();
    if (counts.some((count) => this.isUnsure(count))) return undefined;
    return counts.reduce((sum, count) => sum + this.sizeOf(count), 0);
  }

  /** Newest first, a read at a time. `last` is the last row read, where more may follow. */
  async *batches(
    after?: CaseQuery['after'],
    fact?: string,
  ): AsyncGenerator<{ rows: CaseRow[]; read: number; last?: CaseRow }> {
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
    this.counted ??= countRuns(runtime.store, { ...range, by }, runtime.category(this.name), runtime.now());
    return this.counted;
  }

  /** The other runs and notes of these rows' cases. */
  private async otherRows(rows: readonly CaseRow[]): Promise<CaseRow[]> {
    const caseKeys = [...new Set(rows.filter((row) => row.caseKey !== row.key).map((row) => row.caseKey))];
    if (caseKeys.length === 0) return [];
    const known = new Set(rows.map(({ key }) => key));
    const query = { ...this.range, caseKeys, order: 'newest', limit: MOST_OTHER_ROWS } as const;
    return (await this.runtime.store.cases(query)).filter(({ key }) => !known.has(key));
  }

  /** How many of a count's rows stand for their cases in this list. A list that asks nothing of cases has every row. */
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
