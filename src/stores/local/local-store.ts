import { existsSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { checkBoolean, checkKeys, invalid, optional } from '../../core/input/arguments.js';
import type { CaseCount, CaseCountQuery, CaseQuery, CaseRow } from '../../core/ports/cases.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type {
  Count,
  Durability,
  ListQuery,
  MigrationProgress,
  OnMigrationProgress,
  ScanQuery,
  Store,
  TagRange,
  Write,
} from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { steadyClock } from '../../core/records/store-time.js';
import { changesOf, keyOf } from '../../core/records/writes.js';
import type { IndexRow } from '../../memory/search/index/block.js';
import { type Backend, type Indexed, storeOn } from '../backend.js';
import { Identity } from '../identity.js';
import { runMigration } from '../migration.js';
import { SqlCases } from '../sql/sql-cases.js';
import type { Lookup } from '../working-set.js';
import { maintainBlocks } from './block-table.js';
import { sqliteDatabase } from './case-table.js';
import type { Connection, Driver, Using } from './connection.js';
import { countRecords } from './day-sums.js';
import { loadDriver } from './driver.js';
import { lookUp, removeEntries } from './entry-table.js';
import { failureOf, isLocked } from './failure.js';
import { diskOf } from './hosts.js';
import { Indexes } from './indexes.js';
import { ignoreInGit, keyFileOf } from './key-file.js';
import { defaultLocation, type Location } from './location.js';
import { localMigration } from './migration.js';
import { listRecords, readRecords, scanRecords, writeChanges } from './record-table.js';
import { openFile } from './schema.js';

/** How long a call waits for another process's lock, and an erasure for its readers. */
const LOCK_WAIT_MS = 10_000;
const SCRUB_WAIT_MS = 500;
const LONGEST_PAUSE_MS = 20;

export interface LocalStoreOptions {
  /** `.hindsight/hindsight.db` when absent. */
  path?: string;
  /** Whether the file's disk vanishes with the instance. `HINDSIGHT_VOLATILE` when absent. On a serverless host, a primary store needs one of them. */
  volatile?: boolean;
}

/** One SQLite file, safe across processes. It is made on first use. */
export function localStore(options: LocalStoreOptions = {}): Store {
  checkKeys('localStore', options, ['path', 'volatile']);
  const { path } = options;
  const volatile = optional('volatile', options.volatile, checkBoolean);
  if (path === undefined) return storeInDefaultFolder('hindsight.db', volatile);
  if (typeof path !== 'string' || path.trim() === '' || path.includes('\0') || path === ':memory:') {
    throw invalid(
      'path',
      "a file's path (for a store in memory, use memoryStore from genkitx-hindsight/testing)",
      path,
    );
  }
  const disk = diskOf(volatile);
  const location = { path: resolve(path), volatile: disk.volatile };
  return { ...storeOn(new LocalBackend(location.path, () => location)), checkAsPrimary: disk.checkAsPrimary };
}

export function storeInDefaultFolder(file: string, volatile?: boolean): Store {
  const cwd = process.cwd();
  const disk = diskOf(volatile);
  const locate = (): Location => defaultLocation(cwd, file, disk.volatile);
  return {
    ...storeOn(new LocalBackend(resolve(cwd, '.hindsight', file), locate)),
    checkAsPrimary: disk.checkAsPrimary,
  };
}

function inodeOf(path: string): string | null {
  return existsSync(path) ? String(statSync(path, { bigint: true }).ino) : null;
}

interface OpenFile extends Location {
  connection: Connection;
}

class LocalBackend implements Backend {
  readonly keySource = keyFileOf(() => this.path);
  private readonly connected: Using = (work, waits) => this.using(({ connection }) => work(connection), waits);
  private indexes = new Indexes(this.connected);
  private tables = new SqlCases(sqliteDatabase(this.connected));
  private readonly identity = new Identity(() => this.startAgain());
  private readonly migration = localMigration((work) => this.whenUnlocked(({ connection }) => work(connection)));
  private migrating?: Promise<unknown>;
  private isMigrated = false;
  private file?: OpenFile;
  private driver?: Driver;
  private emit?: Emit;
  private scrubbing?: NodeJS.Timeout;
  private readonly writing = new Set<Promise<unknown>>();
  private closed = false;

  constructor(
    private path: string,
    private readonly locate: () => Location,
  ) {}

  async apply(writes: readonly Write[]): Promise<Durability> {
    const writing = this.write(writes);
    this.writing.add(writing);
    return writing.finally(() => this.writing.delete(writing));
  }

  private async write(writes: readonly Write[]): Promise<Durability> {
    await this.tables.startLinks(writes);
    return this.using<Durability>(({ connection, volatile }) =>
      connection.transaction(() => {
        const stored = readRecords(connection, writes.map(keyOf));
        const changes = changesOf(writes, (key) => stored.get(key));
        removeEntries(
          connection,
          changes.flatMap(({ before }) => before ?? []),
        );
        writeChanges(connection, changes);
        maintainBlocks(connection, changes);
        return volatile ? 'volatile' : 'primary';
      }),
    );
  }

  async get(keys: readonly string[]): Promise<(StoredRecord | undefined)[]> {
    const stored = await this.using(({ connection }) => readRecords(connection, keys));
    return keys.map((key) => stored.get(key));
  }

  async list(query: ListQuery): Promise<StoredRecord[]> {
    return this.using(({ connection }) => listRecords(connection, query));
  }

  async scan(query: ScanQuery): Promise<StoredRecord[]> {
    return this.using(({ connection }) => scanRecords(connection, query));
  }

  async cases(query: CaseQuery): Promise<CaseRow[]> {
    return this.tables.cases(query);
  }

  async countCases(query: CaseCountQuery): Promise<CaseCount[]> {
    return this.tables.countCases(query);
  }

  async migrate(onProgress?: OnMigrationProgress): Promise<MigrationProgress> {
    return runMigration(this.migration, onProgress);
  }

  async count(range: TagRange): Promise<Count> {
    return this.using(({ connection }) => countRecords(connection, range));
  }

  indexOf(partition: string, query: CandidateQuery): Promise<Indexed> {
    return this.indexes.indexOf(partition, query);
  }

  lookUp(partition: string, lookup: Lookup): Promise<IndexRow[]> {
    return this.using(({ connection }) => lookUp(connection, partition, lookup));
  }

  async close(): Promise<void> {
    // A write that waits for a lock is not given up.
    if (this.writing.size > 0) await Promise.allSettled(this.writing);
    const { file } = this;
    this.closed = true;
    clearInterval(this.scrubbing);
    this.file = undefined;
    this.indexes.held.clear();
    if (!file) return;
    try {
      // libsql closes only once its statements are collected. This leaves the file whole now, and waits for nobody.
      file.connection.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } catch (error) {
      throw failureOf(this.path, error);
    } finally {
      file.connection.close();
    }
  }

  readonly clock = steadyClock;

  /** An open file that is deleted or replaced still takes writes, which nobody would find. */
  generation(): number {
    return this.identity.see(this.file ? inodeOf(this.path) : null);
  }

  observe(emit: Emit): void {
    this.emit = emit;
  }

  /** The log holds pages as they were. While another process reads the file, it is emptied in the background. */
  async scrub(): Promise<void> {
    const deadline = performance.now() + SCRUB_WAIT_MS;
    while (!(await this.emptyLog())) {
      if (performance.now() > deadline) return this.scrubLater();
      await sleep(LONGEST_PAUSE_MS);
    }
  }

  private scrubLater(): void {
    const reason = `Another process is using ${this.path}, so its journal holds the erased records until that ends.`;
    this.emit?.({ type: 'degraded', part: 'journal', reason });
    this.scrubbing ??= setInterval(() => void Promise.allSettled([this.emptyLog()]), SCRUB_WAIT_MS / 2).unref();
  }

  /** SQLite answers "busy", and throws nothing, where it could not. */
  private async emptyLog(): Promise<boolean> {
    if (await this.using(({ connection }) => connection.row<[number]>('PRAGMA wal_checkpoint(TRUNCATE)')?.[0]))
      return false;
    clearInterval(this.scrubbing);
    this.scrubbing = undefined;
    return true;
  }

  private async using<T>(work: (file: OpenFile) => T, waits?: boolean): Promise<T> {
    if (!this.isMigrated) {
      this.migrating ??= runMigration(this.migration).finally(() => {
        this.migrating = undefined;
      });
      await this.migrating;
      this.isMigrated = true;
    }
    return this.whenUnlocked(work, waits);
  }

  /** Work that meets another process's lock has changed nothing, and is tried again from a timer. */
  private async whenUnlocked<T>(work: (file: OpenFile) => T, waits = true): Promise<T> {
    this.driver ??= await loadDriver();
    const deadline = performance.now() + LOCK_WAIT_MS;
    for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      if (this.closed) throw new HindsightError('store_closed', `The store ${this.path} was closed. Make a new one.`);
      try {
        this.file ??= this.open(this.driver);
        return work(this.file);
      } catch (error) {
        if (!waits || !isLocked(error) || performance.now() > deadline) throw failureOf(this.path, error);
      }
      await sleep(Math.random() * pause);
    }
  }

  private startAgain(): void {
    const { file } = this;
    this.file = undefined;
    this.isMigrated = false;
    this.indexes = new Indexes(this.connected);
    this.tables = new SqlCases(sqliteDatabase(this.connected));
    try {
      // A log that stayed behind would be laid over the new file.
      file?.connection.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } finally {
      file?.connection.close();
    }
  }

  private open(driver: Driver): OpenFile {
    const location = this.locate();
    this.path = location.path;
    const connection = openFile(driver, location.path);
    const folder = dirname(location.path);
    if (basename(folder) === '.hindsight') ignoreInGit(folder, '*');
    this.identity.see(inodeOf(location.path));
    return { ...location, connection };
  }
}
