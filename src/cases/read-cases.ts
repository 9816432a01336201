import { stat } from 'node:fs/promises';
import { HindsightError } from '../core/errors.js';
import { checkKeys } from '../core/input/arguments.js';
import type { CaseRow, ReadCasesOptions } from './case.js';
import { CaseReader, type ReadRow } from './case-reader.js';
import { findHeader } from './csv-header.js';
import { csvRows } from './csv-rows.js';
import { jsonRows } from './json-rows.js';
import { checkEncoding, type Line, readLines, type TextFile, unreadable } from './lines.js';
import { columnName, MAX_ROW_BYTES, quoted, type RawRow } from './rows.js';

type Table = { rows: () => AsyncIterable<RawRow[]>; header?: string[] };

const HEAD_LINES = 200;

/** Streams the cases of a CSV or JSON Lines file. A bad row is yielded as an error; an unusable file throws. */
export async function* readCases(path: string, options: ReadCasesOptions = {}): AsyncIterable<CaseRow> {
  for await (const { former: _, ...row } of readRows(path, options)) yield row;
}

/** As `readCases`, with what import needs to know a row that an earlier release stored. */
export async function* readRows(path: string, options: ReadCasesOptions): AsyncIterable<ReadRow> {
  checkKeys('readCases', options, ['decimal', 'dateOrder', 'separator', 'encoding', 'columns', 'onCount']);
  const separator = options.separator?.replace(/^(?:tab|\\t)$/i, '\t');
  checkOptions({ ...options, separator });
  const wanted = Object.values(options.columns ?? {}).flatMap((name) => (name === undefined ? [] : columnName(name)));
  const { rows, header } = await openTable({ path, encoding: checkEncoding(options.encoding) }, separator, wanted);

  // A pass of its own lets the last row settle the first, and finds an unusable file before any case is acted on.
  const reader = new CaseReader(options, header);
  let count = 0;
  for await (const batch of rows()) {
    count += batch.length;
    for (const row of batch) reader.learn(row);
  }
  if (count === 0) throw unusable(path, 'has no cases. Add a row for each case, below the header of a CSV file.');
  reader.check(path);
  options.onCount?.(count);

  for await (const batch of rows()) for (const row of batch) yield reader.read(row);
}

async function openTable(file: TextFile, separator: string | undefined, wanted: string[]): Promise<Table> {
  const { path } = file;
  const stats = await stat(path).catch((cause: unknown) => Promise.reject(unreadable(path, cause)));
  if (stats.isDirectory()) throw unusable(path, 'is a folder. Name a CSV or JSON Lines file in it.');
  if (!stats.isFile()) throw unusable(path, 'is a pipe or a device, which cannot be read twice. Save it to a file.');
  const head = await readHead(file);
  if (!head[0]) throw unusable(path, 'is empty. Name a CSV or JSON Lines file that holds cases.');
  const first = head[0].text?.trim();
  if (first !== undefined && /^(?:\{$|\[\s*(?:\{|$))/.test(first)) {
    throw unusable(path, 'is one JSON document. Write it as JSON Lines, with one object on each line.');
  }
  if (/\.(?:jsonl|ndjson)$/i.test(path) || /^\{\s*"/.test(first ?? '')) return { rows: () => jsonRows(file) };
  if (first === undefined) {
    throw new HindsightError('limit_exceeded', `${path} starts with a row larger than the limit of 1 MiB. Shorten it.`);
  }
  const header = await findHeader(path, head, separator, wanted);
  return { rows: () => csvRows(file, header), header: header.names };
}

async function readHead(file: TextFile): Promise<Line[]> {
  const head: Line[] = [];
  let bytes = 0;
  for await (const lines of readLines(file)) {
    for (const line of lines) {
      if (line.text?.trim() === '') continue;
      bytes += line.bytes;
      if (head.push(line) === HEAD_LINES || bytes > MAX_ROW_BYTES) return head;
    }
  }
  return head;
}

function checkOptions({ decimal, dateOrder, separator }: ReadCasesOptions): void {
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

function unusable(path: string, problem: string): HindsightError {
  return new HindsightError('invalid_file', `${path} ${problem}`);
}
