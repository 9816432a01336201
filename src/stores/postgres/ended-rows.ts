import { LRUCache } from 'lru-cache';
import type { CandidateQuery } from '../../core/ports/search.js';
import type { Database } from './database.js';

const ROWS = 2000;
/** In a partition with more rows than this, the search is too slow to make for every run. */
const SEARCHED_EACH_TIME = 20_000;
const LASTS_MS = 60_000;

/** Finds the newest rows that have ended, which may lie behind any number of open ones. */
export class EndedRows {
  private readonly keys = new LRUCache<string, string[], string>({
    max: 200,
    ttl: LASTS_MS,
    allowStale: true,
    fetchMethod: async (name: string, _: unknown, { context }: { context: string }): Promise<string[]> => {
      const sql = `SELECT key FROM ${this.database.schema}.records WHERE part = $1 AND ${context}`;
      return (await this.database.rows<{ key: string }>(sql, name.split(' ')[0])).map(({ key }) => key);
    },
  });

  constructor(private readonly database: Database) {}

  /** A condition with its order and limit, of numbers and digests only. */
  async pick(partition: string, { ended = {}, required, until }: CandidateQuery, rows: number): Promise<string> {
    const { label, matured, most = ROWS } = ended;
    // A head is JSON, in which users' text has its quotation marks escaped, so only a record's own events match.
    const told = label === undefined ? `head LIKE '%"events":[{%'` : `head ~ '"label":${label}[,}]'`;
    const search = `(${matured === undefined ? told : `at <= ${matured} OR ${told}`}) ORDER BY at DESC LIMIT ${most}`;
    const isUsual = label === undefined && until === undefined && required.length === 0 && most === ROWS;
    if (!isUsual || rows <= SEARCHED_EACH_TIME) return search;
    const keys = await this.keys.fetch(`${partition} ${matured !== undefined}`, { context: search });
    return `key = ANY('{${(keys ?? []).filter((key) => /^[\da-f]+$/.test(key))}}')`;
  }
}
