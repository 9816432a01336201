import { parseOptions } from '../../core/input/schema.js';
import { type CaseRow, READ_OPTIONS, type ReadCasesOptions } from './case.js';
import { CaseReader, type ReadRow } from './case-reader.js';
import { inGroups } from './groups.js';
import { openTable } from './open-table.js';
import { type RawRow, unusable } from './rows.js';

/** A checked file. `groups` starts again at each call. */
export interface CaseFile {
  count: number;
  /** The file's own names of its columns. */
  columns: string[];
  /** The columns that the caller has given a role to, by that role. */
  parts: Map<string, string>;
  groups(size?: number): AsyncIterable<ReadRow[]>;
}

/**
 * Streams the cases of a CSV, Excel or JSON Lines file. A bad row is yielded as an error; an unusable file throws.
 *
 * @example
 * ```ts
 * import { readCases } from 'genkitx-hindsight';
 *
 * for await (const row of readCases('loans.csv')) console.log('error' in row ? row.error.message : row.case.facts);
 * ```
 */
export async function* readCases(path: string, options: ReadCasesOptions = {}): AsyncIterable<CaseRow> {
  yield* caseRows(await openCases(path, options));
}

export async function* caseRows(file: CaseFile): AsyncIterable<CaseRow> {
  for await (const rows of file.groups()) {
    for (const row of rows) yield 'error' in row ? row : { line: row.line, case: row.case };
  }
}

/** Reads a file through once, so that its last row can settle its first, and an unusable file throws before any case. */
export async function openCases(path: string, given: ReadCasesOptions): Promise<CaseFile> {
  const options = parseOptions('readCases', READ_OPTIONS, given);
  const table = await openTable(path, options);
  const reader = new CaseReader(options, table.names);
  let count = 0;
  for await (const rows of inGroups(table.rows(), characters)) {
    count += rows.length;
    for (const row of rows) reader.learn(row);
  }
  if (count === 0) throw unusable(path, 'has no cases. Add a row for each case, below the header.');
  reader.checkColumns(path);
  options.onCount?.(count);
  return {
    count,
    columns: [...reader.columns],
    parts: reader.parts,
    async *groups(size?: number): AsyncIterable<ReadRow[]> {
      for await (const rows of inGroups(table.rows(), characters, size)) yield rows.map((row) => reader.read(row));
    },
  };
}

function characters(row: RawRow): number {
  return 'fields' in row ? row.fields.reduce((sum, [name, cell]) => sum + name.length + String(cell).length, 0) : 0;
}
