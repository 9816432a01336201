import type { Pool } from 'pg';
import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { checkBoolean, checkKeys, optional, wholeNumber } from '../../core/input/arguments.js';
import type { CaseCount, CaseCountQuery, CaseQuery, CaseRow } from '../../core/ports/cases.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type {
  Count,
  Durability,
  ListQuery,
  MigrationProgress,
  OnDegraded,
  OnMigrationProgress,
  ScanQuery,
  Store,
  TagRange,
  Write,
} from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import type { IndexRow } from '../../memory/search/index/block.js';
import { type Backend, type Closest, type Indexed, storeOn } from '../backend.js';
import { Identity } from '../identity.js';
import { SqlCases } from '../sql/sql-cases.js';
import { type Lookup, WORKING_SET } from '../working-set.js';
import { postgresDatabase } from './case-table.js';
import { Database } from './database.js';
import { failureOf } from './failure.js';
import { Indexes, lookUp } from './indexes.js';
import { applyWrites, countRecords, getRecords, listRecords, scanRecords } from './record-table.js';
import { DEFAULT_SCHEMA } from './schema.js';
import { ServerSearch } from './server-search.js';
import { lacksTls, targetOf } from './tls.js';

export interface PostgresStoreOptions {
  /** Yours, and never ended by the store. */
  pool: Pool;
  /** "hindsight" when absent. */
  schema?: string;
  /** False never changes the schema, and leaves that to a DBA. */
  migrate?: boolean;
  /** A scope with up to this many memories (11,000) is ranked whole. Of a larger one, a process holds a working set of this size. */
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
    address: { names: () => ['Postgres', host, database, options.schema ?? DEFAULT_SCHEMA] },
  };
}

export class PostgresBackend implements Backend {
  readonly remote = true;
  readonly keySource = 'required';
  private readonly pool: Pool;
  private readonly database: Database;
  private tables!: SqlCases;
  private indexes!: Indexes;
  private server!: ServerSearch;
  private readonly identity = new Identity(() => this.startAgain());
  private readonly cachedMemories?: number;
  private emit?: Emit;
  private closed = false;

  constructor(
    { pool, schema = DEFAULT_SCHEMA, migrate, cachedMemories }: PostgresStoreOptions,
    private readonly ownsPool = false,
    creates = true,
  ) {
    this.pool = pool;
    const upgrade = optional('migrate', migrate, checkBoolean) ?? true;
    this.database = new Database(pool, schema, { create: creates && upgrade, upgrade });
    this.startAgain();
    this.cachedMemories = optional('cachedMemories', cachedMemories, wholeNumber(0, 200_000));
    pool.on('error', this.onIdleError);
  }

  async apply(writes: readonly Write[]): Promise<Durability> {
    const database = this.open();
    await this.tables.startLinks(writes);
    await applyWrites(database, writes);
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

  async cases(query: CaseQuery): Promise<CaseRow[]> {
    this.open();
    return this.tables.cases(query);
  }

  async countCases(query: CaseCountQuery): Promise<CaseCount[]> {
    this.open();
    return this.tables.countCases(query);
  }

  async migrate(onProgress?: OnMigrationProgress): Promise<MigrationProgress> {
    return this.open().migrate(onProgress);
  }

  async count(range: TagRange): Promise<Count> {
    return countRecords(this.open(), range);
  }

  async indexOf(partition: string): Promise<Indexed> {
    this.open();
    return this.indexes.indexOf(partition, this.cachedMemories ?? WORKING_SET.rows);
  }

  async lookUp(partition: string, lookup: Lookup): Promise<IndexRow[]> {
    return lookUp(this.open(), partition, lookup);
  }

  closest(partition: string, query: CandidateQuery, report?: OnDegraded): Promise<Closest> {
    return this.server.closest(partition, query, report);
  }

  /** A table that is made again or truncated gets a new file, and a restore of the server's own files restarts it. */
  async generation(): Promise<number> {
    const sql = `SELECT pg_relation_filenode(to_regclass($1)) || ' ' || extract(epoch FROM pg_postmaster_start_time()) AS name`;
    const look = async (): Promise<number> => {
      const [row] = await this.open().rows<{ name: string | null }>(sql, `${this.database.schema}.records`);
      return this.identity.see(row?.name ?? null);
    };
    const generation = await look();
    // The schema is gone, and the next query makes it again.
    return this.identity.isBlank ? look() : generation;
  }

  async clock(): Promise<number | undefined> {
    const sql = 'SELECT extract(epoch FROM clock_timestamp())::float8 * 1000 AS time';
    return (await this.open().rows<{ time: number }>(sql))[0]?.time;
  }

  async scrub(partitions: ReadonlySet<string>): Promise<void> {
    for (const partition of partitions) this.indexes.held.delete(partition);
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

  private startAgain(): void {
    this.database.checkAgain();
    this.tables = new SqlCases(postgresDatabase(this.database));
    this.indexes = new Indexes(this.database);
    this.server = new ServerSearch(this.database);
  }

  private open(): Database {
    if (this.closed) throw new HindsightError('store_closed', 'The Postgres store is closed. Make a new one.');
    return this.database;
  }
}
