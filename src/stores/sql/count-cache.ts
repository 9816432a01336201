import { randomUUID } from 'node:crypto';
import type { CaseCount, CaseCountQuery } from '../../core/ports/cases.js';
import { digest } from '../../core/records/digest.js';
import { countRange } from './case-queries.js';
import { CaseStatement, indexPath, linkLists, rangeOf, type TimeRange } from './case-statement.js';
import type { SqlDatabase } from './database.js';

// A count over many rows is cached in `case_counts`, in spans of time, so that it reads one row for each span and only
// the cases at its two ends. A write deletes the spans that it bears on, and the next count makes them again.

/** About how many rows a span has. */
const LINK_SPAN = 400;
const CATEGORY_SPAN = 4000;

/** The spans that this process is counting now, which its other counts wait for. */
const filling = new Map<string, Promise<void>>();

interface Span extends TimeRange {
  token: string;
  /** JSON. Null until the span has been counted. */
  counts: string | null;
  /** Over all rows of the span's cases, wherever they are in time: the first and last `at`, and the last outcome. */
  first: number | null;
  last: number | null;
  known: number | null;
}

/** The spans that writes bear on. `changed` is a table of `TableRows.counted`, before and after. */
export function staleCountsSql(schema: string, changed: string): string {
  return `SELECT s.scope, s.until, s.query FROM (
      SELECT scope, at FROM ${changed} UNION ALL
      SELECT scope, o.at FROM ${changed} CROSS JOIN ${schema}cases o WHERE o.case_key = changed.case_key
    ) touched CROSS JOIN ${schema}case_counts s WHERE s.scope = touched.scope AND s.until >= touched.at AND s.since <= touched.at`;
}

export async function countCases(database: SqlDatabase, query: CaseCountQuery): Promise<CaseCount[]> {
  const range = rangeOf(query);
  const [link, another] = linkLists(query).flat();
  // A cache must not keep people's values or names.
  const isPersonal = query.by?.some((column) => column === 'groups' || column === 'decider');
  const isCached = another === undefined && !query.caseKeys && !isPersonal;
  const spans = isCached ? await new CountCache(database, query, link).spans() : [];
  const { knownBy = Number.POSITIVE_INFINITY } = query;
  const usable = withoutOverlaps(
    spans.filter(
      ({ since, until, counts, first, last, known }) =>
        counts !== null &&
        Math.min(since, first ?? since) >= range.since &&
        Math.max(until, last ?? until) <= range.until &&
        (known ?? knownBy) <= knownBy,
    ),
  );
  const parts = usable.map(({ counts }) => JSON.parse(counts as string) as CaseCount[]);
  for (const gap of gapsBetween(usable, range)) parts.push(await countRange(database, query, gap));
  const totals = new Map<string, CaseCount>(query.by?.length ? [] : [['{}', { rows: 0, cases: 0 }]]);
  for (const { rows, cases, ...group } of parts.flat()) {
    const name = JSON.stringify(group);
    const total = totals.get(name);
    totals.set(name, { ...group, rows: rows + (total?.rows ?? 0), cases: cases + (total?.cases ?? 0) });
  }
  return [...totals.values()];
}

/** Two processes can cut the same time differently. */
function withoutOverlaps(spans: Span[]): Span[] {
  const kept: Span[] = [];
  for (const span of spans) if (span.since > (kept.at(-1)?.until ?? Number.NEGATIVE_INFINITY)) kept.push(span);
  return kept;
}

function gapsBetween(spans: Span[], range: TimeRange): TimeRange[] {
  const gaps: TimeRange[] = [];
  let { since } = range;
  for (const span of spans) {
    if (span.since > since) gaps.push({ since, until: span.since - 1 });
    since = Math.max(since, span.until + 1);
  }
  return since > range.until ? gaps : [...gaps, { since, until: range.until }];
}

/** The spans of one question, which is a query without its times. */
class CountCache {
  private readonly range: TimeRange;
  private readonly question: CaseCountQuery;
  private readonly table: string;
  private readonly key: [scope: string, query: string];

  constructor(
    private readonly database: SqlDatabase,
    query: CaseCountQuery,
    private readonly link: string | undefined,
  ) {
    const { category, partitions, undated, kinds, decisions, labels, by, fact, subjects } = query;
    this.range = rangeOf(query);
    this.question = { category, partitions, undated, kinds, decisions, labels, by, fact, subjects };
    this.table = `${database.dialect.schema}case_counts`;
    this.key = [link ?? category, digest(JSON.stringify(this.question))];
  }

  /** Those that touch the query's range, in order. */
  async spans(): Promise<Span[]> {
    const stored = await this.read();
    const missing: TimeRange[] = [];
    for (const gap of gapsBetween(stored, this.range)) missing.push(...(await this.cut(gap)));
    if (missing.length === 0 && stored.every(({ counts }) => counts !== null)) return stored;
    // A role that may not write, or a locked file, gets the same answer from the rows.
    await Promise.allSettled([this.add(missing)]);
    return this.read();
  }

  private async read(): Promise<Span[]> {
    const { since, until } = this.range;
    const columns = { since: 'since', until: 'until', token: 'token', counts: 'counts' };
    const reach = { first: 'first_at', last: 'last_at', known: 'last_outcome_at' };
    const rest = `FROM ${this.table} WHERE scope = $1 AND query = $2 AND until >= $3 AND since <= $4`;
    const spans = (await this.database.select({ ...columns, ...reach }, rest, [...this.key, since, until])) as Span[];
    return spans.sort((a, b) => a.since - b.since);
  }

  /** The newest rows get no span, so that a write at the present time deletes none. */
  private async cut({ since, until }: TimeRange): Promise<TimeRange[]> {
    const statement = new CaseStatement(this.database.dialect, this.question);
    const entries = statement.entries(indexPath(this.question), { since, until });
    // The plus sign keeps the order from choosing another index.
    const cuts = await this.database.select(
      { at: 'at' },
      `FROM (SELECT at, row_number() OVER (ORDER BY +at) AS n FROM ${entries}) numbered WHERE n % ${this.link ? LINK_SPAN : CATEGORY_SPAN} = 0 ORDER BY at`,
      statement.values,
    );
    const spans: TimeRange[] = [];
    let from = since;
    for (const next of [...cuts.map(({ at }) => Number(at)), ...(until < this.range.until ? [until + 1] : [])]) {
      if (next < from || from > until) continue;
      // Many rows of one instant get a span of their own.
      spans.push({ since: from, until: Math.max(from, next - 1) });
      from = Math.max(from + 1, next);
    }
    return spans;
  }

  /** A span is stored empty and counted afterwards, so that a write either is in its count or finds it and deletes it. */
  private async add(missing: TimeRange[]): Promise<void> {
    const { database, table } = this;
    const token = randomUUID();
    for (const { since, until } of missing) {
      const sql = `INSERT INTO ${table} (scope, query, since, until, token) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`;
      await database.run(sql, [...this.key, since, until, token], false);
    }
    for (const span of await this.read()) {
      if (span.counts !== null) continue;
      const name = `${span.token} ${span.until}`;
      if (!filling.has(name))
        filling.set(
          name,
          this.fill(span).finally(() => filling.delete(name)),
        );
      await filling.get(name);
    }
  }

  private async fill(span: Span): Promise<void> {
    const { database, question } = this;
    await database.awaitWriters();
    const counts = JSON.stringify(await countRange(database, question, span));
    const statement = new CaseStatement(database.dialect, { category: question.category });
    const [scope, query] = this.key.map((part) => statement.bind(part));
    const sql = `UPDATE ${this.table} SET counts = ${statement.bind(counts)}, (first_at, last_at, last_outcome_at) = (
        SELECT min(at), max(at), max(outcome_at) FROM ${database.dialect.schema}cases
        WHERE case_key IN (SELECT c.case_key FROM ${statement.matching(indexPath(question), span)}))
      WHERE scope = ${scope} AND query = ${query} AND until = ${statement.bind(span.until)} AND token = ${statement.bind(span.token)}`;
    await database.run(sql, statement.values, false);
  }
}
