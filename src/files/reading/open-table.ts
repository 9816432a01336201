import { HindsightError } from '../../core/errors.js';
import type { ReadCasesOptions } from './case.js';
import { fileKind } from './file-kind.js';
import { findHeader, HEAD_ROWS, usedWidth } from './header.js';
import { jsonRows } from './json-rows.js';
import { checkEncoding, type Line, readLines, type TextFile } from './lines.js';
import { columnName, MAX_ROW_BYTES, type Table, type TableRecord, unusable } from './rows.js';
import { tableRows } from './table-rows.js';

/** Opens a file with the reader of its format. A format's library is loaded only when a file needs it. */
export async function openTable(path: string, options: ReadCasesOptions): Promise<Table> {
  const file = { path, encoding: checkEncoding(options.encoding) };
  const wanted = Object.values(options.columns ?? {}).flatMap((name) => (name === undefined ? [] : columnName(name)));
  if ((await fileKind(path)) === 'workbook') return openWorkbook(path, options.sheet, wanted);
  if (options.sheet !== undefined) {
    throw new HindsightError('invalid_argument', `${path} is no workbook, and has no sheets. Leave out --sheet.`);
  }
  const head = await readHead(file);
  if (!head[0]) throw unusable(path, 'is empty. Name a file that holds cases.');
  const first = head[0].text?.trim();
  if (first !== undefined && /^(?:\{$|\[\s*(?:\{|$))/.test(first)) {
    throw unusable(path, 'is one JSON document. Write it as JSON Lines, with one object on each line.');
  }
  if (/\.(?:jsonl|ndjson)$/i.test(path) || /^\{\s*"/.test(first ?? '')) return { rows: () => jsonRows(file) };
  if (first === undefined) {
    throw new HindsightError('limit_exceeded', `${path} starts with a row larger than the limit of 1 MiB. Shorten it.`);
  }
  const { openCsv } = await import('./csv-table.js');
  return openCsv(file, head, options.separator, wanted);
}

async function openWorkbook(path: string, sheet: string | undefined, wanted: string[]): Promise<Table> {
  const { openSheet } = await import('./workbook.js');
  const batches = await openSheet(path, sheet);
  const records: TableRecord[] = [];
  for (const batch of batches()) {
    if (records.push(...batch.filter((record) => usedWidth(record) > 0)) >= HEAD_ROWS) break;
  }
  const header = findHeader(path, { records: records.slice(0, HEAD_ROWS) }, wanted);
  return { names: header.names, rows: () => tableRows(batches(), header) };
}

async function readHead(file: TextFile): Promise<Line[]> {
  const head: Line[] = [];
  let bytes = 0;
  for await (const lines of readLines(file)) {
    for (const line of lines) {
      if (line.text?.trim() === '') continue;
      bytes += line.bytes;
      if (head.push(line) === HEAD_ROWS || bytes > MAX_ROW_BYTES) return head;
    }
  }
  return head;
}
