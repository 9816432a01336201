import { createRequire } from 'node:module';
import type Database from 'libsql';
import { HindsightError, messageOf } from '../../core/errors.js';

export type Driver = typeof Database;

type Parameter = string | number | Buffer | null;

/** Runs work on the open file. It waits for another process's lock, unless it is told not to. */
export type Using = <T>(work: (connection: Connection) => T, waits?: boolean) => Promise<T>;

/** The most rows in one INSERT. Each number of rows is a prepared statement of its own. */
const ROWS_AT_ONCE = 64;

/** Loaded on first use, so that importing the package does not load a native module. */
export async function loadDriver(): Promise<Driver> {
  try {
    return createRequire(import.meta.url)('libsql') as Driver;
  } catch {
    // A bundler may take `import.meta.url` away. It follows this import, and so takes the module along.
    return (await import('libsql').catch(missing)).default;
  }
}

function missing(cause: unknown): never {
  throw new HindsightError(
    'missing_dependency',
    `The local store could not load libsql (${messageOf(cause).split('\n')[0]}). It is a native module: keep it out of a bundle, as with esbuild's --external:libsql, and install it where the bundle runs.`,
    { cause },
  );
}

/** libsql binds only text, numbers, buffers and null. */
export function toParameter(value: unknown): Parameter {
  if (value === undefined || value === null) return null;
  if (typeof value === 'string' || typeof value === 'number' || Buffer.isBuffer(value)) return value;
  return typeof value === 'boolean' ? Number(value) : JSON.stringify(value);
}

/** One SQLite connection, with its statements prepared once. */
export class Connection {
  private readonly database: Database.Database;
  private readonly statements = new Map<string, Database.Statement>();

  constructor(Driver: Driver, path: string) {
    // SQLite would wait for a lock on the event loop, so it waits for none.
    this.database = new Driver(path, { timeout: 0 });
  }

  exec(sql: string): void {
    this.database.exec(sql);
  }

  /**
   * Inside a transaction: outside one it could meet a lock, and libsql would leave it running, which fails every later
   * commit. Returns the id of the last row that it inserted.
   */
  run(sql: string, ...parameters: Parameter[]): number {
    return this.using(sql, (statement) => Number(statement.run(parameters).lastInsertRowid));
  }

  /**
   * Inside a transaction. Returns the id of the last row. SQLite's default on a conflict is to undo the statement, for
   * which it would first copy each page.
   */
  insert(table: string, rows: readonly unknown[][], conflict: 'FAIL' | 'IGNORE' | 'REPLACE' = 'FAIL'): number {
    const head = `INSERT OR ${conflict} INTO ${table}`;
    const marks = `(?${',?'.repeat((rows[0]?.length ?? 1) - 1)})`;
    let last = 0;
    for (let from = 0; from < rows.length; from += ROWS_AT_ONCE) {
      const some = rows.slice(from, from + ROWS_AT_ONCE);
      const parameters: Parameter[] = [];
      for (const row of some) for (const value of row) parameters.push(toParameter(value));
      last = this.run(`${head} VALUES ${marks}${`,${marks}`.repeat(some.length - 1)}`, ...parameters);
    }
    return last;
  }

  row<Row extends unknown[]>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.using(sql, (statement) => statement.get(parameters) as Row | undefined);
  }

  /** The first column of the first row. */
  value<T>(sql: string, ...parameters: Parameter[]): T | undefined {
    return this.row<[T | null]>(sql, ...parameters)?.[0] ?? undefined;
  }

  /** The items that a query has joined with `group_concat`, each of them JSON. */
  items<T>(sql: string, ...parameters: Parameter[]): T[] {
    return JSON.parse(`[${this.value(sql, ...parameters) ?? ''}]`) as T[];
  }

  /** libsql frees a cursor only when the event loop turns, so what runs on every call uses `items` instead. */
  rows<Row extends unknown[]>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.using(sql, (statement) => statement.all(parameters) as Row[]);
  }

  /** Takes the write lock at the start, so that what `work` reads cannot change under it. */
  transaction<T>(work: () => T): T {
    this.exec('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.exec('COMMIT');
      return result;
    } catch (error) {
      if (this.database.inTransaction) this.exec('ROLLBACK');
      throw error;
    }
  }

  /** What `work` commits is seen by other processes at once, and reaches the disk with the next commit that syncs. */
  withoutSync<T>(work: () => T): T {
    this.exec('PRAGMA synchronous = NORMAL');
    try {
      return work();
    } finally {
      this.exec('PRAGMA synchronous = FULL');
    }
  }

  close(): void {
    this.statements.clear();
    this.database.close();
  }

  private using<T>(sql: string, use: (statement: Database.Statement) => T): T {
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = this.database.prepare(sql);
      if (statement.reader) statement.raw();
      this.statements.set(sql, statement);
    }
    try {
      return use(statement);
    } catch (error) {
      // libsql does not reset a statement that failed, and would run it again with its old parameters.
      this.statements.delete(sql);
      throw error;
    }
  }
}
