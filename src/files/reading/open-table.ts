import { HindsightError } from '../../core/errors.js';
import type { ReadCasesOptions } from './case.js';
import { HEAD_ROWS } from './header.js';
import { jsonRows } from './json-rows.js';
import { type Line, readChunks, readLines } from './lines.js';
import { columnName, MAX_ROW_BYTES, type Table, unusable } from './rows.js';

/** By their first bytes, because exports often carry the wrong ending. */
const OTHER_FORMATS: Record<string, string> = {
  '\xd0\xcf\x11\xe0': 'is an old Excel workbook (.xls), or has a password. Save it as .xlsx or CSV, without one.',
  '\x1f\x8b': 'is compressed with gzip. Unpack it.',
  'PAR1\x15': 'is a Parquet file. Save it as .xlsx or CSV.',
  '%PDF-': 'is a PDF. Export its table as .xlsx or CSV.',
  'SQLite format': 'is a database. Export a table as CSV.',
  '<?xml': 'is XML. Open it in a spreadsheet program. Save it as .xlsx or CSV.',
  '<html': 'is a web page. Open it in a spreadsheet program. Save it as .xlsx or CSV.',
};

/** Opens a file with the reader of its format. A format's library is loaded only when a file needs it. */
export async function openTable(path: string, options: ReadCasesOptions): Promise<Table> {
  const wanted = Object.values(options.columns ?? {}).flatMap((name) => (name === undefined ? [] : columnName(name)));
  const [bytes] = readChunks(path, 16);
  const start = bytes?.toString('latin1') ?? '';
  for (const [signature, problem] of Object.entries(OTHER_FORMATS)) {
    if (start.startsWith(signature)) throw unusable(path, problem);
  }
  if (start.startsWith('PK\x03\x04')) return (await import('./workbook.js')).openWorkbook(path, options.sheet, wanted);
  if (options.sheet !== undefined) {
    throw new HindsightError('invalid_argument', `${path} is no workbook, and has no sheets. Leave out --sheet.`);
  }
  const lines = (): Iterable<Line> => readLines(path, { encoding: options.encoding });
  const head = readHead(lines());
  if (!head[0]) throw unusable(path, 'is empty. Name a file that holds cases.');
  const first = head[0].text?.trim();
  if (first !== undefined && /^(?:\{$|\[\s*(?:\{|$))/.test(first)) {
    throw unusable(path, 'is one JSON document. Write it as JSON Lines, with one object on each line.');
  }
  if (/\.(?:jsonl|ndjson)$/i.test(path) || /^\{\s*"/.test(first ?? '')) return { rows: () => jsonRows(lines()) };
  if (first === undefined) {
    throw new HindsightError('limit_exceeded', `${path} starts with a row larger than the limit of 1 MiB. Shorten it.`);
  }
  return (await import('./csv.js')).openCsv({ path, head, lines }, options.separator, wanted);
}

function readHead(lines: Iterable<Line>): Line[] {
  const head: Line[] = [];
  let size = 0;
  for (const line of lines) {
    if (line.text?.trim() === '') continue;
    size += line.text?.length ?? MAX_ROW_BYTES;
    if (head.push(line) === HEAD_ROWS || size >= MAX_ROW_BYTES) break;
  }
  return head;
}
