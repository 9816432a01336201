import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HindsightError } from '../../core/errors.js';
import { checkBoolean, checkKeys, invalid, optional } from '../../core/input/arguments.js';
import type { Count, Durability, ListQuery, ScanQuery, Store, TagRange, Write } from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { changesOf } from '../../core/records/writes.js';
import { type Backend, type Indexed, storeOn } from '../backend.js';
import { maintainBlocks } from './block-table.js';
import { BUSY_TIMEOUT_MS, type Connection } from './connection.js';
import { countRecords } from './day-sums.js';
import { failureOf } from './failure.js';
import { Indexes } from './indexes.js';
import { defaultLocation, isServerless, type Location } from './location.js';
import { listRecords, readRecord, scanRecords, writeChange } from './record-table.js';
import { openFile } from './schema.js';

export interface LocalStoreOptions {
  /** `.hindsight/hindsight.db` when absent. */
  path?: string;
  /** Whether the file's disk vanishes with the instance. When absent, it is true on serverless platforms. */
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
  const location = { path: resolve(path), volatile: volatile ?? isServerless() };
  return storeOn(new LocalBackend(location.path, () => location));
}

export function storeInDefaultFolder(file: string, volatile?: boolean): Store {
  const cwd = process.cwd();
  const locate = (): Location => {
    const location = defaultLocation(cwd, file);
    return { ...location, volatile: volatile ?? location.volatile };
  };
  return storeOn(new LocalBackend(resolve(cwd, '.hindsight', file), locate));
}

interface OpenFile extends Location {
  connection: Connection;
  indexes: Indexes;
}

class LocalBackend implements Backend {
  private file?: OpenFile;
  private closed = false;

  constructor(
    private path: string,
    private readonly locate: () => Location,
  ) {}

  async apply(writes: readonly Write[]): Promise<Durability> {
    return this.using(({ connection, volatile }) =>
      connection.transaction(() => {
        const changes = changesOf(writes, (key) => readRecord(connection, key));
        for (const change of changes) writeChange(connection, change);
        maintainBlocks(connection, changes);
        return volatile ? 'volatile' : 'primary';
      }),
    );
  }

  async get(keys: readonly string[]): Promise<(StoredRecord | undefined)[]> {
    return this.using(({ connection }) => keys.map((key) => readRecord(connection, key)));
  }

  async list(query: ListQuery): Promise<StoredRecord[]> {
    return this.using(({ connection }) => listRecords(connection, query));
  }

  async scan(query: ScanQuery): Promise<StoredRecord[]> {
    return this.using(({ connection }) => scanRecords(connection, query));
  }

  async count(range: TagRange): Promise<Count> {
    return this.using(({ connection }) => countRecords(connection, range));
  }

  async indexOf(partition: string): Promise<Indexed> {
    return this.using(({ indexes }) => indexes.indexOf(partition));
  }

  async close(): Promise<void> {
    const { file } = this;
    this.closed = true;
    this.file = undefined;
    if (!file) return;
    try {
      // libsql closes only once its statements are collected. This leaves the file whole now, and waits for nobody.
      file.connection.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)');
    } catch (error) {
      throw failureOf(this.path, error);
    } finally {
      file.connection.close();
    }
  }

  /** The log holds pages as they were. SQLite answers "busy", and throws nothing, where it could not empty it. */
  async scrub(): Promise<void> {
    const deadline = performance.now() + BUSY_TIMEOUT_MS;
    while (this.using(({ connection }) => connection.row<[number]>('PRAGMA wal_checkpoint(TRUNCATE)')?.[0])) {
      if (performance.now() > deadline) {
        throw new HindsightError(
          'store_unavailable',
          `The records are erased, but another process is reading ${this.path}, so its journal still holds them. End that read, and call forget again.`,
        );
      }
      await sleep(10);
    }
  }

  private using<T>(work: (file: OpenFile) => T): T {
    if (this.closed) throw new HindsightError('store_closed', `The store ${this.path} was closed. Make a new one.`);
    try {
      if (!this.file) {
        const location = this.locate();
        this.path = location.path;
        const connection = openFile(location.path);
        this.file = { ...location, connection, indexes: new Indexes(connection) };
      }
      return work(this.file);
    } catch (error) {
      throw failureOf(this.path, error);
    }
  }
}
