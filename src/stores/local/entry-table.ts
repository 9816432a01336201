import type { StoredRecord } from '../../core/records/record.js';
import type { IndexRow } from '../../memory/search/index/block.js';
import { draw, type Lookup, termsOf, wantedTerms } from '../working-set.js';
import type { Connection } from './connection.js';
import { textIn } from './slot-table.js';

const LATEST = Number.MAX_SAFE_INTEGER;
/** A term's rows come in the order of their writes. So many times the limit are sorted by time. */
const OVERSCAN = 4;

/** The searchable records that are in blocks, by time and by term. A process holds all the later ones anyway. */
export const ENTRIES_SCHEMA = `
  CREATE TABLE entries (seq INTEGER PRIMARY KEY, part TEXT NOT NULL, at INTEGER NOT NULL, draw REAL NOT NULL);
  CREATE INDEX entries_by_time ON entries (part, at, draw);
  CREATE VIRTUAL TABLE terms USING fts5 (hashes, content = '', detail = none, columnsize = 0, tokenize = ascii);
  INSERT INTO terms (terms, rank) VALUES ('secure-delete', 1);`;

function tokens(terms: readonly number[], separator: string): string {
  return terms.map((term) => (term >>> 0).toString(36)).join(separator);
}

export function addEntries(
  connection: Connection,
  partition: string,
  rows: readonly (IndexRow & { seq: number })[],
): void {
  const values = JSON.stringify(
    rows
      .filter(({ entry }) => entry)
      .map((row) => [row.seq, row.at, draw(row.key), tokens(termsOf({ ...row, partition }), ' ')]),
  );
  connection.run(
    'INSERT INTO entries SELECT value ->> 0, ?, value ->> 1, value ->> 2 FROM json_each(?)',
    partition,
    values,
  );
  connection.run('INSERT INTO terms (rowid, hashes) SELECT value ->> 0, value ->> 3 FROM json_each(?)', values);
}

/** Call it before the records change. FTS5 keeps no copy of a row, so it is told the terms to remove. */
export function removeEntries(connection: Connection, records: readonly StoredRecord[]): void {
  const searchable = records.filter(({ entry }) => entry);
  if (searchable.length === 0) return;
  const values = JSON.stringify(searchable.map((record) => [record.key, tokens(termsOf(record), ' ')]));
  const stored =
    'json_each(?) AS old CROSS JOIN records ON records.key = old.value ->> 0 CROSS JOIN entries USING (seq)';
  connection.run(
    `INSERT INTO terms (terms, rowid, hashes) SELECT 'delete', seq, old.value ->> 1 FROM ${stored} ORDER BY seq`,
    values,
  );
  connection.run(`DELETE FROM entries WHERE seq IN (SELECT seq FROM ${stored})`, values);
}

export function countEntries(connection: Connection, partition: string): number {
  return connection.row<[number]>('SELECT count(*) FROM entries WHERE part = ?', partition)?.[0] ?? 0;
}

const IN_RANGE = 'part = ?1 AND at BETWEEN ?2 AND ?3 AND draw < ?4';
const WITH_TERMS = `(SELECT seq, at FROM terms CROSS JOIN entries ON seq = terms.rowid
  WHERE terms MATCH ?6 AND ${IN_RANGE} ORDER BY terms.rowid DESC LIMIT ${OVERSCAN} * ?5)`;

export function lookUp(connection: Connection, partition: string, lookup: Lookup): IndexRow[] {
  const { since = -LATEST, until = LATEST, drawBelow = 1, limit } = lookup;
  const match = wantedTerms(partition, lookup).map((list) => `(${tokens(list, ' OR ')})`);
  const [heads] =
    connection.row<[string | null]>(
      `SELECT group_concat(${textIn('head_slot')}) FROM (
         SELECT seq FROM ${match.length > 0 ? WITH_TERMS : `entries WHERE ${IN_RANGE}`} ORDER BY at DESC LIMIT ?5
       ) CROSS JOIN records USING (seq)`,
      ...[partition, since, until, drawBelow, limit, ...(match.length > 0 ? [match.join(' AND ')] : [])],
    ) ?? [];
  return JSON.parse(`[${heads ?? ''}]`) as IndexRow[];
}
