import type { Change } from '../../core/records/writes.js';
import type { IndexRow } from '../../memory/search/index/block.js';
import { draw, type Lookup, termsOf, wantedTerms } from '../working-set.js';
import type { Connection, Using } from './connection.js';
import { slotTextSql } from './slot-table.js';

const LATEST = Number.MAX_SAFE_INTEGER;
/** A term's rows come in the order of their writes. So many times the limit are sorted by time. */
const OVERSCAN = 4;
const READ_AT_ONCE = 500;
const COUNTED_AT_ONCE = 100_000;

export type NumberedRow = IndexRow & { seq: number };

/** The searchable records that are in blocks, by time and by term. A process holds all the later ones anyway. */
export const ENTRIES_SCHEMA = `
  CREATE TABLE entries (seq INTEGER PRIMARY KEY, part TEXT NOT NULL, at INTEGER NOT NULL, draw REAL NOT NULL);
  CREATE INDEX entries_by_time ON entries (part, at, draw);
  CREATE VIRTUAL TABLE terms USING fts5 (hashes, content = '', detail = none, columnsize = 0, tokenize = ascii);
  INSERT INTO terms (terms, rank) VALUES ('secure-delete', 1);`;

function tokens(terms: readonly number[], separator: string): string {
  return terms.map((term) => (term >>> 0).toString(36)).join(separator);
}

export function addEntries(connection: Connection, partition: string, rows: readonly NumberedRow[]): void {
  const searchable = rows.filter(({ entry }) => entry);
  const entries = searchable.map(({ seq, at, key }) => [seq, partition, at, draw(key)]);
  const terms = searchable.map((row) => [row.seq, tokens(termsOf({ partition, ...row }), ' ')]);
  connection.insert('entries', entries);
  // FTS5 ends a segment with each statement.
  const sql = 'INSERT INTO terms (rowid, hashes) SELECT value ->> 0, value ->> 1 FROM json_each(?)';
  connection.run(sql, JSON.stringify(terms));
}

/** Call it before the records change. FTS5 keeps no copy of a row, so it is told the terms to remove. */
export function removeEntries(connection: Connection, changes: readonly Change[]): void {
  const old = changes.flatMap(({ key, before }) => (before?.entry ? [[key, tokens(termsOf(before), ' ')]] : []));
  if (old.length === 0) return;
  const stored = `json_each(?) AS old CROSS JOIN records ON records.key = old.value ->> 0 CROSS JOIN entries USING (seq)`;
  const sql = `INSERT INTO terms (terms, rowid, hashes) SELECT 'delete', seq, old.value ->> 1 FROM ${stored} ORDER BY seq`;
  connection.run(sql, JSON.stringify(old));
  connection.run(`DELETE FROM entries WHERE seq IN (SELECT seq FROM ${stored})`, JSON.stringify(old));
}

/** Counts a page at a time, since a million rows would block the event loop. */
export async function countEntries(using: Using, partition: string): Promise<number> {
  const rest = 'FROM entries WHERE part = ? AND (at, draw) > (?, ?)';
  const next = `SELECT at, draw ${rest} ORDER BY at, draw LIMIT 1 OFFSET ${COUNTED_AT_ONCE - 1}`;
  for (let counted = 0, after = [-LATEST, 0]; ; counted += COUNTED_AT_ONCE) {
    const last = await using((file) => file.row<number[]>(next, partition, ...after));
    if (!last) return using((file) => counted + Number(file.value(`SELECT count(*) ${rest}`, partition, ...after)));
    after = last;
  }
}

const IN_RANGE = 'part = ?1 AND at >= ?2 AND (at, draw) < (?3, ?4) AND draw < ?5';
const heads = (page: string): string =>
  `SELECT group_concat(${slotTextSql('head_slot')}) FROM (${page}) CROSS JOIN records USING (seq)`;
const BY_TIME = heads(`SELECT seq FROM entries WHERE ${IN_RANGE} ORDER BY at DESC, draw DESC LIMIT ?6`);
const BY_TERMS = heads(`SELECT seq FROM (
    SELECT seq, at FROM terms CROSS JOIN entries ON seq = terms.rowid WHERE terms MATCH ?7 AND ${IN_RANGE}
    ORDER BY terms.rowid DESC LIMIT ${OVERSCAN} * ?6
  ) ORDER BY at DESC LIMIT ?6`);

export async function lookUp(using: Using, partition: string, lookup: Lookup): Promise<IndexRow[]> {
  const { since = -LATEST, until = LATEST, drawBelow = 1, limit } = lookup;
  const match = wantedTerms(partition, lookup).map((list) => `(${tokens(list, ' OR ')})`);
  const rows: IndexRow[] = [];
  const read = (sql: string, ...more: (number | string)[]): Promise<IndexRow[]> => {
    const last = rows.at(-1);
    const before = last ? [last.at, draw(last.key)] : [until, 1];
    return using((file) => file.items<IndexRow>(sql, partition, since, ...before, drawBelow, ...more));
  };
  if (match.length > 0) return read(BY_TERMS, limit, match.join(' AND '));
  for (;;) {
    const page = await read(BY_TIME, Math.min(READ_AT_ONCE, limit - rows.length));
    if (rows.push(...page) === limit || page.length < READ_AT_ONCE) return rows;
  }
}
