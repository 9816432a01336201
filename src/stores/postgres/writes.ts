import type { PoolClient, QueryResult } from 'pg';
import { type StoredRecord, tagsOf } from '../../core/records/record.js';
import type { Change } from '../../core/records/writes.js';
import { featureHash } from '../../memory/search/text/features.js';
import { type IndexedFacts, tableRows } from '../sql/case-columns.js';
import { staleCountsSql } from '../sql/count-cache.js';
import { termsOf } from '../working-set.js';
import { LOCK_CLASS } from './schema.js';

/** Keys share this many locks, which bounds what a large batch takes of the server's lock table. */
const LOCKS = 4096;
/** A frozen serverless instance must not hold its locks for long. */
export const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'";

/** The tables that a batch writes, with their primary keys. */
const KEYS = {
  records: ['key'],
  tags: ['tag', 'at', 'revision', 'key'],
  cases: ['key'],
  case_links: ['value', 'at', 'revision', 'key'],
};

type TableName = keyof typeof KEYS;

export interface RecordRow {
  head: string;
  body: string | null;
}

export function recordFromRow({ head, body }: RecordRow): StoredRecord {
  return { ...(JSON.parse(head) as StoredRecord), body };
}

export function byKey(rows: readonly RecordRow[]): Map<string, StoredRecord> {
  return new Map(rows.map(recordFromRow).map((record) => [record.key, record]));
}

/**
 * Begins a transaction and locks the keys, present or not and always in one order. It then reads their records, and the
 * indexed facts of their categories and of those among `tags`.
 */
export async function beginLocked(
  client: PoolClient,
  schema: string,
  keys: readonly string[],
  tags: readonly string[] = [],
): Promise<{ found: Map<string, StoredRecord>; indexed: IndexedFacts }> {
  const locks = [...new Set(keys.map((key) => featureHash('space', schema + key) % LOCKS))].sort((a, b) => a - b);
  const list = (texts: Iterable<string>): string =>
    `ARRAY[${[...texts].map((text) => client.escapeLiteral(text))}]::text[]`;
  const results = (await client.query(`${BEGIN};
    SELECT count(pg_advisory_xact_lock(${LOCK_CLASS}, id)) FROM unnest('{${locks}}'::integer[]) id;
    SELECT category_key, fact FROM ${schema}.indexed_facts
      WHERE category_key = ANY(${list(new Set(tags))} || ARRAY(SELECT category_key FROM ${schema}.cases WHERE key = ANY(${list(keys)})));
    SELECT head, body FROM ${schema}.records WHERE key = ANY(${list(keys)})`)) as unknown as QueryResult[];
  const facts = (results.at(-2)?.rows ?? []) as { category_key: string; fact: string }[];
  return {
    found: byKey(results.at(-1)?.rows ?? []),
    indexed: (category: string) => facts.filter((row) => row.category_key === category).map(({ fact }) => fact),
  };
}

function recordColumns(record: StoredRecord): object {
  const { key, at, body, partition: part, entry } = record;
  const vector = entry?.vector;
  return {
    key,
    at,
    body,
    part,
    head: JSON.stringify({ ...record, body: undefined }),
    terms: part && entry && termsOf(record),
    words: entry?.length,
    space: vector?.space,
    embedding: vector && [...new Int8Array(Buffer.from(vector.bytes, 'base64'))],
  };
}

/** The rows that some records have in each table. */
function rowsByTable(records: StoredRecord[], indexed: IndexedFacts): Record<TableName | 'counted', object[]> {
  const cases = records.flatMap((record) => tableRows(record, indexed) ?? []);
  return {
    records: records.map(recordColumns),
    tags: records.flatMap((record) => {
      const { key, at, revision, measure } = record;
      return tagsOf(record).map((tag) => ({ tag, at, revision, key, measure }));
    }),
    cases: cases.map(({ row }) => row),
    case_links: cases.flatMap(({ links }) => links),
    counted: cases.flatMap(({ counted }) => counted),
  };
}

/** The rows that equal none of the others, in some columns or in all. */
function without(rows: readonly object[], others: readonly object[], columns?: string[]): object[] {
  const known = new Set(others.map((row) => JSON.stringify(row, columns)));
  return known.size === 0 ? [...rows] : rows.filter((row) => !known.has(JSON.stringify(row, columns)));
}

/** Writes a batch in one statement. Its steps run in no set order, so none removes a row that another inserts. */
export async function writeChanges(
  client: PoolClient,
  schema: string,
  changes: readonly Change[],
  indexed: IndexedFacts,
): Promise<void> {
  const [steps, values]: [string[], string[]] = [[], []];
  const given = (table: string, rows: object[], columns?: string[]): string =>
    `json_populate_recordset(NULL::${schema}.${table}, $${values.push(JSON.stringify(rows, columns))})`;
  const side = (name: 'before' | 'after'): StoredRecord[] => changes.flatMap((change) => change[name] ?? []);
  const [before, after] = [rowsByTable(side('before'), indexed), rowsByTable(side('after'), indexed)];

  for (const [table, key] of Object.entries(KEYS) as [TableName, string[]][]) {
    const gone = before[table].length > 0 ? without(before[table], after[table], key) : [];
    if (gone.length > 0) {
      // A subquery for each row, so that the planner never reads the whole table.
      const place = `SELECT ctid FROM ${schema}.${table} WHERE (${key}) = (${key.map((column) => `gone.${column}`)})`;
      steps.push(
        `DELETE FROM ${schema}.${table} WHERE ctid = ANY(ARRAY(SELECT (${place}) FROM ${given(table, gone, key)} gone))`,
      );
    }
    const changed = table === 'records' ? after.records : without(after[table], before[table]);
    if (!changed[0]) continue;
    const columns = Object.keys(changed[0]);
    const replaced = [
      ...columns.filter((column) => !key.includes(column)),
      ...(table === 'records' ? ['written'] : []),
    ];
    steps.push(`INSERT INTO ${schema}.${table} (${columns}) SELECT ${columns} FROM ${given(table, changed)}
      ON CONFLICT (${key}) DO UPDATE SET ${replaced.map((column) => `${column} = EXCLUDED.${column}`)}`);
  }

  const left = changes
    .filter(({ before, after }) => before?.partition && before.partition !== after?.partition)
    .map(({ key, before }) => ({ key, part: before?.partition }));
  if (left.length > 0)
    steps.push(`INSERT INTO ${schema}.departures SELECT part, key FROM ${given('departures', left)}`);

  const counted = [...before.counted, ...after.counted];
  if (counted.length > 0) {
    const changed = `json_to_recordset($${values.push(JSON.stringify(counted))}) changed (scope text, at float8, case_key text)`;
    // Locked in one order, so that two batches cannot deadlock.
    steps.push(`DELETE FROM ${schema}.case_counts WHERE EXISTS (SELECT FROM ${schema}.case_counts)
      AND (scope, until, query) IN (SELECT scope, until, query
      FROM ${schema}.case_counts WHERE (scope, until, query) IN (${staleCountsSql(`${schema}.`, changed)}) ORDER BY 1, 2, 3 FOR UPDATE)`);
  }
  if (steps.length > 0) await client.query(`WITH ${steps.map((sql, i) => `step${i} AS (${sql})`)} SELECT`, values);
}
