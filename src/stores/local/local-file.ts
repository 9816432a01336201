import { statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { DatabaseIdentity } from '../identity.js';
import { runMigration } from '../migration.js';
import { type Connection, type Driver, loadDriver, type Using } from './connection.js';
import { isLocked, sqliteError } from './failure.js';
import { ignoreInGit } from './key-file.js';
import type { Location } from './location.js';
import { localMigration } from './migration.js';
import { openFile } from './schema.js';

/** How long a call waits for another process's lock, and an erasure for its readers. */
const LOCK_WAIT_MS = 10_000;
const SCRUB_WAIT_MS = 500;
const LONGEST_PAUSE_MS = 20;
const SLICE_MS = 10;
const EMPTY_LOG = 'PRAGMA wal_checkpoint(TRUNCATE)';

let slice: { endsAt: number; turn: Promise<void> } | undefined;

/**
 * SQLite is synchronous, so a caller that reads page after page would never yield to the event loop. Returns the turn
 * to wait for, once the present one has had its share.
 */
export function dueTurn(): Promise<void> | undefined {
  slice ??= {
    endsAt: performance.now() + SLICE_MS,
    turn: nextTurn().then(() => {
      slice = undefined;
    }),
  };
  return performance.now() > slice.endsAt ? slice.turn : undefined;
}

function inode(path: string): string | null {
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino.toString() ?? null;
}

/** The store's file: opened and migrated at the first call, and again after it has been replaced. */
export class LocalFile {
  readonly migration = localMigration((work) => this.whenUnlocked(work));
  /** Known once the file is open, as is the final `path`. */
  volatile = false;
  emit?: Emit;
  private readonly identity = new DatabaseIdentity(() => this.startAgain());
  private driver?: Driver;
  private connection?: Connection;
  private migrated?: Promise<unknown>;
  private scrubbing?: NodeJS.Timeout;
  private closed = false;

  constructor(
    public path: string,
    private readonly locate: () => Location,
    private readonly onReplaced: () => void,
  ) {}

  readonly using: Using = async (work, waits) => {
    this.migrated ??= runMigration(this.migration).catch((error: unknown) => {
      this.migrated = undefined;
      throw error;
    });
    await this.migrated;
    return this.whenUnlocked(work, waits);
  };

  /** An open file that is deleted or replaced still accepts writes, which nobody would find. */
  generation(): number {
    return this.identity.see(this.connection ? inode(this.path) : null);
  }

  /** The log holds pages as they were. While another process reads the file, it is emptied in the background. */
  async scrub(): Promise<void> {
    const deadline = performance.now() + SCRUB_WAIT_MS;
    while (performance.now() < deadline) {
      if (await this.emptyLog()) return;
      await sleep(LONGEST_PAUSE_MS);
    }
    const reason = `Another process is using ${this.path}, so its journal holds the erased records until that ends.`;
    this.emit?.({ type: 'degraded', part: 'journal', reason });
    this.scrubbing ??= setInterval(() => void Promise.allSettled([this.emptyLog()]), SCRUB_WAIT_MS / 2).unref();
  }

  close(): void {
    this.closed = true;
    clearInterval(this.scrubbing);
    this.disconnect();
  }

  private async emptyLog(): Promise<boolean> {
    // Where it cannot empty the log, SQLite answers "busy" and throws nothing.
    if (await this.using((connection) => connection.value<number>(EMPTY_LOG))) return false;
    clearInterval(this.scrubbing);
    this.scrubbing = undefined;
    return true;
  }

  /** Work that meets another process's lock has changed nothing, and is tried again from a timer. */
  private async whenUnlocked<T>(work: (connection: Connection) => T, waits = true): Promise<T> {
    this.driver ??= await loadDriver();
    // Nothing is awaited after the last look, or calls made together would all pass it before any did its work.
    for (let turn = dueTurn(); turn; turn = dueTurn()) await turn;
    const deadline = performance.now() + LOCK_WAIT_MS;
    for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      if (this.closed) throw new HindsightError('store_closed', `The store ${this.path} was closed. Make a new one.`);
      try {
        return work(this.connection ?? this.connect(this.driver));
      } catch (error) {
        if (!waits || !isLocked(error) || performance.now() > deadline) throw sqliteError(this.path, error);
      }
      await sleep(Math.random() * pause);
    }
  }

  private connect(driver: Driver): Connection {
    ({ path: this.path, volatile: this.volatile } = this.locate());
    const connection = openFile(driver, this.path);
    if (basename(dirname(this.path)) === '.hindsight') ignoreInGit(dirname(this.path), '*');
    // Before it is kept: a file that was replaced meanwhile closes the kept connection.
    this.identity.see(inode(this.path));
    this.connection = connection;
    return connection;
  }

  private startAgain(): void {
    this.migrated = undefined;
    this.onReplaced();
    this.disconnect();
  }

  private disconnect(): void {
    const { connection } = this;
    this.connection = undefined;
    try {
      // libsql closes only once its statements are collected, and a log that stayed would be laid over a new file.
      connection?.exec(EMPTY_LOG);
    } catch (error) {
      throw sqliteError(this.path, error);
    } finally {
      connection?.close();
    }
  }
}
