import type { ListQuery, ScanQuery } from '../../core/ports/store.js';
import { type StoredRecord, tagsOf } from '../../core/records/record.js';
import type { Change } from '../../core/records/writes.js';
import { CaseTable } from './case-table.js';
import type { Connection } from './connection.js';
import { sumPastDays } from './day-sums.js';
import { clearSlot, fillSlots, selectRecords } from './slot-table.js';

const LATEST = Number.MAX_SAFE_INTEGER;
/** Sorts after every revision. */
const LAST_REVISION = '~';
/** Keeps the text of one answer well under what a string may hold. */
const KEYS_AT_ONCE = 200;
/** The rows of so few records are garbage before the collector has to move them. */
const RECORDS_AT_ONCE = 128;

/** Those of the keys' records that exist. */
export function readRecords(connection: Connection, keys: readonly string[]): Map<string, StoredRecord> {
  const wanted = 'json_each(?) AS wanted CROSS JOIN records ON records.key = wanted.value';
  const records = new Map<string, StoredRecord>();
  for (let from = 0; from < keys.length; from += KEYS_AT_ONCE) {
    const some = JSON.stringify(keys.slice(from, from + KEYS_AT_ONCE));
    for (const record of selectRecords(connection, wanted, some)) records.set(record.key, record);
  }
  return records;
}

export function listRecords(connection: Connection, query: ListQuery): StoredRecord[] {
  const { tag, since = -LATEST, until = LATEST, after, limit } = query;
  const oldest = query.order === 'oldest';
  const [onwards, end, direction] = oldest ? ['>', '<=', 'ASC'] : ['<', '>=', 'DESC'];
  const edge = oldest ? { at: since, revision: '' } : { at: until, revision: LAST_REVISION };
  const start = after && (oldest ? after.at >= since : after.at <= until) ? after : edge;
  const page = `(SELECT seq FROM tags WHERE tag = ? AND (at, revision) ${onwards} (?, ?) AND at ${end} ?
    ORDER BY at ${direction}, revision ${direction} LIMIT ?) CROSS JOIN records USING (seq)`;
  return selectRecords(connection, page, tag, start.at, start.revision, oldest ? until : since, limit);
}

export function scanRecords(connection: Connection, { after = '', limit }: ScanQuery): StoredRecord[] {
  return selectRecords(connection, '(SELECT * FROM records WHERE key > ? ORDER BY key LIMIT ?)', after, limit);
}

export function writeChanges(connection: Connection, changes: readonly Change[]): void {
  const cases = new CaseTable(connection);
  for (const { before } of changes) if (before) deleteRecord(connection, cases, before);
  const records = changes.flatMap(({ after }) => after ?? []);
  for (let from = 0; from < records.length; from += RECORDS_AT_ONCE)
    insertRecords(connection, cases, records.slice(from, from + RECORDS_AT_ONCE));
}

function insertRecords(connection: Connection, cases: CaseTable, records: readonly StoredRecord[]): void {
  const heads = records.map(({ body, ...head }) => JSON.stringify(head));
  const slots = fillSlots(connection, [...heads, ...records.flatMap(({ body }) => body ?? [])]);
  let bodySlot = records.length;
  const rows = records.map(({ key, partition, body }, i) => [
    key,
    partition,
    slots[i],
    body === null ? null : slots[bodySlot++],
    2,
  ]);
  // The transaction numbers its rows one after the other.
  const first = connection.insert('records (key, part, head_slot, body_slot, format)', rows) - rows.length + 1;
  const tags = records.map(tagsOf);
  const tagRows: unknown[][] = [];
  for (const [i, { at, revision, measure }] of records.entries())
    for (const tag of tags[i] ?? []) tagRows.push([tag, at, revision, first + i, measure]);
  connection.insert('tags', tagRows);
  for (const [i, own] of tags.entries()) sumPastDays(connection, first + i, own);
  cases.insert(records.map((record, i) => [first + i, record]));
}

function deleteRecord(connection: Connection, cases: CaseTable, before: StoredRecord): void {
  const sql = 'SELECT seq, head_slot, body_slot FROM records WHERE key = ?';
  const [seq = 0, ...slots] = connection.row<[number, number, number | null]>(sql, before.key) ?? [];
  cases.delete(seq, before);
  const untag = 'DELETE FROM tags WHERE tag = ? AND at = ? AND revision = ? AND seq = ?';
  for (const tag of tagsOf(before)) connection.run(untag, tag, before.at, before.revision, seq);
  for (const slot of slots) if (slot !== null) clearSlot(connection, slot);
  connection.run('DELETE FROM records WHERE seq = ?', seq);
}
