import { LRUCache } from 'lru-cache';
import type { CandidateQuery } from '../../core/ports/search.js';
import type { OnDegraded } from '../../core/ports/store.js';
import { PartitionIndex } from '../../memory/search/index/partition-index.js';
import type { Indexed } from '../backend.js';
import type { Database } from './database.js';
import { EndedRows } from './ended-rows.js';
import { rowsIn } from './indexes.js';
import { termsIn } from './record-table.js';

/** How many rows each signal may bring, beside the query's limit. */
const ROWS = { words: 100, meaning: 100, label: 12, facts: 2000 };
/** The rarest words of a request find its candidates, up to about this many postings. */
const POSTINGS = 5000;
const MOST_WORDS = 64;
/** A count this large changes slowly, and is slow to take. */
const COMMON = 200;
const COUNTS_LAST_MS = 60_000;

/** Has Postgres's indexes pick a bounded set of candidates, in a partition that is too large to hold in the process. */
export class ServerSearch {
  private readonly totals = new LRUCache<string, { rows: number; length: number }>({
    max: 10_000,
    ttl: COUNTS_LAST_MS,
  });
  private readonly frequencies = new LRUCache<number, number>({ max: 100_000, ttl: COUNTS_LAST_MS });

  private readonly endedRows: EndedRows;

  constructor(private readonly database: Database) {
    this.endedRows = new EndedRows(database);
  }

  async totalsOf(partition: string): Promise<{ rows: number; length: number }> {
    const known = this.totals.get(partition);
    if (known) return known;
    const sql = `SELECT count(words)::float8 AS rows, coalesce(sum(words::float8), 0) AS length FROM ${this.database.schema}.records WHERE part = $1`;
    const [totals = { rows: 0, length: 0 }] = await this.database.rows<{ rows: number; length: number }>(
      sql,
      partition,
    );
    if (totals.rows >= COMMON) this.totals.set(partition, totals);
    return totals;
  }

  async sample(partition: string, query: CandidateQuery, report?: OnDegraded): Promise<Indexed> {
    const words = query.words.slice(0, MOST_WORDS);
    const terms = termsIn(
      partition,
      words.map(({ feature }) => feature),
    );
    const [totals, counts] = await Promise.all([this.totalsOf(partition), this.frequenciesOf(terms)]);
    const weighed = words.map(({ weight, telling }, i) => {
      const [term = 0, count = 0] = [terms[i], counts[i]];
      return { term, count, telling, weight: weight * Math.log(1 + Math.max(1, totals.rows - count) / (count + 0.5)) };
    });
    let postings = 0;
    const rare = weighed
      .filter(({ count, telling }) => count > 0 && telling !== 'no')
      .sort((a, b) => a.count - b.count)
      .filter(({ count }, i) => {
        postings += count;
        return i === 0 || postings <= POSTINGS;
      });
    // A bare decimal would be a numeric, whose arithmetic is far slower.
    const score = weighed
      .filter(({ count }) => count > 0)
      .map(({ term, weight }) => `CASE WHEN ${term} = ANY(terms) THEN ${weight}::float8 ELSE 0 END`)
      .join(' + ');
    const { facts, required, sameFacts, meaning, limit } = query;
    const labels = [sameFacts, ...(query.labels ?? [])].filter((label) => label !== undefined);
    const picks = [
      ...(rare.length > 0
        ? [
            `terms && '{${rare.map(({ term }) => term)}}' ORDER BY (${score}) / (1.36 + words * ${0.44 / (totals.length / totals.rows || 1)}::float8) DESC, at DESC LIMIT ${ROWS.words + limit}`,
          ]
        : []),
      // "+ 0" keeps the planner from walking the whole partition by time in search of a rare label.
      ...termsIn(partition, labels).map((term) => `terms @> '{${term}}' ORDER BY at + 0 DESC LIMIT ${ROWS.label}`),
      ...(facts.length > 0 || (required.length > 0 && words.length === 0)
        ? [`true ORDER BY at DESC LIMIT ${ROWS.facts}`]
        : []),
      ...(query.ended ? [await this.endedRows.pick(partition, query, totals.rows)] : []),
      ...(meaning ? this.nearest(meaning, limit, report) : []),
    ];
    const index = new PartitionIndex();
    const rows = rowsIn(picks.length > 0 ? await this.headsOf(partition, query, picks) : null);
    index.add(rows);
    const sampled = (feature: number): number => rows.filter(({ entry }) => entry?.features.includes(feature)).length;
    const unseen = {
      rows: Math.max(0, totals.rows - rows.length),
      length: Math.max(
        0,
        rows.reduce((left, { entry }) => left - (entry?.length ?? 0), totals.length),
      ),
      frequencies: new Map(words.map(({ feature }, i) => [feature, Math.max(0, (counts[i] ?? 0) - sampled(feature))])),
    };
    return { index, unseen };
  }

  private nearest(
    { space, vector }: NonNullable<CandidateQuery['meaning']>,
    limit: number,
    report?: OnDegraded,
  ): string[] {
    const from = this.database.vectorSchema;
    if (from)
      return [
        `space = ${space} ORDER BY embedding::${from}.vector OPERATOR(${from}.<=>) '[${vector}]' LIMIT ${ROWS.meaning + limit}`,
      ];
    const reason =
      'This category is too large to search by meaning without pgvector, so only its words found candidates. Run CREATE EXTENSION vector, and restart.';
    report?.({ part: 'recall', reason });
    return [];
  }

  /** Each pick is a condition with its order and limit, and holds numbers only. */
  private async headsOf(partition: string, query: CandidateQuery, picks: readonly string[]): Promise<string | null> {
    const { since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY, required } = query;
    const table = `${this.database.schema}.records`;
    const anyOf = (label: number): string =>
      `terms && '{${termsIn(partition, query.alternatives?.[label] ?? [label])}}'`;
    const filter = required.map(anyOf).join(' AND ') || 'terms IS NOT NULL';
    const keys = picks.map(
      (pick) => `(SELECT key FROM ${table} WHERE part = $1 AND at BETWEEN $2 AND $3 AND ${filter} AND ${pick})`,
    );
    const sql = `SELECT string_agg(head, ',') AS heads FROM ${table} WHERE key = ANY(ARRAY(${keys.join(' UNION ')}))`;
    return (await this.database.rows<{ heads: string | null }>(sql, partition, since, until))[0]?.heads ?? null;
  }

  private async frequenciesOf(terms: readonly number[]): Promise<number[]> {
    const counts = new Map(terms.map((term) => [term, this.frequencies.get(term)]));
    const unknown = terms.filter((term) => counts.get(term) === undefined);
    const sql = `SELECT term, (SELECT count(*)::integer FROM ${this.database.schema}.records WHERE terms @> ARRAY[term]) AS count FROM unnest($1::integer[]) term`;
    for (const { term, count } of unknown.length > 0
      ? await this.database.rows<{ term: number; count: number }>(sql, unknown)
      : []) {
      counts.set(term, count);
      if (count >= COMMON) this.frequencies.set(term, count);
    }
    return terms.map((term) => counts.get(term) ?? 0);
  }
}
