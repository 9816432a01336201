import * as v from 'valibot';
import type { Facts } from '../../core/domain/memory.js';
import type { HindsightError } from '../../core/errors.js';
import { callback, type Input, options, recordOf } from '../../core/input/schema.js';

export interface Case {
  id?: string;
  /** The caller's own key, in a file that `export` wrote, where `id` is the memory's. */
  caseId?: string;
  text?: string;
  /** ISO 8601, in UTC. */
  at?: string;
  /** Trimmed, and in lower case. */
  outcome?: string;
  facts: Facts;
}

/** `line` is the line of the file, or the row of the sheet, on which the row starts, counted from 1. */
export type CaseRow = { line: number; case: Case } | { line: number; error: HindsightError };

const SEPARATOR = v.pipe(
  v.string(),
  v.transform((separator) => separator.replace(/^(?:tab|\\t)$/i, '\t')),
  v.regex(/^[^"\r\n]$/, '(--separator) must be one character other than a quote, or "tab".'),
);

export const READ_OPTIONS = options({
  /** The decimal mark of a number that reads both ways, such as 1,234. */
  decimal: v.optional(v.picklist(['.', ','], '(--decimal) must be "." or ",".')),
  /** The order of a date that reads both ways, such as 01/02/2024. */
  dateOrder: v.optional(v.picklist(['dmy', 'mdy'], '(--date-order) must be "dmy" or "mdy".')),
  /** The character between a CSV file's cells. By default, it is found from the first rows. */
  separator: v.optional(SEPARATOR),
  /** The file's encoding, such as `windows-1252` or `utf-16le`. By default, UTF-8. */
  encoding: v.optional(v.string()),
  /** The name of the sheet to read, in a workbook that has several. */
  sheet: v.optional(v.string()),
  /** Reads columns under other names, as in `{ id: 'Loan No', outcome: 'Status' }`. */
  columns: v.optional(recordOf(v.optional(v.string()))),
  /** Called with the number of rows, before the first is yielded. */
  onCount: v.optional(callback<(rows: number) => void>()),
});
export type ReadCasesOptions = Input<typeof READ_OPTIONS>;
