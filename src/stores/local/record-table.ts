import type { ListQuery, ScanQuery } from '../../core/ports/store.js';
import { type StoredRecord, tagsOf } from '../../core/records/record.js';
import type { Change } from '../../core/records/writes.js';
import { CaseTable } from './case-table.js';
import type { Connection } from './connection.js';
import { sumPastDays } from './day-sums.js';
import { clearSlot, fillSlots, textIn } from './slot-table.js';

const LATEST = Number.MAX_SAFE_INTEGER;
/** Sorts after every revision. */
const LAST_REVISION = '~';
const HEAD_AND_BODY = `${textIn('head_slot')}, ${textIn('body_slot')}`;
const BY_KEYS = `SELECT json_group_array(json_array(${HEAD_AND_BODY})) FROM json_each(?) AS wanted CROSS JOIN records ON records.key = wanted.value`;
/** Keeps the text of one answer well under what a string may hold. */
const KEYS_AT_ONCE = 200;

function recordOf(head: string, body: string | null): StoredRecord {
  const record = JSON.parse(head) as StoredRecord;
  record.body = body;
  return record;
}

/** Those of the keys' records that exist. */
export function readRecords(connection: Connection, keys: readonly string[]): Map<string, StoredRecord> {
  const records = new Map<string, StoredRecord>();
  for (let from = 0; from < keys.length; from += KEYS_AT_ONCE) {
    const [page = '[]'] =
      connection.row<[string]>(BY_KEYS, JSON.stringify(keys.slice(from, from + KEYS_AT_ONCE))) ?? [];
    for (const record of recordsIn(page)) records.set(record.key, record);
  }
  return records;
}

function recordsIn(page: string): StoredRecord[] {
  return (JSON.parse(page) as [string, string | null][]).map(([head, body]) => recordOf(head, body));
}

function deleteRecord(connection: Connection, cases: CaseTable, before: StoredRecord): void {
  const [seq = 0, ...slots] =
    connection.row<[number, number, number | null]>(
      'SELECT seq, head_slot, body_slot FROM records WHERE key = ?',
      before.key,
    ) ?? [];
  cases.delete(seq, before);
  connection.run(
    'DELETE FROM tags WHERE tag IN (SELECT value FROM json_each(?)) AND at = ? AND revision = ? AND seq = ?',
    ...[JSON.stringify(tagsOf(before)), before.at, before.revision, seq],
  );
  for (const slot of slots) if (slot !== null) clearSlot(connection, slot);
  connection.run('DELETE FROM records WHERE seq = ?', seq);
}

const INSERT_RECORDS = `INSERT INTO records (key, part, head_slot, body_slot, format)
  SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, 2 FROM json_each(?)`;
const INSERT_TAGS = `INSERT INTO tags (tag, at, revision, seq, measure)
  SELECT tag.value, own.value ->> 0, own.value ->> 1, ?1 + own.key, own.value ->> 2 FROM json_each(?2) AS own, json_each(own.value, '$[3]') AS tag`;

export function writeChanges(connection: Connection, changes: readonly Change[]): void {
  const cases = new CaseTable(connection);
  for (const { before } of changes) if (before) deleteRecord(connection, cases, before);
  const records = changes.flatMap(({ after }) => after ?? []);
  if (records.length === 0) return;
  const texts = records.flatMap(({ body, ...head }) =>
    body === null ? [JSON.stringify(head)] : [JSON.stringify(head), body],
  );
  const slots = fillSlots(connection, texts).reverse();
  const rows = records.map(({ key, partition, body }) => [
    key,
    partition,
    slots.pop(),
    body === null ? null : slots.pop(),
  ]);
  // One statement numbers its rows one after the other.
  const first = connection.run(INSERT_RECORDS, JSON.stringify(rows)) - records.length + 1;
  const tags = records.map(tagsOf);
  connection.run(
    INSERT_TAGS,
    first,
    JSON.stringify(records.map(({ at, revision, measure }, i) => [at, revision, measure, tags[i]])),
  );
  for (const [i, own] of tags.entries()) sumPastDays(connection, first + i, own);
  cases.insert(records.map((record, i) => [first + i, record]));
}

function pageSql(onwards: '>' | '<', end: '<=' | '>=', direction: 'ASC' | 'DESC'): string {
  return `SELECT json_group_array(json_array(${HEAD_AND_BODY}) ORDER BY at ${direction}, revision ${direction}) FROM (
    SELECT at, revision, seq FROM tags WHERE tag = ? AND (at, revision) ${onwards} (?, ?) AND at ${end} ?
    ORDER BY at ${direction}, revision ${direction} LIMIT ?) JOIN records USING (seq)`;
}

const OLDEST_FIRST = pageSql('>', '<=', 'ASC');
const NEWEST_FIRST = pageSql('<', '>=', 'DESC');

export function listRecords(connection: Connection, query: ListQuery): StoredRecord[] {
  const { tag, since = -LATEST, until = LATEST, after, limit } = query;
  const oldest = query.order === 'oldest';
  const edge = oldest ? { at: since, revision: '' } : { at: until, revision: LAST_REVISION };
  const start = after && (oldest ? after.at >= since : after.at <= until) ? after : edge;
  const sql = oldest ? OLDEST_FIRST : NEWEST_FIRST;
  const [page = '[]'] =
    connection.row<[string]>(sql, tag, start.at, start.revision, oldest ? until : since, limit) ?? [];
  return recordsIn(page);
}

const IN_KEY_ORDER = `SELECT json_group_array(json_array(${HEAD_AND_BODY}) ORDER BY key) FROM (
  SELECT key, head_slot, body_slot FROM records WHERE key > ? ORDER BY key LIMIT ?)`;

export function scanRecords(connection: Connection, { after = '', limit }: ScanQuery): StoredRecord[] {
  const [page = '[]'] = connection.row<[string]>(IN_KEY_ORDER, after, limit) ?? [];
  return recordsIn(page);
}
