import type { Case, CaseRow, ReadCasesOptions } from './case.js';
import { Conventions, type Reading } from './conventions.js';
import { exportedColumns, unexported } from './own-export.js';
import { Renaming } from './renaming.js';
import { badRow, type Field, type Paths, type RawRow } from './rows.js';

/** A row with its values as written: `cells` under the file's own names, and `renamed` under the case's. */
export type ReadRow = CaseRow & { cells?: Field[]; renamed?: Field[]; paths?: Paths };

/** Makes cases of a file's rows, once it has learnt from them all. */
export class CaseReader {
  readonly #values: Conventions;
  readonly #renaming: Renaming;
  readonly #exported?: string[];

  constructor({ decimal, dateOrder, columns }: ReadCasesOptions, header: readonly string[] = []) {
    this.#values = new Conventions(decimal, dateOrder);
    this.#renaming = new Renaming(columns);
    this.#exported = exportedColumns(header);
  }

  learn(row: RawRow): void {
    if ('fields' in row) for (const field of this.#renaming.apply(row.fields)) this.#values.learn(field);
  }

  check(path: string): void {
    this.#renaming.check(path);
  }

  read(row: RawRow): ReadRow {
    if ('error' in row) return row;
    const fields = this.#renaming.apply(row.fields);
    const readings = fields.map((field) => this.#values.read(field));
    return {
      ...this.#restored(toCase(row.line, fields, readings)),
      cells: row.fields,
      renamed: fields,
      paths: row.paths,
    };
  }

  #restored(row: CaseRow): CaseRow {
    return this.#exported && 'case' in row ? { line: row.line, case: unexported(row.case, this.#exported) } : row;
  }
}

function toCase(line: number, fields: Field[], readings: Reading[]): CaseRow {
  const found: Case = { facts: {} };
  for (const [i, [name]] of fields.entries()) {
    const reading = readings[i] as Reading;
    if ('problem' in reading) return badRow(line, reading.problem);
    if (reading.value === undefined) continue;
    if (name === 'id' || name === 'text') found[name] = String(reading.value);
    else if (name === 'outcome') found.outcome = String(reading.value).normalize('NFKC').toLowerCase();
    else if (name === 'at') found.at = new Date(String(reading.value)).toISOString();
    else found.facts[name] = reading.value;
  }
  return { line, case: found };
}
