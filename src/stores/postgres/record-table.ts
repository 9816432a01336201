import type { Count, ListQuery, ScanQuery, TagRange, Write } from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { computeChanges, isTransient, keyOf } from '../../core/records/writes.js';
import type { Database } from './database.js';
import { beginLocked, byKey, type RecordRow, recordFromRow, writeChanges } from './writes.js';

export async function applyWrites(database: Database, writes: readonly Write[]): Promise<void> {
  if (writes.length === 0) return;
  const { schema } = database;
  const tags = writes.flatMap((write) =>
    'record' in write && write.record.type === 'memory' ? write.record.tags : [],
  );
  await database.using(async (client) => {
    const { found, indexed } = await beginLocked(client, schema, [...new Set(writes.map(keyOf))], tags);
    const changes = computeChanges(writes, (key) => found.get(key));
    await writeChanges(client, schema, changes, indexed);
    await client.query(isTransient(writes) ? 'SET LOCAL synchronous_commit = off; COMMIT' : 'COMMIT');
  });
}

export async function getRecords(database: Database, keys: readonly string[]): Promise<(StoredRecord | undefined)[]> {
  if (keys.length === 0) return [];
  const found = byKey(
    await database.rows<RecordRow>(`SELECT head, body FROM ${database.schema}.records WHERE key = ANY($1)`, keys),
  );
  return keys.map((key) => found.get(key));
}

export async function scanRecords(database: Database, { after = '', limit }: ScanQuery): Promise<StoredRecord[]> {
  const sql = `SELECT head, body FROM ${database.schema}.records WHERE key > $1 ORDER BY key LIMIT $2`;
  return (await database.rows<RecordRow>(sql, after, limit)).map(recordFromRow);
}

export async function listRecords(database: Database, query: ListQuery): Promise<StoredRecord[]> {
  const { tag, since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY, after, limit } = query;
  const [onwards, direction] = query.order === 'oldest' ? ['>', 'ASC'] : ['<', 'DESC'];
  const order = `ORDER BY t.at ${direction}, t.revision ${direction}`;
  const sql = `SELECT head, body FROM (SELECT at, revision, key FROM ${database.schema}.tags t WHERE tag = $1 AND at BETWEEN $2 AND $3
    ${after ? `AND (at, revision) ${onwards} ($5, $6)` : ''} ${order} LIMIT $4) t JOIN ${database.schema}.records USING (key) ${order}`;
  return (
    await database.rows<RecordRow>(sql, tag, since, until, limit, ...(after ? [after.at, after.revision] : []))
  ).map(recordFromRow);
}

export async function countRecords(database: Database, range: TagRange): Promise<Count> {
  const { tag, since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY } = range;
  const sql = `SELECT count(*) AS records, count(measure) AS measured, sum(measure) AS sum FROM ${database.schema}.tags WHERE tag = $1 AND at BETWEEN $2 AND $3`;
  const [row] = await database.rows<Count>(sql, tag, since, until);
  return { records: Number(row?.records), measured: Number(row?.measured), sum: Number(row?.sum ?? 0) };
}
