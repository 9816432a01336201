import type Database from 'libsql';

export type Driver = typeof Database;

type Parameter = string | number | Buffer | null;

/** Runs work on the open file. It waits for another process's lock, unless it is told not to. */
export type Using = <T>(work: (connection: Connection) => T, waits?: boolean) => Promise<T>;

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

  /** Returns the id of the row that it inserted. */
  run(sql: string, ...parameters: Parameter[]): number {
    return this.using(sql, (statement) => Number(statement.run(parameters).lastInsertRowid));
  }

  row<Row extends unknown[]>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.using(sql, (statement) => statement.get(parameters) as Row | undefined);
  }

  /** libsql frees a cursor only when the event loop turns, so what runs on every call asks for one row instead. */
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
