import type { Facts } from '../../core/domain/memory.js';
import type { HindsightError } from '../../core/errors.js';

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

export interface ReadCasesOptions {
  /** The decimal mark of a number that reads both ways, such as 1,234. */
  decimal?: '.' | ',';
  /** The order of a date that reads both ways, such as 01/02/2024. */
  dateOrder?: 'dmy' | 'mdy';
  /** The character between a CSV file's cells. By default, it is found from the first rows. */
  separator?: string;
  /** The file's encoding, such as `windows-1252` or `utf-16le`. By default, UTF-8. */
  encoding?: string;
  /** The name of the sheet to read, in a workbook that has several. */
  sheet?: string;
  /** Reads columns under other names, as in `{ id: 'Loan No', outcome: 'Status' }`. */
  columns?: Record<string, string | undefined>;
  /** Told the number of rows, before the first is yielded. */
  onCount?: (rows: number) => void;
}
