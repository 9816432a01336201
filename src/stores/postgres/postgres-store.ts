import type { Pool } from 'pg';
import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { checkBoolean, checkKeys, optional, wholeNumber } from '../../core/input/arguments.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type {
  Count,
  Durability,
  ListQuery,
  OnDegraded,
  ScanQuery,
  Store,
  TagRange,
  Write,
} from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { type Backend, type Indexed, storeOn } from '../backend.js';
import { Database } from './database.js';
import { failureOf } from './failure.js';
import { Indexes } from './indexes.js';
import { applyWrites, countRecords, getRecords, listRecords, scanRecords } from './record-table.js';
import { DEFAULT_SCHEMA } from './schema.js';
import { ServerSearch } from './server-search.js';
import { lacksTls, targetOf } from './tls.js';

const DEFAULT_CACHED_MEMORIES = 50_000;

export interface PostgresStoreOptions {
  /** Yours, and never ended by the store. */
  pool: Pool;
  /** "hindsight" when absent. */
  schema?: string;
  /** False never changes the schema, and leaves that to a DBA. */
  migrate?: boolean;
  /** A scope with up to this many memories (50,000) is ranked whole, in the process. In a larger one, Postgres picks the candidates. */
  cachedMemories?: number;
}

/** A store in a schema of your Postgres database, which it makes on first use. */
export function postgresStore(options: PostgresStoreOptions): Store {
  checkKeys('postgresStore', options, ['pool', 'schema', 'migrate', 'cachedMemories']);
  if (typeof options.pool?.totalCount !== 'number') {
    throw new HindsightError('invalid_argument', "`pool` is not a pool. Pass { pool: new Pool(…) }, from 'pg'.");
  }
  const { host, database } = targetOf(options.pool.options);
  // The pool is the caller's, so it is refused rather than changed.
  if (lacksTls(options.pool.options)) {
    throw new HindsightError(
      'store_misconfigured',
      `This pool would reach ${host} in plain text. Give it ssl: true, or ssl: false on a network that you trust.`,
    );
  }
  return {
    ...storeOn(new PostgresBackend(options)),
    address: () => ['Postgres', host, database, options.schema ?? DEFAULT_SCHEMA],
  };
}

export class PostgresBackend implements Backend {
  readonly remote = true;
  readonly keySource = 'required';
  private readonly pool: Pool;
  private readonly database: Database;
  private readonly indexes: Indexes;
  private readonly server: ServerSearch;
  private readonly cachedMemories: number;
  private emit?: Emit;
  private closed = false;

  constructor(
    { pool, schema = DEFAULT_SCHEMA, migrate, cachedMemories }: PostgresStoreOptions,
    private readonly ownsPool = false,
  ) {
    this.pool = pool;
    this.database = new Database(pool, schema, optional('migrate', migrate, checkBoolean) ?? true);
    this.indexes = new Indexes(this.database);
    this.server = new ServerSearch(this.database);
    this.cachedMemories =
      optional('cachedMemories', cachedMemories, wholeNumber(0, 200_000)) ?? DEFAULT_CACHED_MEMORIES;
    pool.on('error', this.onIdleError);
  }

  async apply(writes: readonly Write[]): Promise<Durability> {
    await applyWrites(this.open(), writes);
    return 'primary';
  }

  async get(keys: readonly string[]): Promise<(StoredRecord | undefined)[]> {
    return getRecords(this.open(), keys);
  }

  async list(query: ListQuery): Promise<StoredRecord[]> {
    return listRecords(this.open(), query);
  }

  async scan(query: ScanQuery): Promise<StoredRecord[]> {
    return scanRecords(this.open(), query);
  }

  async count(range: TagRange): Promise<Count> {
    return countRecords(this.open(), range);
  }

  async indexOf(partition: string, query?: CandidateQuery, report?: OnDegraded): Promise<Indexed> {
    this.open();
    const { indexes, server } = this;
    if (!query || query.whole) return indexes.indexOf(partition);
    const held = indexes.held.get(partition)?.index;
    const size = held ? held.size - held.replacedRows : (await server.totalsOf(partition)).rows;
    if (size <= this.cachedMemories) return indexes.indexOf(partition);
    indexes.held.delete(partition);
    return server.sample(partition, query, report);
  }

  async clock(): Promise<number | undefined> {
    const sql = 'SELECT extract(epoch FROM clock_timestamp())::float8 * 1000 AS time';
    return (await this.open().rows<{ time: number }>(sql))[0]?.time;
  }

  async scrub(): Promise<void> {
    this.indexes.held.clear();
  }

  observe(emit: Emit): void {
    this.emit = emit;
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    this.indexes.held.clear();
    if (this.ownsPool) await this.pool.end();
    else this.pool.off('error', this.onIdleError);
  }

  /** With no listener, a restart of the server would end the process. */
  private readonly onIdleError = (error: Error): void => {
    this.emit?.({ type: 'degraded', part: 'connection', reason: failureOf(error).message });
  };

  private open(): Database {
    if (this.closed) throw new HindsightError('store_closed', 'The Postgres store is closed. Make a new one.');
    return this.database;
  }
}
