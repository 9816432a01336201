import type { QueryResult } from 'pg';
import type { Count, ListQuery, ScanQuery, TagRange, Write } from '../../core/ports/store.js';
import { type StoredRecord, tagsOf } from '../../core/records/record.js';
import { type Change, changesOf, keyOf } from '../../core/records/writes.js';
import { featureOf } from '../../memory/search/text/features.js';
import type { Database } from './database.js';
import { LOCK_CLASS } from './schema.js';

/** Keys share this many locks, which bounds what a large batch takes of the server's lock table. */
const LOCKS = 4096;
/** A frozen serverless instance must not hold its locks for long. */
const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'";

interface Row {
  head: string;
  body: string | null;
}

function recordOf({ head, body }: Row): StoredRecord {
  return { ...(JSON.parse(head) as StoredRecord), body };
}

function byKey(rows: readonly Row[]): Map<string, StoredRecord> {
  return new Map(rows.map(recordOf).map((record) => [record.key, record]));
}

/** A feature as the `terms` of one partition have it. */
export function termsIn(partition: string, features: readonly number[]): number[] {
  const salt = featureOf('space', partition);
  return features.map((feature) => feature ^ salt);
}

function columnsOf(record: StoredRecord): object {
  const { key, at, body, partition: part, entry } = record;
  const vector = entry?.vector;
  return {
    key,
    at,
    body,
    part,
    head: JSON.stringify({ ...record, body: undefined }),
    terms: part && entry && termsIn(part, entry.features),
    words: entry?.length,
    space: vector?.space,
    embedding: vector && [...new Int8Array(Buffer.from(vector.bytes, 'base64'))],
  };
}

function tagRows(record: StoredRecord | undefined): object[] {
  if (!record) return [];
  const { key, at, revision, measure } = record;
  return tagsOf(record).map((tag) => ({ tag, at, revision, key, measure }));
}

function without(rows: readonly object[], others: readonly object[]): object[] {
  const known = new Set(others.map((row) => JSON.stringify(row)));
  return rows.filter((row) => !known.has(JSON.stringify(row)));
}

/** One statement for the whole batch, with its parameters. */
function statementOf(schema: string, changes: readonly Change[]): [string, unknown[]] {
  const [before, after] = [
    changes.flatMap((change) => tagRows(change.before)),
    changes.flatMap((change) => tagRows(change.after)),
  ];
  const left = changes.filter(
    (change) => change.before?.partition && change.before.partition !== change.after?.partition,
  );
  const from = (table: string, n: number): string => `json_populate_recordset(NULL::${schema}.${table}, $${n})`;
  const columns = 'head, body, at, part, terms, words, space, embedding';
  const sql = `WITH
    dropped AS (DELETE FROM ${schema}.records WHERE key = ANY($1)),
    departed AS (INSERT INTO ${schema}.departures (part, key) SELECT part, key FROM ${from('departures', 2)}),
    untagged AS (DELETE FROM ${schema}.tags WHERE ctid = ANY(ARRAY(SELECT (SELECT ctid FROM ${schema}.tags t
      WHERE (t.tag, t.at, t.revision, t.key) = (old.tag, old.at, old.revision, old.key)) FROM ${from('tags', 3)} old))),
    tagged AS (INSERT INTO ${schema}.tags SELECT * FROM ${from('tags', 4)})
    INSERT INTO ${schema}.records (key, ${columns}) SELECT key, ${columns} FROM ${from('records', 5)}
    ON CONFLICT (key) DO UPDATE SET (written, ${columns}) = (EXCLUDED.written, ${columns.replace(/\w+/g, 'EXCLUDED.$&')})`;
  const rows = [
    left.map(({ key, before }) => ({ key, part: before?.partition })),
    without(before, after),
    without(after, before),
    changes.flatMap((change) => (change.after ? columnsOf(change.after) : [])),
  ];
  return [sql, [changes.flatMap(({ key, after }) => (after ? [] : key)), ...rows.map((each) => JSON.stringify(each))]];
}

/** Locks the keys, present or not and always in one order, and then applies the writes to what it finds. */
export async function applyWrites(database: Database, writes: readonly Write[]): Promise<void> {
  if (writes.length === 0) return;
  const { schema } = database;
  const keys = [...new Set(writes.map(keyOf))];
  const locks = [...new Set(keys.map((key) => featureOf('space', schema + key) % LOCKS))].sort((a, b) => a - b);
  await database.using(async (client) => {
    const results = (await client.query(`${BEGIN};
      SELECT count(pg_advisory_xact_lock(${LOCK_CLASS}, id)) FROM unnest('{${locks}}'::integer[]) id;
      SELECT head, body FROM ${schema}.records WHERE key IN (${keys.map((key) => client.escapeLiteral(key))})`)) as unknown as QueryResult<Row>[];
    const found = byKey(results.at(-1)?.rows ?? []);
    let changes: Change[];
    try {
      changes = changesOf(writes, (key) => found.get(key));
    } catch (refusal) {
      await client.query('ROLLBACK');
      throw refusal;
    }
    if (changes.length > 0) await client.query(...statementOf(schema, changes));
    await client.query('COMMIT');
  });
}

export async function getRecords(database: Database, keys: readonly string[]): Promise<(StoredRecord | undefined)[]> {
  if (keys.length === 0) return [];
  const found = byKey(
    await database.rows<Row>(`SELECT head, body FROM ${database.schema}.records WHERE key = ANY($1)`, keys),
  );
  return keys.map((key) => found.get(key));
}

export async function scanRecords(database: Database, { after = '', limit }: ScanQuery): Promise<StoredRecord[]> {
  const sql = `SELECT head, body FROM ${database.schema}.records WHERE key > $1 ORDER BY key LIMIT $2`;
  return (await database.rows<Row>(sql, after, limit)).map(recordOf);
}

export async function listRecords(database: Database, query: ListQuery): Promise<StoredRecord[]> {
  const { tag, since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY, after, limit } = query;
  const [onwards, direction] = query.order === 'oldest' ? ['>', 'ASC'] : ['<', 'DESC'];
  const order = `ORDER BY t.at ${direction}, t.revision ${direction}`;
  const sql = `SELECT head, body FROM (SELECT at, revision, key FROM ${database.schema}.tags t WHERE tag = $1 AND at BETWEEN $2 AND $3
    ${after ? `AND (at, revision) ${onwards} ($5, $6)` : ''} ${order} LIMIT $4) t JOIN ${database.schema}.records USING (key) ${order}`;
  return (await database.rows<Row>(sql, tag, since, until, limit, ...(after ? [after.at, after.revision] : []))).map(
    recordOf,
  );
}

export async function countRecords(database: Database, range: TagRange): Promise<Count> {
  const { tag, since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY } = range;
  const sql = `SELECT count(*) AS records, count(measure) AS measured, sum(measure) AS sum FROM ${database.schema}.tags WHERE tag = $1 AND at BETWEEN $2 AND $3`;
  const [row] = await database.rows<Count>(sql, tag, since, until);
  return { records: Number(row?.records), measured: Number(row?.measured), sum: Number(row?.sum ?? 0) };
}
