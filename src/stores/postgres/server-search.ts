import { LRUCache } from 'lru-cache';
import type { CandidateQuery } from '../../core/ports/search.js';
import type { OnDegraded } from '../../core/ports/store.js';
import type { IndexRow } from '../../memory/search/index/block.js';
import type { Closest } from '../backend.js';
import { partitionTerms, requiredTerms } from '../working-set.js';
import type { Database } from './database.js';
import { conditions, selectHeads } from './indexes.js';

/** How many rows the words bring, and the meaning, beside the query's limit. */
const ROWS = 100;
/** The rarest words of a request find its candidates, up to about this many postings. */
const POSTINGS = 5000;
const MOST_WORDS = 64;
/** A word count this large changes slowly, and is slow to compute. */
const COMMON = 200;
const COUNTS_LAST_MS = 60_000;

/** Has Postgres find the best matches of a request's words and meaning, among rows that a working set lacks. */
export class ServerSearch {
  private readonly totals = new LRUCache<string, { rows: number; length: number }>({
    max: 10_000,
    ttl: COUNTS_LAST_MS,
  });
  private readonly frequencies = new LRUCache<number, number>({ max: 100_000, ttl: COUNTS_LAST_MS });

  constructor(private readonly database: Database) {}

  async closest(partition: string, query: CandidateQuery, report?: OnDegraded): Promise<Closest> {
    const [byWords, byMeaning] = await Promise.all([
      query.facts.length === 0 && query.words.length > 0 ? this.byWords(partition, query) : undefined,
      this.byMeaning(partition, query, report),
    ]);
    return { ...byWords, rows: [...(byWords?.rows ?? []), ...byMeaning] };
  }

  private async byWords(partition: string, query: CandidateQuery): Promise<Closest> {
    const words = query.words.slice(0, MOST_WORDS);
    const terms = partitionTerms(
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
    const best = `terms && '{${rare.map(({ term }) => term)}}' ORDER BY (${score}) / (1.36 + words * ${0.44 / (totals.length / totals.rows || 1)}::float8) DESC, at DESC`;
    return {
      rows: rare.length > 0 ? await this.select(partition, query, best) : [],
      totals: { ...totals, frequencies: new Map(words.map(({ feature }, i) => [feature, counts[i] ?? 0])) },
    };
  }

  private async byMeaning(partition: string, query: CandidateQuery, report?: OnDegraded): Promise<IndexRow[]> {
    if (!query.meaning) return [];
    const [{ space, vector }, from] = [query.meaning, this.database.vectorSchema];
    if (from)
      return this.select(
        partition,
        query,
        `space = ${space} ORDER BY embedding::${from}.vector OPERATOR(${from}.<=>) '[${vector}]'`,
      );
    const reason =
      'This category is too large to search all of it by meaning without pgvector, so older memories were found by their words alone. Run CREATE EXTENSION vector, and restart.';
    report?.({ part: 'recall', reason });
    return [];
  }

  /** `best` is a condition with its order, and holds numbers only. */
  private select(partition: string, query: CandidateQuery, best: string): Promise<IndexRow[]> {
    const { since = -Infinity, until = Infinity } = query;
    const limit = ROWS + query.limit;
    const filter = conditions(partition, { terms: requiredTerms(query), limit });
    const sql = `SELECT head FROM ${this.database.schema}.records WHERE ${filter} AND ${best} LIMIT $4`;
    return selectHeads(this.database, sql, partition, since, until, limit);
  }

  private async totalsOf(partition: string): Promise<{ rows: number; length: number }> {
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
