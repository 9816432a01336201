import { resolve } from 'node:path';
import * as v from 'valibot';
import type { Emit } from '../../core/events.js';
import { type Input, options, parseOptions, satisfying } from '../../core/input/schema.js';
import type { CaseCountQuery, CaseQuery } from '../../core/ports/cases.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type { ListQuery, OnMigrationProgress, ScanQuery, Store, TagRange, Write } from '../../core/ports/store.js';
import { steadyClock } from '../../core/records/store-time.js';
import { storeOn } from '../backend.js';
import { runMigration } from '../migration.js';
import { SqlCases } from '../sql/sql-cases.js';
import type { Lookup } from '../working-set.js';
import { compactAfter } from './block-table.js';
import { sqliteDatabase } from './case-table.js';
import { countRecords } from './day-sums.js';
import { lookUp } from './entry-table.js';
import { sqliteError } from './failure.js';
import { commitBatches, GroupCommit } from './group-commit.js';
import { type Disk, detectDisk } from './hosts.js';
import { LocalIndexes } from './indexes.js';
import { keyFileOf } from './key-file.js';
import { LocalFile } from './local-file.js';
import { defaultLocation, type Location } from './location.js';
import { listRecords, readRecords, scanRecords } from './record-table.js';

const PATH = satisfying<string>(
  "a file's path (for a store in memory, use memoryStore from genkitx-hindsight/testing)",
  (path) => typeof path === 'string' && path.trim() !== '' && !path.includes('\0') && path !== ':memory:',
);

const OPTIONS = options({
  /** `.hindsight/hindsight.db` when absent. */
  path: v.optional(PATH),
  /** Whether the file's disk vanishes with the instance. `HINDSIGHT_VOLATILE` when absent. On a serverless host, a primary store needs one of them. */
  volatile: v.optional(v.boolean()),
});

export type LocalStoreOptions = Input<typeof OPTIONS>;

/**
 * One SQLite file, safe across processes. It is made on first use.
 *
 * @example
 * ```ts
 * import { createHindsight, localStore } from 'genkitx-hindsight';
 *
 * const hindsight = createHindsight({ store: localStore({ path: 'loans.db' }) });
 * ```
 */
export function localStore(given: LocalStoreOptions = {}): Store {
  const { path, volatile } = parseOptions('localStore', OPTIONS, given);
  if (path === undefined) return storeInDefaultFolder('hindsight.db', volatile);
  const disk = detectDisk(volatile);
  const location = { path: resolve(path), volatile: disk.volatile };
  return fileStore(location.path, disk, () => location);
}

export function storeInDefaultFolder(file: string, volatile?: boolean): Store {
  const cwd = process.cwd();
  const disk = detectDisk(volatile);
  return fileStore(resolve(cwd, '.hindsight', file), disk, () => defaultLocation(cwd, file, disk.volatile));
}

/** `locate` gives the file's final place as it opens, and `path` names it until then. */
function fileStore(path: string, { checkAsPrimary }: Disk, locate: () => Location): Store {
  const file = new LocalFile(path, locate, dropCaches);
  const { using } = file;
  let indexes = new LocalIndexes(using);
  let cases = new SqlCases(sqliteDatabase(using));
  function dropCaches(): void {
    indexes = new LocalIndexes(using);
    cases = new SqlCases(sqliteDatabase(using));
  }
  const writer = new GroupCommit(async (batches) => {
    await cases.startLinks(batches.flat());
    const failures = await using((connection) => commitBatches(connection, batches));
    // The writes are stored, and a later one compacts what this one could not.
    await Promise.allSettled([compactAfter(using, batches.flat())]);
    return failures.map((failure) => failure && sqliteError(file.path, failure));
  });
  return storeOn({
    keySource: keyFileOf(() => file.path),
    checkAsPrimary,
    apply: async (writes: readonly Write[]) => {
      await writer.apply(writes);
      return file.volatile ? 'volatile' : 'primary';
    },
    get: async (keys: readonly string[]) => {
      const stored = await using((connection) => readRecords(connection, keys));
      return keys.map((key) => stored.get(key));
    },
    list: (query: ListQuery) => using((connection) => listRecords(connection, query)),
    scan: (query: ScanQuery) => using((connection) => scanRecords(connection, query)),
    count: (range: TagRange) => using((connection) => countRecords(connection, range)),
    cases: (query: CaseQuery) => cases.select(query),
    countCases: (query: CaseCountQuery) => cases.count(query),
    indexOf: (partition: string, query: CandidateQuery) => indexes.indexOf(partition, query),
    lookUp: (partition: string, lookup: Lookup) => lookUp(using, partition, lookup),
    migrate: (onProgress?: OnMigrationProgress) => runMigration(file.migration, onProgress),
    generation: () => file.generation(),
    scrub: () => file.scrub(),
    clock: steadyClock,
    observe: (emit: Emit) => {
      file.emit = emit;
    },
    close: async () => {
      // A write that waits for a lock is not given up.
      await writer.idle();
      dropCaches();
      file.close();
    },
  });
}
