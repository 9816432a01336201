import { isDeepStrictEqual } from 'node:util';
import { HindsightError } from '../../core/errors.js';
import { readDate } from '../../core/input/dates.js';
import { readNumber } from '../../core/input/numbers.js';
import { readQuantity } from '../../core/input/quantities.js';
import { isUnknown } from './missing.js';
import type { BadRow, Paths, TableRecord, Width } from './rows.js';
import { columnName, KNOWN_COLUMNS, MAX_COLUMNS, quoted, unusable } from './rows.js';

/** Another header above the one that is used, or the line of one below it. */
type OtherHeader = { upper?: TableRecord; secondLine?: number };
export type Header = TableRecord & OtherHeader & { names: string[]; paths: Paths; width: Width };
/** A table's first rows that are not empty, and the first that could not be read. */
export type FirstRows = { records: TableRecord[]; broken?: BadRow };

export const HEAD_ROWS = 200;

/** Finds the header among a table's first rows. `wanted` are the columns that the caller names. */
export function findHeader(path: string, { records, broken }: FirstRows, wanted: string[]): Header {
  const { header, upper, secondLine } = chooseHeader(records, wanted);
  if (broken && (!header || (broken.line < header.line && knownNames(header) === 0))) {
    throw unusable(path, `has no readable header. ${broken.error.message}`);
  }
  if (!header || (knownNames(header) === 0 && header.cells.some(looksLikeData))) {
    throw unusable(path, "has no header. Put the columns' names in its first row.");
  }
  const where = `${path}, line ${header.line}`;
  const min = usedWidth(header);
  if (min > MAX_COLUMNS) {
    throw new HindsightError('limit_exceeded', `${where}: ${min} columns are more than the limit of ${MAX_COLUMNS}.`);
  }
  // A case can read like a header: its channel is "text", and its country "ID".
  const [first, second] = records.filter((record) => record.line < header.line && usedWidth(record) >= min);
  if (min > 2 && first && second) {
    const cure = `Remove the rows above line ${header.line}, or name two columns of line ${first.line} id, text, at or outcome.`;
    throw new HindsightError('invalid_file', `${path}: line ${first.line} or ${header.line} is the header. ${cure}`);
  }
  const written = namesOf(header);
  const twice = [...KNOWN_COLUMNS, ...wanted].find((name) => written.indexOf(name) !== written.lastIndexOf(name));
  if (twice) throw new HindsightError('invalid_file', `${where}: two columns are named ${quoted(twice)}. Rename one.`);
  // A spare empty cell is let through only when most rows have it: in one row, it is the sign of shifted cells.
  const below = records.filter(({ line }) => line > header.line).map(({ cells }) => cells.length);
  const max = Math.max(header.cells.length, Math.min(...commonest(below)));
  const names = numberRepeats(written);
  const paths = new Map<string, string[]>();
  for (const [index, name] of names.entries()) {
    const keys = header.cells[index]?.split(/(?<=\p{L})\.(?=\p{L})/u) ?? [];
    if (keys.length > 1) paths.set(name, keys);
  }
  return { ...header, names, paths, width: { min, max }, upper, secondLine };
}

/** Of two headers, the lower is used if it has the wanted columns, or with none wanted, if it alone has a known name. */
function chooseHeader(records: TableRecord[], wanted: string[]): { header?: TableRecord } & OtherHeader {
  const header = likelyHeader(records);
  const [next, ...below] = records.filter(({ line }) => header && line > header.line);
  if (!header || !next) return { header };
  const hasWanted = (record: TableRecord): boolean => wanted.every((name) => namesOf(record).includes(name));
  const named =
    wanted.length > 0 ? hasWanted(next) && !hasWanted(header) : knownNames(next) > 0 && knownNames(header) === 0;
  // Where two exports were joined, both headers come again.
  const cases = below.filter(({ cells }) => ![header, next].some((each) => isDeepStrictEqual(each.cells, cells)));
  if (!isSecondHeader(next, cases, named)) return { header };
  return named ? { header: next, upper: header } : { header, secondLine: next.line };
}

/**
 * Whether the first row under a header names the columns again: it has a word of its own over every column of numbers,
 * and nothing that the rows below have. One such column is too little, unless the row is `named` as a header.
 */
function isSecondHeader({ cells }: TableRecord, below: readonly TableRecord[], named: boolean): boolean {
  const column = (index: number): string[] => below.flatMap((row) => row.cells[index] || []);
  if (cells.some((cell, index) => cell && (isValue(cell) || column(index).includes(cell)))) return false;
  const words = cells.filter((cell, index) => {
    const known = column(index).filter((each) => !isUnknown(each));
    return cell && known.length > 0 && known.every(isValue);
  });
  return words.length >= (named ? 1 : 2) && new Set(words).size === words.length && !words.some(isUnknown);
}

function isValue(cell: string): boolean {
  return /^\d+$/.test(cell) || Boolean(readNumber(cell) ?? readQuantity(cell) ?? readDate(cell, false));
}

/** Titles and notes above the header are narrower than the table. */
export function likelyHeader(records: TableRecord[]): TableRecord | undefined {
  const usual = Math.max(...commonest(records.map(usedWidth)));
  return (
    records.find((record) => knownNames(record) > 1) ??
    records.find((record) => knownNames(record) > 0 || usedWidth(record) > usual * 0.7)
  );
}

/** pandas saves a column without a name as "Unnamed: 0", and R as "...1". */
function namesOf(header: TableRecord): string[] {
  return header.cells
    .slice(0, usedWidth(header))
    .map((cell, index) => columnName(cell.replace(/^(?:unnamed: ?|\.{3})[\d.]+$/i, '')) || `column_${index + 1}`);
}

/** A name that comes again is numbered: `balance`, `balance_2`. */
function numberRepeats(names: string[]): string[] {
  const taken = new Set(names);
  return names.map((name, index) => {
    if (names.indexOf(name) === index) return name;
    let number = 2;
    while (taken.has(`${name}_${number}`)) number++;
    taken.add(`${name}_${number}`);
    return `${name}_${number}`;
  });
}

export function knownNames({ cells }: TableRecord): number {
  return new Set(cells.map((cell) => cell.toLowerCase()).filter((cell) => KNOWN_COLUMNS.has(cell))).size;
}

/** Digits without letters, other than a year, which can name a column. */
function looksLikeData(cell: string): boolean {
  return /^-?\d[\d.,/:-]*$/.test(cell) && !/^(19|20)\d\d$/.test(cell);
}

export function usedWidth({ cells }: TableRecord): number {
  return cells.findLastIndex(Boolean) + 1;
}

/** Several, where they tie, and 0 for no values. */
function commonest(values: number[]): number[] {
  const count = (value: number): number => values.filter((each) => each === value).length;
  const most = Math.max(...values.map(count));
  return values.length === 0 ? [0] : values.filter((value) => count(value) === most);
}
