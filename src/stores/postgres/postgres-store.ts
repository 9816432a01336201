import type { Pool } from 'pg';
import * as v from 'valibot';
import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { type Input, options, parseOptions, unchecked, wholeNumber } from '../../core/input/schema.js';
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
import { DatabaseIdentity } from '../identity.js';
import { SqlCases } from '../sql/sql-cases.js';
import { type Lookup, WORKING_SET } from '../working-set.js';
import { postgresDatabase } from './case-table.js';
import { Database } from './database.js';
import { postgresError } from './failure.js';
import { lookUp, PostgresIndexes } from './indexes.js';
import { applyWrites, countRecords, getRecords, listRecords, scanRecords } from './record-table.js';
import { DEFAULT_SCHEMA } from './schema.js';
import { ServerSearch } from './server-search.js';
import { connectionTarget, lacksTls } from './tls.js';

/** A table that is made again or truncated gets a new file, and a restore of the server's own files restarts it. */
const IDENTITY = `SELECT pg_relation_filenode(to_regclass($1)) || ' ' || extract(epoch FROM pg_postmaster_start_time()) AS name`;
const CLOCK = 'SELECT extract(epoch FROM clock_timestamp())::float8 * 1000 AS time';

const OPTIONS = options({
  /** Yours, and never ended by the store. */
  pool: v.custom<Pool>(
    (pool) => typeof Object(pool).totalCount === 'number',
    "is not a pool. Pass { pool: new Pool(…) }, from 'pg'.",
  ),
  /** "hindsight" when absent. */
  schema: v.optional(unchecked<string>(), DEFAULT_SCHEMA),
  /** False never changes the schema, and leaves that to a DBA. */
  migrate: v.optional(v.boolean(), true),
  /** A scope with up to this many memories (11,000) is ranked whole. Of a larger one, a process holds a working set of this size. */
  cachedMemories: v.optional(wholeNumber(0, 200_000)),
});

export type PostgresStoreOptions = Input<typeof OPTIONS>;

/** A store in a schema of your Postgres database, which it makes on first use. */
export function postgresStore(given: PostgresStoreOptions): Store {
  const { pool, schema } = parseOptions('postgresStore', OPTIONS, given);
  const { host, database } = connectionTarget(pool.options);
  // The pool is the caller's, so it is refused rather than changed.
  if (lacksTls(pool.options)) {
    throw new HindsightError(
      'store_misconfigured',
      `This pool would reach ${host} in plain text. Give it ssl: true, or ssl: false on a network that you trust.`,
    );
  }
  return {
    ...storeOnPool(given),
    address: { names: () => ['Postgres', host, database, schema] },
  };
}

/** Without `creates`, it makes no schema. */
export function storeOnPool(given: PostgresStoreOptions, { ownsPool = false, creates = true } = {}): Store {
  const { pool, schema, migrate: upgrade, cachedMemories } = parseOptions('postgresStore', OPTIONS, given);
  const database = new Database(pool, schema, { create: creates && upgrade, upgrade });
  let cases: SqlCases;
  let indexes: PostgresIndexes;
  let server: ServerSearch;
  let emit: Emit | undefined;

  function startAgain(): void {
    database.checkAgain();
    cases = new SqlCases(postgresDatabase(database));
    indexes = new PostgresIndexes(database);
    server = new ServerSearch(database);
  }
  startAgain();
  const identity = new DatabaseIdentity(startAgain);
  async function look(): Promise<number> {
    const [row] = await database.rows<{ name: string | null }>(IDENTITY, `${database.schema}.records`);
    return identity.see(row?.name ?? null);
  }

  // With no listener, a restart of the server would end the process.
  const onIdleError = (error: Error): void =>
    emit?.({ type: 'degraded', part: 'connection', reason: postgresError(error).message });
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
