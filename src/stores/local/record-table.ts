import type { ListQuery, ScanQuery } from '../../core/ports/store.js';
import { type StoredRecord, tagsOf } from '../../core/records/record.js';
import type { Change } from '../../core/records/writes.js';
import type { Connection } from './connection.js';
import { sumPastDays } from './day-sums.js';
import { clearSlot, fillSlot, textIn } from './slot-table.js';

const LATEST = Number.MAX_SAFE_INTEGER;
/** Sorts after every revision. */
const LAST_REVISION = '~';
const HEAD_AND_BODY = `${textIn('head_slot')}, ${textIn('body_slot')}`;
const BY_KEY = `SELECT ${HEAD_AND_BODY} FROM records WHERE key = ?`;

function recordOf(head: string, body: string | null): StoredRecord {
  const record = JSON.parse(head) as StoredRecord;
  record.body = body;
  return record;
}

export function readRecord(connection: Connection, key: string): StoredRecord | undefined {
  const row = connection.row<[string, string | null]>(BY_KEY, key);
  return row && recordOf(...row);
}

export function writeChange(connection: Connection, { key, before, after }: Change): void {
  if (before) {
    connection.run(
      'DELETE FROM tags WHERE tag IN (SELECT value FROM json_each(?)) AND at = ? AND revision = ? AND seq = (SELECT seq FROM records WHERE key = ?)',
      ...[JSON.stringify(tagsOf(before)), before.at, before.revision, key],
    );
    const slots = connection.row<(number | null)[]>('SELECT head_slot, body_slot FROM records WHERE key = ?', key);
    for (const slot of slots ?? []) if (slot !== null) clearSlot(connection, slot);
    connection.run('DELETE FROM records WHERE key = ?', key);
  }
  if (!after) return;
  const head = fillSlot(connection, JSON.stringify({ ...after, body: undefined }));
  const body = after.body === null ? null : fillSlot(connection, after.body);
  const seq = connection.run(
    'INSERT INTO records (key, part, head_slot, body_slot) VALUES (?, ?, ?, ?)',
    ...[key, after.partition ?? null, head, body],
  );
  const tags = tagsOf(after);
  connection.run(
    'INSERT INTO tags (tag, at, revision, seq, measure) SELECT value, ?, ?, ?, ? FROM json_each(?)',
    ...[after.at, after.revision, seq, after.measure ?? null, JSON.stringify(tags)],
  );
  sumPastDays(connection, seq, tags);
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
  return (JSON.parse(page) as [string, string | null][]).map(([head, body]) => recordOf(head, body));
}

const IN_KEY_ORDER = `SELECT json_group_array(json_array(${HEAD_AND_BODY}) ORDER BY key) FROM (
  SELECT key, head_slot, body_slot FROM records WHERE key > ? ORDER BY key LIMIT ?)`;

export function scanRecords(connection: Connection, { after = '', limit }: ScanQuery): StoredRecord[] {
  const [page = '[]'] = connection.row<[string]>(IN_KEY_ORDER, after, limit) ?? [];
  return (JSON.parse(page) as [string, string | null][]).map(([head, body]) => recordOf(head, body));
}
