import type { Facts } from '../../core/domain/memory.js';
import { HindsightError } from '../../core/errors.js';
import { wordsOfName } from '../../core/input/fact-names.js';
import { factKey } from '../../core/input/facts.js';

export const MAX_ROW_BYTES: number = 1024 * 1024;
export const MAX_COLUMNS = 1000;
export const KNOWN_COLUMNS: ReadonlySet<string> = new Set(['id', 'text', 'at', 'outcome']);
const SUBJECT_COLUMNS: readonly string[] = ['subject_id', 'applicant_id', 'customer_id'];

/** A trimmed value that is not empty, under its column's name. CSV gives only strings. */
export type Field = [name: string, value: string | number | boolean | string[]];
export type BadRow = { line: number; error: HindsightError };
/** The keys that lead to each nested field, such as `applicant.sex`, by its flat name. */
export type Paths = ReadonlyMap<string, string[]>;
export type RawRow = { line: number; fields: Field[]; paths?: Paths } | BadRow;
/** A row of a CSV file or a sheet. A sheet also has its `fractions` as numbers, whose decimal mark is in no doubt. */
export type TableRecord = { line: number; cells: string[]; fractions?: (number | undefined)[] };
/** An opened file. `rows` starts again at each call, and `names` are those of its header. */
export type Table = { rows: () => Iterable<RawRow>; names?: string[] };
/** How many cells a row may have. */
export type Width = { min: number; max: number };

/** Whom a case was about, what was decided and how it ended are not facts to decide it on, unless a link names them. */
export function isFact(column: string, links: readonly string[] = []): boolean {
  if (SUBJECT_COLUMNS.includes(column)) return links.some((link) => factKey(link) === factKey(column));
  return !/^(?:outcome|decision$|correct$)/i.test(column);
}

export function subjectOf(columns: Facts): string | string[] | undefined {
  const subject = SUBJECT_COLUMNS.map((name) => columns[name]).find((value) => value !== undefined);
  return Array.isArray(subject) ? subject : subject?.toString();
}

export function badRow(line: number, problem: string, code: 'invalid_row' | 'limit_exceeded' = 'invalid_row'): BadRow {
  return { line, error: new HindsightError(code, `Line ${line}: ${problem}`) };
}

export function oversizedRow(line: number): BadRow {
  return badRow(line, 'the row is larger than the limit of 1 MiB. Shorten it.', 'limit_exceeded');
}

export function unusable(path: string, problem: string, cause?: unknown): HindsightError {
  return new HindsightError('invalid_file', `${path} ${problem}`, cause ? { cause } : {});
}

/** A value as a message shows it: short, and with control characters escaped. */
export function quoted(value: unknown): string {
  const text = String(value);
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

/** The lower_snake_case of a header. It never starts with an underscore, so it is never `__proto__`. */
export function columnName(header: string): string {
  const words = wordsOfName(header);
  return KNOWN_COLUMNS.has(words.join('')) ? words.join('') : words.join('_');
}
