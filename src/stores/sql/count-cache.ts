import { randomUUID } from 'node:crypto';
import type { CaseCount, CaseCountQuery } from '../../core/ports/cases.js';
import { digest } from '../../core/records/digest.js';
import { selectNamed } from './case-columns.js';
import { countRange } from './case-queries.js';
import { CaseStatement, type IndexPath, rangeOf, type TimeRange } from './case-statement.js';
import type { SqlDatabase } from './database.js';

// A count over many rows is cached in `case_counts`, in spans of time, so that it reads one row for each span and only
// the cases at its two ends. A write deletes the spans that it affects, and the next count makes them again.

/** About how many rows a span has. */
const LINK_SPAN = 400;
const CATEGORY_SPAN = 4000;
/** It takes two steps to store a span and count it. Writes may delete it again and again meanwhile. */
const MOST_STEPS = 4;

/** The spans that this process is counting now, which its other counts wait for. */
const filling = new Map<string, Promise<void>>();

interface CountSpan extends TimeRange {
  /** Absent in one that is not stored. */
  token?: string;
  /** JSON. Absent until the span has been counted. */
  counts?: string;
  /** Over all rows of the span's cases, wherever they are in time: the first and last `at`, and the last outcome. */
  first?: number;
  last?: number;
  known?: number;
}

const SPAN_COLUMNS: Record<keyof CountSpan, string> = {
  since: 'since',
  until: 'until',
  token: 'token',
  counts: 'counts',
  first: 'first_at',
  last: 'last_at',
  known: 'last_outcome_at',
};

/** The spans that writes affect. `changed` is a table of `TableRows.counted`, before and after. */
export function staleCountsSql(schema: string, changed: string): string {
  return `SELECT s.scope, s.until, s.query FROM (
      SELECT scope, at FROM ${changed} UNION ALL
      SELECT scope, o.at FROM ${changed} CROSS JOIN ${schema}cases o WHERE o.case_key = changed.case_key
    ) touched CROSS JOIN ${schema}case_counts s WHERE s.scope = touched.scope AND s.until >= touched.at AND s.since <= touched.at`;
}

/** It goes span by span even where nothing is cached, so that no statement takes long. */
export async function countCases(database: SqlDatabase, query: CaseCountQuery): Promise<CaseCount[]> {
  const range = rangeOf(query);
  const { knownBy = Number.POSITIVE_INFINITY } = query;
  const spans = new Spans(database, query);
  const totals = new Map<string, CaseCount>(query.by?.length ? [] : [['{}', { rows: 0, cases: 0 }]]);
  for (let { since } = range; since <= range.until; ) {
    const { counts, first = since, last = since, known = knownBy, ...span } = await spans.at(since);
    const part = { since, until: Math.min(span.until, range.until) };
    const isWhole = span.since === since && first >= range.since && Math.max(span.until, last) <= range.until;
    const isUsable = counts !== undefined && isWhole && known <= knownBy;
    const counted = isUsable ? (JSON.parse(counts) as CaseCount[]) : await countRange(database, query, part);
    for (const { rows, cases, ...group } of counted) {
      const name = JSON.stringify(group);
      const total = totals.get(name);
      totals.set(name, { ...group, rows: rows + (total?.rows ?? 0), cases: cases + (total?.cases ?? 0) });
    }
    since = part.until + 1;
  }
  return [...totals.values()];
}

/** The spans of one question, which is a query without its times. */
class Spans {
  private readonly until: number;
  private readonly question: CaseCountQuery;
  private readonly path: IndexPath;
  private readonly table: string;
  private readonly key: [scope: string, query: string];
  private readonly size: number;
  private mayStore: boolean;
  /** The stored spans that are still ahead, in order. */
  private stored?: CountSpan[];

  constructor(
    private readonly database: SqlDatabase,
    query: CaseCountQuery,
  ) {
    const { category, partitions, undated, kinds, decisions, labels, by, fact, subjects, caseKeys } = query;
    const { links, path } = new CaseStatement(database.dialect, query);
    const [link, another] = links.flat();
    this.path = path;
    this.until = rangeOf(query).until;
    this.question = { category, partitions, undated, kinds, decisions, labels, by, fact, subjects, caseKeys };
    this.table = `${database.dialect.schema}case_counts`;
    this.key = [link ?? category, digest(JSON.stringify(this.question))];
    this.size = link ? LINK_SPAN : CATEGORY_SPAN;
    // A cache must not keep people's values or names.
    const isPersonal = by?.some((column) => column === 'groups' || column === 'decider');
    this.mayStore = another === undefined && !caseKeys && !isPersonal;
    if (!this.mayStore) this.stored = [];
  }

  /** The span that a time is in. One that is missing is stored and counted, where that is allowed. */
  async at(since: number, steps = MOST_STEPS): Promise<CountSpan> {
    this.stored ??= await this.read(since);
    while (this.stored[0] && this.stored[0].until < since) this.stored.shift();
    const [next] = this.stored;
    const span = next && next.since <= since ? next : await this.cut(since, next ? next.since - 1 : this.until);
    // The newest rows get no span, so that a write at the present time deletes none.
    const isNewest = span !== next && span.until === this.until;
    if (span.counts !== undefined || isNewest || !this.mayStore || steps === 0) return span;
    // A role that may not write, or a locked file, gets the same answer from the rows.
    const [stored] = await Promise.allSettled([span.token ? this.fillOnce(span, span.token) : this.add(span)]);
    this.mayStore = stored.status === 'fulfilled';
    this.stored = undefined;
    return this.at(since, steps - 1);
  }

  private read(since: number): Promise<CountSpan[]> {
    const rest = `FROM ${this.table} WHERE scope = $1 AND query = $2 AND until >= $3 AND since <= $4 ORDER BY until`;
    return selectNamed(this.database, SPAN_COLUMNS, rest, [...this.key, since, this.until]);
  }

  /** A span that begins a range, and has about as many rows as one should. */
  private async cut(since: number, until: number): Promise<CountSpan> {
    const statement = new CaseStatement(this.database.dialect, this.question);
    const entries = (path: IndexPath): string => statement.entries('i', path, { since, until });
    const rows = statement.firstRows('i', entries, 'ASC', this.size);
    const [[count, last] = []] = await this.database.select(
      ['count(*)', 'max(at)'],
      `FROM (${rows}) span`,
      statement.values,
    );
    // Many rows of one instant get a span of their own.
    return { since, until: Number(count) < this.size ? until : Math.max(since, Math.floor(Number(last)) - 1) };
  }

  /** A span is stored empty and counted afterwards, so that a write either is in its count or finds it and deletes it. */
  private add({ since, until }: CountSpan): Promise<void> {
    const sql = `INSERT INTO ${this.table} (scope, query, since, until, token) SELECT $1, $2, $3, $4, $5
      WHERE NOT EXISTS (SELECT 1 FROM ${this.table} WHERE scope = $1 AND query = $2 AND until >= $3 AND since <= $4)
      ON CONFLICT DO NOTHING`;
    return this.database.run(sql, [...this.key, since, until, randomUUID()], true);
  }

  private fillOnce(span: CountSpan, token: string): Promise<void> {
    const work = filling.get(token) ?? this.fill(span, token).finally(() => filling.delete(token));
    filling.set(token, work);
    return work;
  }

  private async fill(span: CountSpan, token: string): Promise<void> {
    const { database, question } = this;
    await database.awaitWriters?.();
    const counts = JSON.stringify(await countRange(database, question, span));
    // Rows that fail the filter today may have passed it at an earlier time, so they bound the span too.
    const statement = new CaseStatement(database.dialect, { category: question.category });
    const [scope, query] = this.key.map((part) => statement.bind(part));
    const sql = `UPDATE ${this.table} SET counts = ${statement.bind(counts)}, (first_at, last_at, last_outcome_at) = (
        SELECT min(at), max(at), max(outcome_at) FROM ${database.dialect.schema}cases
        WHERE case_key IN (SELECT c.case_key FROM ${statement.matching(this.path, span)}))
      WHERE scope = ${scope} AND query = ${query} AND until = ${statement.bind(span.until)} AND token = ${statement.bind(token)}`;
    await database.run(sql, statement.values, true);
  }
}
