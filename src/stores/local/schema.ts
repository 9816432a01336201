import { chmodSync, closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { HindsightError } from '../../core/errors.js';
import { Connection, type Driver } from './connection.js';
import { DAY_SUMS_SCHEMA } from './day-sums.js';
import { ENTRIES_SCHEMA } from './entry-table.js';
import { damaged } from './failure.js';

/** "HIND", in the file's header. */
const APPLICATION_ID = 0x48494e44;
const PAGE_BYTES = 4096;
const OWNER_ONLY = 0o600;

/** Temporary tables and statement journals hold people's words, and so stay in memory. */
const SETTINGS = `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
  PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608; PRAGMA cache_size = -16000`;

const FORMAT_1 = `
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
  PRAGMA application_id = ${APPLICATION_ID};
`;

const REFUSE = "BEGIN SELECT RAISE(FAIL, 'This store now has format 2. Upgrade genkitx-hindsight'); END";

const FORMAT_2 = `
  -- One row for each live memory. Times are milliseconds since 1970, and text is escaped as in JSON.
  CREATE TABLE cases (
    seq INTEGER PRIMARY KEY, key TEXT NOT NULL, revision TEXT NOT NULL, category TEXT,
    -- Digests: of the tenant and category, the shared or private scope, the caseId, the subjects and the monitored groups.
    category_key TEXT NOT NULL, part TEXT NOT NULL, case_key TEXT NOT NULL, subjects TEXT NOT NULL, monitored TEXT,
    kind TEXT NOT NULL, at INTEGER NOT NULL, undated INTEGER NOT NULL,
    decision TEXT, decided_by TEXT, overruled TEXT, triage_would TEXT,
    policy TEXT, confidence REAL, risk REAL, held_out INTEGER, unit INTEGER,
    -- The outcome that stands today, a hash of the one label that it has ever had or '*', and the JSON of every outcome.
    label TEXT, correct INTEGER, outcome_at INTEGER, label_hint TEXT, outcomes TEXT
  );
  CREATE INDEX cases_by_time ON cases (category_key, at, revision);
  CREATE INDEX cases_by_part ON cases (part, at, revision);
  CREATE INDEX cases_by_case ON cases (case_key, at DESC);
  CREATE INDEX cases_by_label ON cases (category_key, label_hint, at, revision) WHERE label_hint IS NOT NULL;
  -- One row for each value of a case's indexed facts, as a digest, and with no fact for each of its subjects.
  CREATE TABLE case_links (
    value TEXT, at INTEGER, revision TEXT, seq INTEGER, fact TEXT, label_hint TEXT, PRIMARY KEY (value, at, revision, seq)
  ) WITHOUT ROWID;
  CREATE INDEX links_by_label ON case_links (value, label_hint, at, revision) WHERE label_hint IS NOT NULL;
  -- Until it is done, a fact may lack links for the cases after last_case.
  CREATE TABLE indexed_facts (
    category_key TEXT, fact TEXT, done INTEGER NOT NULL DEFAULT 0, last_case TEXT, PRIMARY KEY (category_key, fact)
  ) WITHOUT ROWID;
  -- A cache of large counts, by spans of time. Any row can be deleted.
  CREATE TABLE case_counts (
    scope TEXT, until INTEGER, query TEXT, since INTEGER NOT NULL, token TEXT NOT NULL,
    counts TEXT, first_at INTEGER, last_at INTEGER, last_outcome_at INTEGER, PRIMARY KEY (scope, until, query)
  ) WITHOUT ROWID;
  ${ENTRIES_SCHEMA}
  -- It has a row while the records between these two are still to be migrated. Their blocks are made anew.
  CREATE TABLE unmigrated (after_seq INTEGER NOT NULL, last_seq INTEGER NOT NULL);
  INSERT INTO unmigrated SELECT 0, seq FROM records ORDER BY seq DESC LIMIT 1;
  DELETE FROM blocks;
  -- A process of format 1 that is still running would change records and not these tables.
  ALTER TABLE records ADD COLUMN format INTEGER;
  CREATE TRIGGER refuse_old_insert BEFORE INSERT ON records WHEN NEW.format IS NULL ${REFUSE};
  CREATE TRIGGER refuse_old_delete BEFORE DELETE ON records WHEN EXISTS (SELECT 1 FROM cases WHERE seq = OLD.seq) ${REFUSE};
`;

/** Append only. Each runs once, in order, and together they make every table of the file. */
const FORMATS = [FORMAT_1, FORMAT_2];
const FILE_FORMAT = FORMATS.length;

/** Opens a store's file, or makes it. A file that is anything else is refused before a byte of it is changed. */
export function openFile(driver: Driver, path: string): Connection {
  createIfAbsent(path);
  const connection = new Connection(driver, path);
  try {
    const format = formatOf(connection, path);
    connection.exec(SETTINGS);
    const upgrade = (): string =>
      `${FORMATS.slice(formatOf(connection, path)).join('')} PRAGMA user_version = ${FILE_FORMAT}`;
    if (format < FILE_FORMAT) connection.transaction(() => connection.exec(upgrade()));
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

/** An empty file has format 0. */
function formatOf(connection: Connection, path: string): number {
  const [application, format = 0, tables] =
    connection.row<[number, number, number]>(
      'SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version',
    ) ?? [];
  if (application === 0 && format === 0 && tables === 0) return 0;
  if (application !== APPLICATION_ID) throw damaged(path);
  if (format <= FILE_FORMAT) return format;
  throw new HindsightError(
    'newer_format',
    `The store ${path} has format ${format}, and this release reads formats up to ${FILE_FORMAT}. Upgrade genkitx-hindsight.`,
  );
}
