import { isDeepStrictEqual } from 'node:util';
import type { Case, CaseRow, ReadCasesOptions } from './case.js';
import { Conventions, type Reading } from './conventions.js';
import { exportedColumns, unexported } from './own-export.js';
import { Refinements } from './refinements.js';
import { Renaming } from './renaming.js';
import { badRow, type Field, type RawRow } from './rows.js';

/** `former` is the case that release 0.1.0 made of the row, where that differs. A store may hold it. */
export type ReadRow = CaseRow & { former?: Case };

/** Makes cases of a file's rows, once it has learnt from them all. */
export class CaseReader {
  readonly #values: Refinements;
  readonly #renaming: Renaming;
  /** For the rows' `formerFields`. */
  readonly #formerValues: Conventions;
  readonly #exported?: string[];

  constructor({ decimal, dateOrder, columns }: ReadCasesOptions, header: readonly string[] = []) {
    this.#values = new Refinements(decimal, dateOrder);
    this.#renaming = new Renaming(columns);
    this.#formerValues = new Conventions(decimal, dateOrder);
    this.#exported = exportedColumns(header);
  }

  learn(row: RawRow): void {
    if ('fields' in row) for (const field of this.#renaming.apply(row.fields)) this.#values.learn(field);
    for (const field of row.formerFields ?? []) this.#formerValues.learn(field);
  }

  check(path: string): void {
    this.#renaming.check(path);
  }

  read(row: RawRow): ReadRow {
    const { line, formerFields } = row;
    const fields = this.#renaming.apply('error' in row ? (row.refusedFields ?? []) : row.fields);
    const plain = fields.map((field) => this.#values.conventions.read(field));
    const refined = fields.map((field, i) => this.#values.refine(field, plain[i] as Reading));
    const current = 'error' in row ? { line, error: row.error } : this.#restored(toCase(line, fields, refined));
    const untouched = 'case' in current && !this.#exported && refined.every((reading, i) => reading === plain[i]);
    if (!formerFields && (untouched || fields.length === 0)) return current;
    const readings = formerFields?.map((field) => this.#formerValues.read(field)) ?? plain;
    const former = toCase(line, formerFields ?? fields, readings);
    return 'error' in former || isDeepStrictEqual(former, current) ? current : { ...current, former: former.case };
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
