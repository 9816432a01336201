import type { PoolClient, QueryResult } from 'pg';
import { type StoredRecord, tagsOf } from '../../core/records/record.js';
import type { Change } from '../../core/records/writes.js';
import { featureOf } from '../../memory/search/text/features.js';
import { caseRow } from '../case-row.js';
import { type IndexedFacts, tableRows } from '../sql/case-columns.js';
import { staleCountsSql } from '../sql/count-cache.js';
import { termsOf } from '../working-set.js';
import { LOCK_CLASS } from './schema.js';

/** Keys share this many locks, which bounds what a large batch takes of the server's lock table. */
const LOCKS = 4096;
/** A frozen serverless instance must not hold its locks for long. */
export const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'";

const RECORD_COLUMNS = 'head, body, at, part, terms, words, space, embedding';
const TAG_KEY = 'tag, at, revision, key';
const LINK_KEY = 'value, at, revision, key';
const CASE_COLUMNS = `revision, tenant, category, category_key, part, case_key, kind, at, undated, subjects, decision, decided_by,
  decider, overruled, triage_would, policy, confidence, risk, held_out, unit, monitored,
  label, correct, outcome_at, outcomes, label_hint, facts`;

export interface Row {
  head: string;
  body: string | null;
}

export function recordOf({ head, body }: Row): StoredRecord {
  return { ...(JSON.parse(head) as StoredRecord), body };
}

export function byKey(rows: readonly Row[]): Map<string, StoredRecord> {
  return new Map(rows.map(recordOf).map((record) => [record.key, record]));
}

/**
 * Begins a transaction and locks the keys, present or not and always in one order. It then reads their records, and the
 * indexed facts of the categories that those or the `incoming` records are in.
 */
export async function beginLocked(
  client: PoolClient,
  schema: string,
  keys: readonly string[],
  incoming: readonly StoredRecord[] = [],
): Promise<{ found: Map<string, StoredRecord>; indexed: IndexedFacts }> {
  const locks = [...new Set(keys.map((key) => featureOf('space', schema + key) % LOCKS))].sort((a, b) => a - b);
  const list = (texts: Iterable<string>): string =>
    `ARRAY[${[...texts].map((text) => client.escapeLiteral(text))}]::text[]`;
  const categories = new Set(incoming.flatMap((record) => caseRow(record)?.category ?? []));
  const results = (await client.query(`${BEGIN};
    SELECT count(pg_advisory_xact_lock(${LOCK_CLASS}, id)) FROM unnest('{${locks}}'::integer[]) id;
    SELECT category_key, fact FROM ${schema}.indexed_facts
      WHERE category_key = ANY(${list(categories)} || ARRAY(SELECT category_key FROM ${schema}.cases WHERE key = ANY(${list(keys)})));
    SELECT head, body FROM ${schema}.records WHERE key = ANY(${list(keys)})`)) as unknown as QueryResult[];
  const facts = (results.at(-2)?.rows ?? []) as { category_key: string; fact: string }[];
  return {
    found: byKey(results.at(-1)?.rows ?? []),
    indexed: (category: string) => facts.filter((row) => row.category_key === category).map(({ fact }) => fact),
  };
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
    terms: part && entry && termsOf(record),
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

function rowsOf(
  changes: readonly Change[],
  side: 'before' | 'after',
  indexed: IndexedFacts,
): Record<'tags' | 'rows' | 'links' | 'counted', object[]> {
  const cases = changes.flatMap((change) => tableRows(change[side], indexed) ?? []);
  return {
    tags: changes.flatMap((change) => tagRows(change[side])),
    rows: cases.map(({ row }) => row),
    links: cases.flatMap(({ links }) => links),
    counted: cases.flatMap(({ counted }) => counted),
  };
}

function without(rows: readonly object[], others: readonly object[], columns?: string[]): object[] {
  const known = new Set(others.map((row) => JSON.stringify(row, columns)));
  return rows.filter((row) => !known.has(JSON.stringify(row, columns)));
}

/** Writes a batch in one statement. Its steps run in no set order, so none removes a row that another inserts. */
export async function writeChanges(
  client: PoolClient,
  schema: string,
  changes: readonly Change[],
  indexed: IndexedFacts,
): Promise<void> {
  const [steps, values]: [string[], string[]] = [[], []];
  const step = (table: string, rows: readonly object[], sql: (given: string, table: string) => string): void => {
    if (rows.length === 0) return;
    const n = values.push(JSON.stringify(rows));
    steps.push(
      `step${n} AS (${sql(`json_populate_recordset(NULL::${schema}.${table}, $${n})`, `${schema}.${table}`)})`,
    );
  };
  // A subquery for each row, so that the planner never reads the whole table.
  const remove = (table: string, key: string, rows: readonly object[]): void =>
    step(
      table,
      rows,
      (given, name) => `DELETE FROM ${name} WHERE ctid = ANY(ARRAY(
      SELECT (SELECT ctid FROM ${name} WHERE (${key}) = (${key.replace(/\w+/g, 'gone.$&')})) FROM ${given} gone))`,
    );
  const insert = (table: string, columns: string, rows: readonly object[], conflict = ''): void =>
    step(table, rows, (given, name) => `INSERT INTO ${name} (${columns}) SELECT ${columns} FROM ${given} ${conflict}`);
  const replacing = (key: string, columns: string): string =>
    `ON CONFLICT (${key}) DO UPDATE SET (${columns}) = ROW(${columns.replace(/\w+/g, 'EXCLUDED.$&')})`;

  const [before, after] = [rowsOf(changes, 'before', indexed), rowsOf(changes, 'after', indexed)];
  const left = changes.filter(({ before, after }) => before?.partition && before.partition !== after?.partition);

  remove(
    'records',
    'key',
    changes.flatMap(({ key, after }) => (after ? [] : { key })),
  );
  insert(
    'records',
    `key, ${RECORD_COLUMNS}`,
    changes.flatMap(({ after }) => (after ? columnsOf(after) : [])),
    replacing('key', `written, ${RECORD_COLUMNS}`),
  );
  insert(
    'departures',
    'part, key',
    left.map(({ key, before }) => ({ key, part: before?.partition })),
  );
  remove('tags', TAG_KEY, without(before.tags, after.tags, TAG_KEY.split(', ')));
  insert('tags', `${TAG_KEY}, measure`, without(after.tags, before.tags), replacing(TAG_KEY, 'measure'));
  remove('cases', 'key', without(before.rows, after.rows, ['key']));
  insert('cases', `key, ${CASE_COLUMNS}`, after.rows, replacing('key', CASE_COLUMNS));
  remove('case_links', LINK_KEY, without(before.links, after.links, LINK_KEY.split(', ')));
  insert('case_links', `${LINK_KEY}, fact, label_hint`, after.links, replacing(LINK_KEY, 'fact, label_hint'));
  const counted = [...before.counted, ...after.counted];
  if (counted.length > 0) {
    const changed = `json_to_recordset($${values.push(JSON.stringify(counted))}) changed (scope text, at float8, case_key text)`;
    // Locked in one order, so that two batches cannot deadlock.
    steps.push(`uncounted AS (DELETE FROM ${schema}.case_counts WHERE EXISTS (SELECT FROM ${schema}.case_counts)
      AND (scope, until, query) IN (SELECT scope, until, query
      FROM ${schema}.case_counts WHERE (scope, until, query) IN (${staleCountsSql(`${schema}.`, changed)}) ORDER BY 1, 2, 3 FOR UPDATE))`);
  }
  if (steps.length > 0) await client.query(`WITH ${steps.join(',\n')} SELECT`, values);
}
