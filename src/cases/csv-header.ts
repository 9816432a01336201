import { isDeepStrictEqual } from 'node:util';
import { HindsightError } from '../core/errors.js';
import { type CsvRecord, csvRecords, type Width } from './csv-records.js';
import type { Line } from './lines.js';
import { type BadRow, columnName, KNOWN_COLUMNS, MAX_COLUMNS, quoted } from './rows.js';
import { isSecondHeader } from './second-header.js';

export type Header = CsvRecord & {
  separator: string;
  names: string[];
  width: Width;
  /** Another header, above this one. It has `names` if the rows fit it too. */
  upper?: CsvRecord & { names?: string[] };
  /** The line of another header, below this one. */
  secondLine?: number;
};
type Table = { separator: string; records: CsvRecord[]; broken?: BadRow; header?: CsvRecord; score: number };

// The comma is last, to lose ties: it also stands in numbers and prose.
const SEPARATORS = ['\t', ';', '|', ','];

/** Finds the separator and the header among the file's first lines. `wanted` are the columns that the caller names. */
export async function findHeader(
  path: string,
  head: Line[],
  given: string | undefined,
  wanted: string[],
): Promise<Header> {
  const declared = /^"?sep=(.)/i.exec(head[0]?.text ?? '')?.[1];
  const separator = given ?? declared;
  const lines = declared ? head.slice(1) : head;
  const tables = await Promise.all((separator ? [separator] : SEPARATORS).map((each) => tryTable(lines, each)));
  const table = tables.reduce((best, each) => (each.score > best.score ? each : best));
  const { records, broken } = table;
  const { header, upper, secondLine } = chooseHeader(table, wanted);
  if (broken && (!header || (broken.line < header.line && knownNames(header) === 0))) {
    throw new HindsightError('invalid_file', `${path} has no readable header. ${broken.error.message}`);
  }
  if (!header || (knownNames(header) === 0 && header.cells.some(looksLikeData))) {
    throw new HindsightError('invalid_file', `${path} has no header. Put the columns' names in its first row.`);
  }
  const where = `${path}, line ${header.line}`;
  const min = usedWidth(header);
  if (min > MAX_COLUMNS) {
    throw new HindsightError('limit_exceeded', `${where}: ${min} columns are more than the limit of ${MAX_COLUMNS}.`);
  }
  if (min === 1 && SEPARATORS.some((other) => other !== table.separator && header.cells[0]?.includes(other))) {
    const problem = `the header ${quoted(header.cells[0])} reads as one column. Check --separator.`;
    throw new HindsightError('invalid_file', `${where}: ${problem}`);
  }
  // A case can read like a header: its channel is "text", and its country "ID".
  const [first, second] = records.filter((record) => record.line < header.line && usedWidth(record) >= min);
  if (min > 2 && first && second) {
    const cure = `Remove the rows above line ${header.line}, or name two columns of line ${first.line} id, text, at or outcome.`;
    throw new HindsightError('invalid_file', `${path}: line ${first.line} or ${header.line} is the header. ${cure}`);
  }
  const names = namesOf(header);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw new HindsightError('invalid_file', `${where}: two columns are named ${quoted(twice)}. Rename one.`);
  // A spare empty cell is let through only when most rows have it: in one row, it is the sign of shifted cells.
  const below = records.filter(({ line }) => line > header.line).map(({ cells }) => cells.length);
  const max = Math.max(
    header.cells.length,
    commonest(below, (a, b) => a < b),
  );
  return { ...header, separator: table.separator, names, width: { min, max }, upper, secondLine };
}

/** Of two headers, the lower is used if it has the wanted columns, or with none wanted, if it alone has a known name. */
function chooseHeader(
  { header, records }: Table,
  wanted: string[],
): Pick<Header, 'upper' | 'secondLine'> & { header?: CsvRecord } {
  const [next, ...below] = records.filter(({ line }) => header && line > header.line);
  if (!header || !next) return { header };
  const hasWanted = (record: CsvRecord): boolean => wanted.every((name) => namesOf(record).includes(name));
  const named =
    wanted.length > 0 ? hasWanted(next) && !hasWanted(header) : knownNames(next) > 0 && knownNames(header) === 0;
  // Where two exports were joined, both headers come again.
  const cases = below.filter(({ cells }) => ![header, next].some((each) => isDeepStrictEqual(each.cells, cells)));
  if (!isSecondHeader(next, cases, named)) return { header };
  if (!named) return { header, secondLine: next.line };
  return {
    header: next,
    upper: { ...header, names: usedWidth(header) === usedWidth(next) ? namesOf(header) : undefined },
  };
}

function namesOf(header: CsvRecord): string[] {
  return header.cells.slice(0, usedWidth(header)).map((cell, index) => columnName(cell) || `column_${index + 1}`);
}

async function tryTable(lines: Line[], separator: string): Promise<Table> {
  const records: CsvRecord[] = [];
  let broken: BadRow | undefined;
  for await (const batch of csvRecords([lines], separator)) {
    for (const record of batch) {
      if ('error' in record) broken ??= record;
      else if (usedWidth(record) > 0) records.push(record);
    }
  }
  const usual = commonest(records.map(usedWidth), (a, b) => a > b);
  // Titles and notes above the header are narrower than the table.
  const header =
    records.find((record) => knownNames(record) > 1) ??
    records.find((record) => knownNames(record) > 0 || usedWidth(record) > usual * 0.7);
  if (!header) return { separator, records, broken, score: 0 };
  const width = usedWidth(header);
  const fitting = records.filter((record) => record.cells.length >= width && usedWidth(record) <= width).length;
  // A known name outweighs any count of rows. A single column is saved with the comma's quoting.
  const shape = width > 1 ? fitting : Number(separator === ',') / 2;
  return { separator, records, broken, header, score: knownNames(header) * (lines.length + 1) + shape };
}

function knownNames({ cells }: CsvRecord): number {
  return new Set(cells.map((cell) => cell.toLowerCase()).filter((cell) => KNOWN_COLUMNS.has(cell))).size;
}

/** Digits without letters, other than a year, which can name a column. */
function looksLikeData(cell: string): boolean {
  return /^-?\d[\d.,/:-]*$/.test(cell) && !/^(19|20)\d\d$/.test(cell);
}

export function usedWidth({ cells }: CsvRecord): number {
  return cells.findLastIndex(Boolean) + 1;
}

function commonest(values: number[], winsTie: (a: number, b: number) => boolean): number {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([a, m], [b, n]) => n - m || (winsTie(a, b) ? -1 : 1))[0]?.[0] ?? 0;
}
