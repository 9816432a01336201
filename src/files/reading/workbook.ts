import { zipSync } from 'fflate';
import readXlsxFile from 'read-excel-file/universal';
import { HindsightError } from '../../core/errors.js';
import { findHeader, HEAD_ROWS, usedWidth } from './header.js';
import { quoted, type Table, type TableRecord, unusable } from './rows.js';
import { tableRows } from './table-rows.js';
import { unpackWorkbook } from './workbook-parts.js';

type SheetCell = string | number | boolean | Date | null;
type Sheet = { sheet: string; data: SheetCell[][] };

const SHEETS_SHOWN = 30;
/** The formats `0%` and `0.00%`, which a workbook need not declare. */
const BUILT_IN_PERCENT: readonly string[] = ['9', '10'];

/** Opens one sheet. `wanted` are the columns that the caller names. */
export async function openWorkbook(path: string, sheet: string | undefined, wanted: string[]): Promise<Table> {
  const sheets = await readSheets(path).catch((cause: Error) => {
    if (cause instanceof HindsightError) throw cause;
    const problem = `is a damaged workbook: ${quoted(cause.message)}. Open it and save it again, as .xlsx or CSV.`;
    throw unusable(path, problem, cause);
  });
  const { data } = chooseSheet(path, sheets, sheet);
  function* records(): Generator<TableRecord> {
    for (const [index, row] of data.entries()) yield toRecord(index + 1, row);
  }
  const head: TableRecord[] = [];
  for (const record of records()) if (usedWidth(record) > 0 && head.push(record) === HEAD_ROWS) break;
  const header = findHeader(path, { records: head }, wanted);
  return { names: header.names, rows: () => tableRows(records(), header) };
}

/** The sheets that have any values. */
async function readSheets(path: string): Promise<Sheet[]> {
  const parts = await unpackWorkbook(path);
  const workbook = parts.get('xl/workbook.xml');
  if (!workbook) {
    throw unusable(path, 'is a zip archive, but no .xlsx workbook. Unpack it, or save its table as .xlsx or CSV.');
  }
  // LibreOffice writes "true", and the library knows only "1": each date would be four years early.
  parts.set('xl/workbook.xml', Buffer.from(workbook.toString().replace(/date1904=["']true["']/, 'date1904="1"')));
  markPercentages(parts);
  // The library takes only a zip file. Made anew, it holds nothing that was not counted.
  const checked = zipSync(Object.fromEntries(parts), { level: 0 });
  const sheets = await readXlsxFile(checked.buffer as ArrayBuffer, { parseNumber });
  return (sheets as Sheet[]).filter(({ data }) => data?.length > 0);
}

/**
 * A cell that shows 13.5% holds 0.135, and the same sheet as CSV reads 13.5. The library keeps formats to itself, so
 * such a cell's value gets a "%" in front, for `parseNumber`.
 */
function markPercentages(parts: Map<string, Buffer>): void {
  const styles = parts.get('xl/styles.xml')?.toString() ?? '';
  const percent = new Set(BUILT_IN_PERCENT);
  for (const [tag] of styles.matchAll(/<(?:\w+:)?numFmt [^<>]*>/g)) {
    const code = attribute(tag, 'formatCode').replace(/&quot;.*?&quot;|[\\_*]./g, '');
    if (code.includes('%')) percent.add(attribute(tag, 'numFmtId'));
  }
  const cellStyles = styles.split(/<\/?(?:\w+:)?cellXfs\b/)[1]?.match(/<(?:\w+:)?xf\b[^<>]*>/g) ?? [];
  const marked = cellStyles.flatMap((tag, index) => (percent.has(attribute(tag, 'numFmtId')) ? index : []));
  if (marked.length === 0) return;
  const cell = String.raw`<(?:\w+:)?c(?=[^<>]* s="(?:${marked.join('|')})")(?![^<>]* t="[^n])[^<>]*>`;
  const formula = String.raw`<(?:\w+:)?f\b[^<>]*>(?:[^<]*</(?:\w+:)?f>)?`;
  const value = new RegExp(String.raw`${cell}\s*(?:${formula}\s*)?<(?:\w+:)?v>(?=[^<])`, 'g');
  for (const [name, xml] of parts) {
    if (name.startsWith('xl/worksheets/')) {
      parts.set(name, Buffer.from(xml.toString('latin1').replace(value, '$&%'), 'latin1'));
    }
  }
}

function attribute(tag: string, name: string): string {
  return tag.split(` ${name}="`)[1]?.split('"')[0] ?? '';
}

/** A spreadsheet shows 15 digits, which hides the noise in a sum such as 0.1 + 0.2. A longer whole number is a key. */
function parseNumber(text: string): number | string {
  if (/^-?\d{15,}$/.test(text)) return text;
  const number = text.startsWith('%') ? Number(text.slice(1)) * 100 : Number(text);
  return Number.isFinite(number) ? Number(number.toPrecision(15)) : text;
}

function chooseSheet(path: string, sheets: Sheet[], name: string | undefined): Sheet {
  if (sheets.length === 0) throw unusable(path, 'is empty. Name a file that holds cases.');
  const plain = (text: string): string => text.trim().toLowerCase();
  const [found, another] = sheets.filter(({ sheet }) => name === undefined || plain(sheet) === plain(name));
  if (found && !another) return found;
  const problem = name === undefined ? `has ${sheets.length} sheets` : `has no sheet ${quoted(name)} with values`;
  const names = sheets.slice(0, SHEETS_SHOWN).map(({ sheet }) => quoted(sheet));
  throw unusable(path, `${problem}. Pass --sheet with one of: ${names.join(', ')}.`);
}

function toRecord(line: number, row: SheetCell[]): TableRecord {
  return {
    line,
    cells: row.map((cell) => (cell instanceof Date ? dateText(cell) : String(cell ?? ''))),
    fractions: row.map((cell) => (typeof cell === 'number' && !Number.isInteger(cell) ? cell : undefined)),
  };
}

/** A day, a time, or a time of day alone, which a workbook holds as a moment of its day 0. */
function dateText(date: Date): string {
  // A workbook holds a fraction of a day, which is seldom the exact second.
  const iso = new Date(Math.round(date.getTime() / 1000) * 1000).toJSON() ?? '#VALUE!';
  return /^(?:1899-12-30|1904-01-01)T/.test(iso) ? iso.slice(11, 19) : iso.replace('T00:00:00.000Z', '');
}
