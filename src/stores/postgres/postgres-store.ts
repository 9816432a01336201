import type { Pool } from 'pg';
import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { checkBoolean, checkKeys, optional, wholeNumber } from '../../core/input/arguments.js';
import type { CandidateQuery, Found, Tally, TallyQuery } from '../../core/ports/search.js';
import type {
  Count,
  Durability,
  Erasure,
  ErasureResult,
  ListQuery,
  OnDegraded,
  ScanQuery,
  Store,
  TagRange,
  Write,
} from '../../core/ports/store.js';
import { eraseRecords } from '../../core/records/erasure.js';
import type { StoredRecord } from '../../core/records/record.js';
import { tally } from '../../search/index/tally.js';
import { rank } from '../../search/rank.js';
import { Database } from './database.js';
import { failureOf } from './failure.js';
import { IndexCache } from './index-cache.js';
import { applyWrites, countRecords, getRecords, listRecords, scanRecords } from './record-table.js';
import { DEFAULT_SCHEMA } from './schema.js';
import { type Sample, ServerSearch } from './server-search.js';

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
  return new PostgresStore(options);
}

export class PostgresStore implements Store {
  readonly remote = true;
  private readonly pool: Pool;
  private readonly database: Database;
  private readonly indexes: IndexCache;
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
    this.indexes = new IndexCache(this.database);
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

  async candidates(query: CandidateQuery, report?: OnDegraded): Promise<Found> {
    this.open();
    const found = await Promise.all(query.partitions.map((partition) => this.indexFor(partition, query, report)));
    return rank(
      found.map(({ index }) => index),
      { ...query, unseen: found.flatMap(({ unseen }) => unseen ?? []) },
    );
  }

  async tally({ partition, until }: TallyQuery): Promise<readonly Tally[]> {
    this.open();
    return tally(await this.indexes.indexOf(partition), until);
  }

  erase(erasure: Erasure): Promise<ErasureResult> {
    return eraseRecords(this, erasure).finally(() => this.indexes.clear());
  }

  observe(emit: Emit): void {
    this.emit = emit;
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    this.indexes.clear();
    if (this.ownsPool) await this.pool.end();
    else this.pool.off('error', this.onIdleError);
  }

  /** With no listener, a restart of the server would end the process. */
  private readonly onIdleError = (error: Error): void => {
    this.emit?.({ type: 'degraded', part: 'connection', reason: failureOf(error).message });
  };

  private async indexFor(
    partition: string,
    query: CandidateQuery,
    report?: OnDegraded,
  ): Promise<Pick<Sample, 'index'> & Partial<Sample>> {
    const size = this.indexes.sizeOf(partition) ?? (await this.server.totalsOf(partition)).rows;
    if (size <= this.cachedMemories) return { index: await this.indexes.indexOf(partition) };
    this.indexes.drop(partition);
    return this.server.sample(partition, query, report);
  }

  private open(): Database {
    if (this.closed) throw new HindsightError('store_closed', 'The Postgres store is closed. Make a new one.');
    return this.database;
  }
}
