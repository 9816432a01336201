import type { Facts } from '../core/domain/memory.js';
import { HindsightError } from '../core/errors.js';
import { factKey } from '../core/input/facts.js';

export const MAX_ROW_BYTES: number = 1024 * 1024;
export const MAX_COLUMNS = 1000;
export const KNOWN_COLUMNS: ReadonlySet<string> = new Set(['id', 'text', 'at', 'outcome']);
const SUBJECT_COLUMNS: readonly string[] = ['subject_id', 'applicant_id', 'customer_id'];

/** A trimmed value that is not empty, under its column's name. Only JSON gives anything but a string. */
export type Field = [name: string, value: string | number | boolean | string[]];
export type BadRow = { line: number; error: HindsightError };
export type RawRow = ({ line: number; fields: Field[] } | BadRow) & {
  /** The cells under the upper of two headers, as release 0.1.0 read them. */
  formerFields?: Field[];
  /** The cells of a bad row that release 0.1.0 took for a case. */
  refusedFields?: Field[];
};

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

/** A value as a message shows it: short, and with control characters escaped. */
export function quoted(value: unknown): string {
  const text = String(value);
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

/** The lower_snake_case of a header. It never starts with an underscore, so it is never `__proto__`. */
export function columnName(header: string): string {
  const words = header
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu);
  const joined = words?.join('') ?? '';
  return KNOWN_COLUMNS.has(joined) ? joined : (words?.join('_') ?? '');
}
