import type { Pool } from 'pg';
import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { checkBoolean, checkKeys, optional, wholeNumber } from '../../core/input/arguments.js';
import type { CaseCountQuery, CaseQuery } from '../../core/ports/cases.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type {
  ListQuery,
  OnDegraded,
  OnMigrationProgress,
  ScanQuery,
  Store,
  TagRange,
  Write,
} from '../../core/ports/store.js';
import { storeOn } from '../backend.js';
import { Identity } from '../identity.js';
import { SqlCases } from '../sql/sql-cases.js';
import { type Lookup, WORKING_SET } from '../working-set.js';
import { postgresDatabase } from './case-table.js';
import { Database } from './database.js';
import { failureOf } from './failure.js';
import { Indexes, lookUp } from './indexes.js';
import { countRecords, getRecords, listRecords, scanRecords } from './record-table.js';
import { DEFAULT_SCHEMA } from './schema.js';
import { ServerSearch } from './server-search.js';
import { lacksTls, targetOf } from './tls.js';
import { applyWrites } from './writes.js';

/** A table that is made again or truncated gets a new file, and a restore of the server's own files restarts it. */
const IDENTITY = `SELECT pg_relation_filenode(to_regclass($1)) || ' ' || extract(epoch FROM pg_postmaster_start_time()) AS name`;
const CLOCK = 'SELECT extract(epoch FROM clock_timestamp())::float8 * 1000 AS time';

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
    ...storeOnPool(options),
    address: { names: () => ['Postgres', host, database, options.schema ?? DEFAULT_SCHEMA] },
  };
}

/** Without `creates`, it makes no schema. */
export function storeOnPool(options: PostgresStoreOptions, { ownsPool = false, creates = true } = {}): Store {
  const { pool, schema = DEFAULT_SCHEMA } = options;
  const upgrade = optional('migrate', options.migrate, checkBoolean) ?? true;
  const cachedMemories = optional('cachedMemories', options.cachedMemories, wholeNumber(0, 200_000));
  const database = new Database(pool, schema, { create: creates && upgrade, upgrade });
  let cases: SqlCases;
  let indexes: Indexes;
  let server: ServerSearch;
  let emit: Emit | undefined;

  function startAgain(): void {
    database.checkAgain();
    cases = new SqlCases(postgresDatabase(database));
    indexes = new Indexes(database);
    server = new ServerSearch(database);
  }
  startAgain();
  const identity = new Identity(startAgain);
  async function look(): Promise<number> {
    const [row] = await database.rows<{ name: string | null }>(IDENTITY, `${database.schema}.records`);
    return identity.see(row?.name ?? null);
  }

  // With no listener, a restart of the server would end the process.
  const onIdleError = (error: Error): void =>
    emit?.({ type: 'degraded', part: 'connection', reason: failureOf(error).message });
  pool.on('error', onIdleError);

  return storeOn({
    remote: true,
    keySource: 'required',
    apply: async (writes: readonly Write[]) => {
      await cases.startLinks(writes);
      await applyWrites(database, writes);
      return 'primary';
    },
    get: (keys: readonly string[]) => getRecords(database, keys),
    list: (query: ListQuery) => listRecords(database, query),
    scan: (query: ScanQuery) => scanRecords(database, query),
    count: (range: TagRange) => countRecords(database, range),
    cases: (query: CaseQuery) => cases.select(query),
    countCases: (query: CaseCountQuery) => cases.count(query),
    indexOf: (partition: string) => indexes.indexOf(partition, cachedMemories ?? WORKING_SET.rows),
    lookUp: (partition: string, lookup: Lookup) => lookUp(database, partition, lookup),
    closest: (partition: string, query: CandidateQuery, report?: OnDegraded) =>
      server.closest(partition, query, report),
    migrate: (onProgress?: OnMigrationProgress) => database.migrate(onProgress),
    generation: async () => {
      const generation = await look();
      // The schema is gone, and the next query makes it again.
      return identity.isBlank ? look() : generation;
    },
    clock: async () => (await database.rows<{ time: number }>(CLOCK))[0]?.time,
    scrub: async (partitions: ReadonlySet<string>) => {
      for (const partition of partitions) indexes.held.delete(partition);
    },
    observe: (listener: Emit) => {
      emit = listener;
    },
    close: async () => {
      if (database.closed) return;
      database.closed = true;
      indexes.held.clear();
      if (ownsPool) await pool.end();
      else pool.off('error', onIdleError);
    },
  });
}
