import type { Store } from 'genkitx-hindsight';
import type { StoredRecord } from '../../src/core/records/record.js';

/** One empty database, as the package reaches it and as its administrator does. Only `open` may use the package. */
export interface Database {
  /** A new connection, as another process would make. */
  open(): Store;
  records(): Promise<StoredRecord[]>;
  /** Inserts or replaces a record, listed under its `tags` and `owners`. */
  put(record: StoredRecord): Promise<void>;
  remove(key: string): Promise<void>;
  /** Takes a record out of every listing, and leaves it readable by its key. */
  unlist(key: string): Promise<void>;
  /** Changes the time by which a record is listed, and as little else as the database allows. */
  move(key: string, at: number): Promise<void>;
  /** Everything that the database holds, indexes and journals included. */
  bytes(): Promise<string>;
}
