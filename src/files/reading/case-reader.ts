import { group } from 'd3-array';
import type { Case, ReadCasesOptions } from './case.js';
import { Conventions } from './conventions.js';
import { exportedColumns, unexported } from './own-export.js';
import type { Paths, RawRow } from './rows.js';
import { type BadRow, badRow, columnName, type Field, MAX_COLUMNS, quoted, unusable } from './rows.js';

const NAMES_SHOWN = 30;

/** A case with its values as written: `cells` under the file's own names, and `renamed` under the case's. */
export type FileRow = { line: number; case: Case; cells: Field[]; renamed: Field[]; paths?: Paths };
export type ReadRow = FileRow | BadRow;

/** Makes cases of a file's rows, once it has learnt from them all. */
export class CaseReader {
  /** The file's own names of the columns that have values. */
  readonly columns = new Set<string>();
  /** The column for each role, such as `status` for `outcome`. One can have two, such as the id and the subject. */
  readonly parts = new Map<string, string>();
  readonly #partsByColumn: Map<string | undefined, string[]>;
  readonly #values: Conventions;
  readonly #exported?: string[];

  constructor({ decimal, dateOrder, columns = {} }: ReadCasesOptions, header: readonly string[] = []) {
    this.#values = new Conventions(decimal, dateOrder);
    this.#exported = exportedColumns(header);
    for (const [part, column] of Object.entries(columns)) {
      if (column !== undefined) this.parts.set(columnName(part), columnName(column));
    }
    this.#partsByColumn = group(this.parts.keys(), (part) => this.parts.get(part));
  }

  learn(row: RawRow): void {
    if ('error' in row) return;
    for (const [name] of row.fields)
      if (this.columns.size < MAX_COLUMNS || this.#partsByColumn.has(name)) this.columns.add(name);
    for (const field of this.#rename(row.fields)) this.#values.learn(field);
  }

  /** Call it once every row has been seen. A misspelt name would otherwise turn an outcome into a fact. */
  checkColumns(path: string): void {
    const missing = [...this.parts.values()].find((name) => !this.columns.has(name));
    if (missing === undefined || this.columns.size === 0) return;
    const columns = [...this.columns].slice(0, NAMES_SHOWN).join(', ');
    throw unusable(path, `has no values in a column ${quoted(missing)}. It has: ${columns}.`);
  }

  read(row: RawRow): ReadRow {
    if ('error' in row) return row;
    const { line, fields: cells, paths } = row;
    const renamed = this.#rename(cells);
    const found: Case = { facts: {} };
    for (const field of renamed) {
      const [name] = field;
      const { value, problem } = this.#values.read(field);
      if (problem) return badRow(line, problem);
      if (value === undefined) continue;
      if (name === 'id' || name === 'text') found[name] = String(value);
      else if (name === 'outcome') found.outcome = String(value).normalize('NFKC').toLowerCase();
      else if (name === 'at') found.at = String(value).endsWith('Z') ? String(value) : `${value}T00:00:00.000Z`;
      else found.facts[name] = value;
    }
    return { line, case: this.#exported ? unexported(found, this.#exported) : found, cells, renamed, paths };
  }

  #rename(fields: Field[]): Field[] {
    if (this.#partsByColumn.size === 0) return fields;
    return fields.flatMap(([name, value]): Field[] => {
      const names = this.#partsByColumn.get(name) ?? [this.parts.has(name) ? `${name}_original` : name];
      return names.map((each) => [each, value]);
    });
  }
}
