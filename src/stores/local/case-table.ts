import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { type IndexedFacts, type TableRows, tableRows } from '../sql/case-columns.js';
import { staleCountsSql } from '../sql/count-cache.js';
import type { Dialect, SqlDatabase, SqlValue } from '../sql/database.js';
import { type Connection, toParameter, type Using } from './connection.js';
import { slotTextSql } from './slot-table.js';

/** SQLite can leave copies of a deleted row in the file, so facts, groups and names stay in the record's slots. */
const fromSlot = (slot: string, path: string): string =>
  `(SELECT ${slotTextSql(slot)} -> '$.${path}' || '' FROM records WHERE seq = c.seq)`;

/** SQLite's JSON rounds a number to 15 digits. */
const allDigits = (column: string): string => `CASE WHEN ${column} IS NOT NULL THEN printf('%!.20g', ${column}) END`;

const SQLITE: Dialect = {
  schema: '',
  id: 'seq',
  fields: {
    facts: fromSlot('body_slot', 'facts'),
    groups: `CASE WHEN c.monitored IS NOT NULL THEN ${fromSlot('head_slot', 'monitored.groups')} END`,
    decider: `CASE WHEN c.decided_by IN ('rule', 'person') THEN ${fromSlot('body_slot', 'by')} END`,
    confidence: allDigits('c.confidence'),
    risk: allDigits('c.risk'),
  },
  isIn: (expression: string, list: string) => `${expression} IN (SELECT value FROM json_each(${list}))`,
  each: (list: string, alias: string) => `json_each(${list}) ${alias}`,
  // SQLite has no LATERAL.
  lateral: (tables: string[], query: string) =>
    `${tables.join(' CROSS JOIN ')} CROSS JOIN cases found WHERE found.seq IN (SELECT seq FROM (${query}))`,
  outcomeAt: (outcomes: string, field: string, time: string) =>
    `(SELECT value ->> '${field}' FROM json_each(${outcomes}) state WHERE value ->> 'at' <= ${time} ORDER BY state.key DESC LIMIT 1)`,
};

/** The columns of a case's row that stay in its record's slots. */
const NOT_COPIED = ['tenant', 'decider', 'facts'];
const CHANGED = '(SELECT value ->> 0 AS scope, value ->> 1 AS at, value ->> 2 AS case_key FROM json_each(?1)) changed';
const DELETE_COUNTS = `DELETE FROM case_counts WHERE (scope, until, query) IN (${staleCountsSql('', CHANGED)})`;

/** Keeps the tables of cases in sync with the records, inside one transaction. */
export class CaseTable {
  private readonly facts = new Map<string, string[]>();

  constructor(private readonly connection: Connection) {}

  insert(records: readonly (readonly [seq: number, record: StoredRecord])[]): void {
    const all = records.flatMap(([seq, record]) => this.derive(seq, record) ?? []);
    if (!all[0]) return;
    this.deleteCounts(all);
    const columns = Object.keys(all[0].row).filter((column) => !NOT_COPIED.includes(column));
    const rows = all.map(({ row }) => columns.map((column) => row[column]));
    this.connection.insert(`cases (${columns})`, rows);
    this.insertLinks(all);
  }

  delete(seq: number, record: StoredRecord): void {
    const rows = this.derive(seq, record);
    if (!rows) return;
    this.deleteCounts([rows]);
    this.connection.run('DELETE FROM cases WHERE seq = ?', seq);
    const unlink = 'DELETE FROM case_links WHERE value = ? AND at = ? AND revision = ? AND seq = ?';
    for (const { value, at, revision } of rows.links) this.connection.run(unlink, value, at, revision, seq);
  }

  addLinks(keys: string[]): void {
    const sql = `SELECT seq, ${slotTextSql('head_slot')}, ${slotTextSql('body_slot')} FROM json_each(?) wanted CROSS JOIN records ON records.key = wanted.value`;
    const found = this.connection.rows<[number, string, string | null]>(sql, JSON.stringify(keys));
    this.insertLinks(found.flatMap(([seq, head, body]) => this.derive(seq, { ...JSON.parse(head), body }) ?? []));
  }

  private insertLinks(all: TableRows[]): void {
    const rows = all.flatMap(({ row, links }) =>
      links.map(({ value, at, revision, fact, label_hint }) => [value, at, revision, row.seq, fact, label_hint]),
    );
    this.connection.insert('case_links', rows, 'IGNORE');
  }

  private deleteCounts(all: TableRows[]): void {
    if (!this.connection.row('SELECT 1 FROM case_counts')) return;
    const counted = all.flatMap((rows) => rows.counted).map(({ scope, at, case_key }) => [scope, at, case_key]);
    this.connection.run(DELETE_COUNTS, JSON.stringify(counted));
  }

  private derive(seq: number, record: StoredRecord): TableRows | undefined {
    const rows = tableRows(record, this.indexedFacts);
    if (!rows) return undefined;
    rows.row.seq = seq;
    rows.row.monitored &&= digest(String(rows.row.monitored));
    return rows;
  }

  private readonly indexedFacts: IndexedFacts = (category: string) => {
    const sql = 'SELECT group_concat(json_quote(fact)) FROM indexed_facts WHERE category_key = ?';
    const facts = this.facts.get(category) ?? this.connection.items<string>(sql, category);
    this.facts.set(category, facts);
    return facts;
  };
}

export function sqliteDatabase(using: Using): SqlDatabase {
  const numbered = (sql: string): string => sql.replace(/\$(?=\d)/g, '?');
  return {
    dialect: SQLITE,
    async select(columns: string[], rest: string, values: SqlValue[]): Promise<unknown[][]> {
      const names = columns.map((_, i) => `c${i}`);
      const selected = columns.map((expression, i) => `${expression} AS ${names[i]}`);
      const sql = numbered(`SELECT group_concat(json_array(${names})) FROM (SELECT ${selected} ${rest})`);
      return using((connection) => connection.items<unknown[]>(sql, ...values.map(toParameter)));
    },
    async run(sql: string, values: SqlValue[], isCache = false): Promise<void> {
      await using((connection) => {
        const run = (): number =>
          connection.transaction(() => connection.run(numbered(sql), ...values.map(toParameter)));
        return isCache ? connection.withoutSync(run) : run();
      }, !isCache);
    },
    addLinks: (keys: string[]) =>
      using((connection) => connection.transaction(() => new CaseTable(connection).addLinks(keys))),
  };
}
