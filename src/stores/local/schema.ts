import { chmodSync, closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { HindsightError } from '../../core/errors.js';
import { Connection, type Driver } from './connection.js';
import { DAY_SUMS_SCHEMA } from './day-sums.js';
import { ENTRIES_SCHEMA } from './entry-table.js';
import { damaged } from './failure.js';

/** "HIND", in the file's header. */
const APPLICATION_ID = 0x48494e44;
const FILE_FORMAT = 1;
const PAGE_BYTES = 4096;
const OWNER_ONLY = 0o600;

const SCHEMA = `
  -- Every change gives a record a new seq, which is how a process finds what others have written.
  CREATE TABLE records (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, part TEXT,
    head_slot INTEGER NOT NULL, body_slot INTEGER
  );
  CREATE TABLE slots (slot INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
  -- Apart from the slots, whose rows must never change size. A free slot has no "used".
  CREATE TABLE slot_uses (slot INTEGER PRIMARY KEY, size INTEGER NOT NULL, used INTEGER);
  CREATE INDEX free_slots ON slot_uses (size) WHERE used IS NULL;
  CREATE INDEX records_by_part ON records (part, seq) WHERE part IS NOT NULL;
  CREATE TABLE tags (
    tag TEXT NOT NULL, at INTEGER NOT NULL, revision TEXT NOT NULL, seq INTEGER NOT NULL, measure REAL,
    PRIMARY KEY (tag, at, revision, seq)
  ) WITHOUT ROWID;
  -- The search index of a partition's records from first_seq to last_seq. Derived: it can be built again.
  CREATE TABLE blocks (
    part TEXT NOT NULL, first_seq INTEGER NOT NULL, last_seq INTEGER NOT NULL, size INTEGER NOT NULL, bytes BLOB NOT NULL,
    vectors BLOB, UNIQUE (part, last_seq)
  );
  -- Raised when a record leaves a partition without a tombstone, so that processes load its index again.
  CREATE TABLE generations (part TEXT PRIMARY KEY, generation INTEGER NOT NULL) WITHOUT ROWID;
  ${DAY_SUMS_SCHEMA}
  ${ENTRIES_SCHEMA}
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FILE_FORMAT};
`;

/** Opens a store's file, or makes it. A file that is anything else is refused before a byte of it is changed. */
export function openFile(driver: Driver, path: string): Connection {
  createIfAbsent(path);
  const connection = new Connection(driver, path);
  try {
    const empty = isEmpty(connection, path);
    connection.exec(
      'PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8388608; PRAGMA cache_size = -16000',
    );
    if (empty) connection.transaction(() => isEmpty(connection, path) && connection.exec(SCHEMA));
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}

function createIfAbsent(path: string): void {
  const found = statSync(path, { throwIfNoEntry: false });
  // Closing any descriptor of a file drops this process's locks on it, so one that exists is never opened here.
  if (!found) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    closeSync(openSync(path, 'a', OWNER_ONLY));
  } else if (found.isFile() && found.size === 0) chmodSync(path, OWNER_ONLY);
  else if (found.isFile() && endsInsidePage(path, found.size)) throw damaged(path);
}

/** SQLite would take the missing bytes for zeros, and write on. Only a log can hold the rest of a half-written page. */
function endsInsidePage(path: string, size: number): boolean {
  if (size < PAGE_BYTES) return true;
  return size % PAGE_BYTES !== 0 && !statSync(`${path}-wal`, { throwIfNoEntry: false })?.size;
}

function isEmpty(connection: Connection, path: string): boolean {
  const [application, format = 0, tables] =
    connection.row<[number, number, number]>(
      'SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version',
    ) ?? [];
  if (application === 0 && format === 0 && tables === 0) return true;
  if (application !== APPLICATION_ID) throw damaged(path);
  if (format <= FILE_FORMAT) return false;
  throw new HindsightError(
    'newer_format',
    `The store ${path} has format ${format}, and this release reads formats up to ${FILE_FORMAT}. Upgrade genkitx-hindsight.`,
  );
}
