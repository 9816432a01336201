import type { StoredCaseRow } from '../../core/ports/cases.js';

export type SqlValue = string | number | boolean | readonly string[];

/** The little SQL that SQLite and Postgres spell differently. In it, `c` is a row of `cases`. */
export interface Dialect {
  /** What goes before a table's name. */
  schema: string;
  /** The column by which `case_links` refers to `cases`. */
  id: 'seq' | 'key';
  /** The fields of `c` that are not simply read from their columns. */
  fields?: Partial<Record<keyof StoredCaseRow, string>>;
  isIn(expression: string, list: string): string;
  /** A table with a row for each member of a list, as `alias.value`. */
  each(list: string, alias: string): string;
  /** What follows FROM to run a query once for each row of the tables. Its id, `at` and `revision` are `found`. */
  lateral(tables: string[], query: string): string;
  /** A field of the last state in `outcomes` that was known at a time. */
  outcomeAt(outcomes: string, field: string, time: string): string;
}

/** What the shared queries need of a database. Parameters are `$1`, `$2` and so on. */
export interface SqlDatabase {
  dialect: Dialect;
  /** The rows of `SELECT columns rest`. */
  select(columns: string[], rest: string, values: SqlValue[]): Promise<unknown[][]>;
  /** Commits one statement. One that only fills a cache need not wait for a lock or a sync. */
  run(sql: string, values: SqlValue[], isCache?: boolean): Promise<void>;
  /** Resolves when every write that began before the call has ended. Absent where writes are serialised. */
  awaitWriters?(): Promise<void>;
  /** Adds the links that these records lack, with no write to them in between. */
  addLinks(keys: string[]): Promise<void>;
}
