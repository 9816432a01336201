import type { Count, TagRange } from '../../core/ports/store.js';
import { DAY_MS } from '../../core/time.js';
import type { Connection } from './connection.js';

const LATEST = Number.MAX_SAFE_INTEGER;
/** A prime, so that it falls on every kind of record however a batch repeats. */
const SUM_EVERY = 61;
const WORTH_SUMMING = 256;

/** SQLite's % keeps the sign, and times before 1970 are negative. */
const dayOf = (at: string): string => `(${at} - (${at} % ${DAY_MS} + ${DAY_MS}) % ${DAY_MS})`;
const startOfDay = (at: number): number => Math.floor(at / DAY_MS) * DAY_MS;

/**
 * A large tag's past days are summed, so that a count reads a row for each day. Its latest day never is, so a write at
 * the present time changes no sum.
 */
export const DAY_SUMS_SCHEMA = `
  CREATE TABLE summed_tags (tag TEXT PRIMARY KEY, before INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE day_sums (
    tag TEXT NOT NULL, day INTEGER NOT NULL, records INTEGER NOT NULL, measured INTEGER NOT NULL, sum REAL NOT NULL,
    PRIMARY KEY (tag, day)
  ) WITHOUT ROWID;
  CREATE TRIGGER add_to_day AFTER INSERT ON tags WHEN NEW.at < (SELECT before FROM summed_tags WHERE tag = NEW.tag) BEGIN
    INSERT INTO day_sums VALUES (NEW.tag, ${dayOf('NEW.at')}, 1, NEW.measure IS NOT NULL, coalesce(NEW.measure, 0))
    ON CONFLICT DO UPDATE SET records = records + 1, measured = measured + excluded.measured, sum = sum + excluded.sum;
  END;
  CREATE TRIGGER take_from_day AFTER DELETE ON tags WHEN OLD.at < (SELECT before FROM summed_tags WHERE tag = OLD.tag) BEGIN
    UPDATE day_sums SET records = records - 1, measured = measured - (OLD.measure IS NOT NULL), sum = sum - coalesce(OLD.measure, 0)
    WHERE tag = OLD.tag AND day = ${dayOf('OLD.at')};
    DELETE FROM day_sums WHERE tag = OLD.tag AND day = ${dayOf('OLD.at')} AND records = 0;
    -- A tag may stand for a person, and must not outlive their records.
    DELETE FROM summed_tags WHERE tag = OLD.tag AND NOT EXISTS (SELECT 1 FROM day_sums WHERE tag = OLD.tag);
  END;
`;

const UNSUMMED = `SELECT coalesce((SELECT before FROM summed_tags WHERE tag = ?1), -${LATEST}), max(at) FROM tags WHERE tag = ?1`;
const ENOUGH = `SELECT 1 FROM tags WHERE tag = ? AND at >= ? AND at < ? LIMIT 1 OFFSET ${WORTH_SUMMING}`;
const SUM = `INSERT INTO day_sums SELECT tag, ${dayOf('at')} AS day, count(*), count(measure), total(measure)
  FROM tags WHERE tag = ? AND at >= ? AND at < ? GROUP BY day`;

/** Called for every record that is written, and looks at its tags now and then. */
export function sumPastDays(connection: Connection, seq: number, tags: readonly string[]): void {
  if (seq % SUM_EVERY !== 0) return;
  for (const tag of tags) {
    const [from = 0, latest = 0] = connection.row<number[]>(UNSUMMED, tag) ?? [];
    const before = startOfDay(latest);
    if (!connection.row(ENOUGH, tag, from, before)) continue;
    connection.run(SUM, tag, from, before);
    connection.run('INSERT OR REPLACE INTO summed_tags VALUES (?, ?)', tag, before);
  }
}

/** The cut is a subquery below, since in a join SQLite reads all the rows of the tag. */
const ROWS = 'SELECT count(*), count(measure), total(measure) FROM tags WHERE tag = ?1';
/** The whole summed days from ?4 to the cut, and the rows on either side. One statement, so that it sees one state. */
const COUNT = `
  WITH cut (day_after) AS (SELECT max(?4, min(?5, coalesce((SELECT before FROM summed_tags WHERE tag = ?1), ?4)))),
  parts (records, measured, sum) AS (
    ${ROWS} AND at BETWEEN ?2 AND min(?3, ?4 - 1)
    UNION ALL SELECT total(records), total(measured), total(sum) FROM day_sums WHERE tag = ?1 AND day >= ?4 AND day < (SELECT day_after FROM cut)
    UNION ALL ${ROWS} AND at BETWEEN (SELECT day_after FROM cut) AND ?3)
  SELECT total(records), total(measured), total(sum) FROM parts`;

export function countRecords(connection: Connection, { tag, since = -LATEST, until = LATEST }: TagRange): Count {
  const wholeDays = [-startOfDay(-since), startOfDay(until + 1)];
  const [records = 0, measured = 0, sum = 0] = connection.row<number[]>(COUNT, tag, since, until, ...wholeDays) ?? [];
  return { records, measured, sum: measured === 0 ? 0 : sum };
}
