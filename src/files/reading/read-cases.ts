import { HindsightError } from '../../core/errors.js';
import { checkKeys, invalid } from '../../core/input/arguments.js';
import type { CaseRow, ReadCasesOptions } from './case.js';
import { CaseReader, type ReadRow } from './case-reader.js';
import { openTable } from './open-table.js';
import { quoted, unusable } from './rows.js';

/** A checked file. `rows` starts again at each call. */
export interface CaseFile {
  count: number;
  rows(): AsyncIterable<ReadRow>;
}

/** Streams the cases of a CSV, Excel or JSON Lines file. A bad row is yielded as an error; an unusable file throws. */
export async function* readCases(path: string, options: ReadCasesOptions = {}): AsyncIterable<CaseRow> {
  const file = await openCases(path, options);
  for await (const row of file.rows())
    yield 'error' in row ? { line: row.line, error: row.error } : { line: row.line, case: row.case };
}

/** Reads a file through once, so that its last row can settle its first, and an unusable file throws before any case. */
export async function openCases(path: string, options: ReadCasesOptions): Promise<CaseFile> {
  checkKeys('readCases', options, ['decimal', 'dateOrder', 'separator', 'encoding', 'sheet', 'columns', 'onCount']);
  const checked = { ...options, separator: options.separator?.replace(/^(?:tab|\\t)$/i, '\t') };
  checkOptions(checked);
  const table = await openTable(path, checked);
  const reader = new CaseReader(options, table.names);
  let count = 0;
  for await (const batch of table.rows()) {
    count += batch.length;
    for (const row of batch) reader.learn(row);
  }
  if (count === 0) throw unusable(path, 'has no cases. Add a row for each case, below the header.');
  reader.check(path);
  options.onCount?.(count);
  return {
    count,
    async *rows(): AsyncIterable<ReadRow> {
      for await (const batch of table.rows()) for (const row of batch) yield reader.read(row);
    },
  };
}

function checkOptions({ decimal, dateOrder, separator, sheet }: ReadCasesOptions): void {
  if (sheet !== undefined && typeof sheet !== 'string') throw invalid('sheet', "a sheet's name", sheet);
  const rules = [
    ['--decimal', decimal, /^[.,]$/, '"." or ","'],
    ['--date-order', dateOrder, /^(?:dmy|mdy)$/, '"dmy" or "mdy"'],
    ['--separator', separator, /^[^"\r\n]$/, 'one character other than a quote, or "tab"'],
  ] as const;
  for (const [flag, value, pattern, allowed] of rules) {
    if (value === undefined || pattern.test(value)) continue;
    throw new HindsightError('invalid_argument', `${flag} must be ${allowed}, not ${quoted(value)}.`);
  }
}
