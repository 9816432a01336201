import { setImmediate as nextTurn } from 'node:timers/promises';
import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { type IndexedFacts, type TableRows, tableRows } from '../sql/case-columns.js';
import { staleCountsSql } from '../sql/count-cache.js';
import type { Dialect, SqlDatabase, SqlValue } from '../sql/database.js';
import type { Connection, Using } from './connection.js';
import { textIn } from './slot-table.js';

/** SQLite can leave copies of a deleted row in the file, so facts, groups and names stay in the record's slots. */
const fromSlot = (slot: string, path: string): string =>
  `(SELECT ${textIn(slot)} -> '$.${path}' || '' FROM records WHERE seq = c.seq)`;

const SQLITE: Dialect = {
  schema: '',
  id: 'seq',
  facts: fromSlot('body_slot', 'facts'),
  groups: `CASE WHEN c.monitored IS NOT NULL THEN ${fromSlot('head_slot', 'monitored.groups')} END`,
  decider: `CASE WHEN c.decided_by IN ('rule', 'person') THEN ${fromSlot('body_slot', 'by')} END`,
  exact: (column: string) => `CASE WHEN ${column} IS NOT NULL THEN printf('%!.20g', ${column}) END`,
  isIn: (expression: string, list: string) => `${expression} IN (SELECT value FROM json_each(${list}))`,
  outcomeAt: (outcomes: string, field: string, time: string) =>
    `(SELECT value ->> '${field}' FROM json_each(${outcomes}) state WHERE value ->> 'at' <= ${time} ORDER BY state.key DESC LIMIT 1)`,
};

const CASE_COLUMNS =
  `seq key revision category category_key part case_key kind at undated subjects decision decided_by overruled
  triage_would policy confidence risk held_out unit monitored label correct outcome_at outcomes label_hint`.split(
    /\s+/,
  );
const LINK_COLUMNS = ['value', 'at', 'revision', 'seq', 'fact', 'label_hint'];
const COUNTED_COLUMNS = ['scope', 'at', 'case_key'];

/** A table of the rows in the first parameter, as `packed` writes them. */
const unpacked = (columns: string[]): string =>
  `SELECT ${columns.map((column, i) => `value ->> ${i} AS ${column}`)} FROM json_each(?1)`;
const packed = (rows: Record<string, unknown>[], columns: string[]): string =>
  JSON.stringify(rows.map((row) => columns.map((column) => row[column])));

const INSERT_CASES = `INSERT INTO cases (${CASE_COLUMNS}) ${unpacked(CASE_COLUMNS)}`;
const INSERT_LINKS = `INSERT OR IGNORE INTO case_links (${LINK_COLUMNS}) ${unpacked(LINK_COLUMNS)}`;
const DELETE_LINKS = `DELETE FROM case_links WHERE (value, at, revision, seq) IN (${unpacked(LINK_COLUMNS.slice(0, 4))})`;
const DELETE_COUNTS = `DELETE FROM case_counts WHERE (scope, until, query) IN (
  ${staleCountsSql('', `(${unpacked(COUNTED_COLUMNS)}) changed`)})`;

/** Keeps the tables of cases true to the records, inside one transaction. */
export class CaseTable {
  private readonly facts = new Map<string, string[]>();

  constructor(private readonly connection: Connection) {}

  insert(records: readonly (readonly [seq: number, record: StoredRecord])[]): void {
    const all = records.flatMap(([seq, record]) => this.rowsOf(seq, record) ?? []);
    if (all.length === 0) return;
    this.deleteCounts(all);
    const rows = all.map(({ row }) => row);
    this.connection.run(INSERT_CASES, packed(rows, CASE_COLUMNS));
    this.insertLinks(all);
  }

  delete(seq: number, record: StoredRecord): void {
    const rows = this.rowsOf(seq, record);
    if (!rows) return;
    this.deleteCounts([rows]);
    this.connection.run('DELETE FROM cases WHERE seq = ?', seq);
    if (rows.links.length > 0) this.connection.run(DELETE_LINKS, packed(rows.links, LINK_COLUMNS));
  }

  addLinks(keys: string[]): void {
    const sql = `SELECT seq, ${textIn('head_slot')}, ${textIn('body_slot')} FROM json_each(?) wanted CROSS JOIN records ON records.key = wanted.value`;
    const found = this.connection.rows<[number, string, string | null]>(sql, JSON.stringify(keys));
    this.insertLinks(found.flatMap(([seq, head, body]) => this.rowsOf(seq, { ...JSON.parse(head), body }) ?? []));
  }

  private insertLinks(all: TableRows[]): void {
    const links = all.flatMap((rows) => rows.links);
    if (links.length > 0) this.connection.run(INSERT_LINKS, packed(links, LINK_COLUMNS));
  }

  private deleteCounts(all: TableRows[]): void {
    if (!this.connection.row('SELECT 1 FROM case_counts')) return;
    const counted = all.flatMap((rows) => rows.counted);
    this.connection.run(DELETE_COUNTS, packed(counted, COUNTED_COLUMNS));
  }

  private rowsOf(seq: number, record: StoredRecord): TableRows | undefined {
    const rows = tableRows(record, this.indexedFacts);
    if (!rows) return undefined;
    for (const row of [rows.row, ...rows.links]) row.seq = seq;
    rows.row.monitored &&= digest(String(rows.row.monitored));
    return rows;
  }

  private readonly indexedFacts: IndexedFacts = (category: string) => {
    const sql = 'SELECT json_group_array(fact) FROM indexed_facts WHERE category_key = ?';
    const facts =
      this.facts.get(category) ?? (JSON.parse(this.connection.row<[string]>(sql, category)?.[0] ?? '') as string[]);
    this.facts.set(category, facts);
    return facts;
  };
}

export function sqliteDatabase(using: Using): SqlDatabase {
  const statement = (sql: string, values: SqlValue[]): [string, ...(string | number)[]] => [
    sql.replace(/\$(?=\d)/g, '?'),
    ...values.map((value) =>
      typeof value === 'object' ? JSON.stringify(value) : typeof value === 'string' ? value : Number(value),
    ),
  ];
  return {
    dialect: SQLITE,
    async select<Name extends string>(
      columns: Record<Name, string>,
      rest: string,
      values: SqlValue[],
    ): Promise<Record<Name, unknown>[]> {
      const names = Object.keys(columns).map((name) => `'${name}', "${name}"`);
      const selected = Object.entries(columns).map(([name, expression]) => `${expression} AS "${name}"`);
      const sql = `SELECT json_group_array(json_object(${names})) FROM (SELECT ${selected} ${rest})`;
      const [json = '[]'] = (await using((connection) => connection.row<[string]>(...statement(sql, values)))) ?? [];
      return JSON.parse(json) as Record<Name, unknown>[];
    },
    async run(sql: string, values: SqlValue[], waits?: boolean): Promise<void> {
      await using((connection) => connection.run(...statement(sql, values)), waits);
    },
    // Writes take turns in SQLite. Long work lets the event loop turn here, and between pages of links.
    awaitWriters: () => nextTurn(),
    async addLinks(keys: string[]): Promise<void> {
      await using((connection) => connection.transaction(() => new CaseTable(connection).addLinks(keys)));
      await nextTurn();
    },
  };
}
