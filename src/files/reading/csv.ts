import { CsvError, parse } from 'csv-parse/sync';
import { type FirstRows, findHeader, knownNames, likelyHeader, usedWidth } from './header.js';
import type { Line } from './lines.js';
import type { Table, TableRecord, Width } from './rows.js';
import { type BadRow, badRow, MAX_COLUMNS, MAX_ROW_BYTES, oversizedRow, quoted, unusable } from './rows.js';
import { tableRows } from './table-rows.js';

// The comma is last, to lose ties: it also occurs in numbers and prose.
const SEPARATORS = ['\t', ';', '|', ','];
const MAX_ROW_LINES = 100_000;
const STRAY_QUOTE = 'a quote is not closed at the end of its cell. Close it, and double any quote inside a cell ("").';

/** Finds the separator and the header in `head`, the file's first lines. `wanted` are the columns that the caller names. */
export function openCsv(
  file: { path: string; head: Line[]; lines(): Iterable<Line> },
  given: string | undefined,
  wanted: string[],
): Table {
  const declared = /^"?sep=(.)/i.exec(file.head[0]?.text ?? '')?.[1];
  const known = given ?? declared;
  const { separator, ...head } = (known ? [known] : SEPARATORS)
    .map((each) => trySeparator(file.head.slice(declared ? 1 : 0), each))
    .reduce((best, each) => (each.score > best.score ? each : best));
  const header = findHeader(file.path, head, wanted);
  if (header.width.min === 1 && SEPARATORS.some((other) => other !== separator && header.cells[0]?.includes(other))) {
    const problem = `the header ${quoted(header.cells[0])} reads as one column. Check --separator.`;
    throw unusable(`${file.path}, line ${header.line}:`, problem);
  }
  function* fromHeader(): Generator<Line> {
    for (const each of file.lines()) if (each.line >= header.line) yield each;
  }
  return { names: header.names, rows: () => tableRows(csvRecords(fromHeader(), separator, header.width), header) };
}

function trySeparator(lines: Line[], separator: string): FirstRows & { separator: string; score: number } {
  const all = [...csvRecords(lines.values(), separator, { min: 1, max: MAX_COLUMNS })];
  const records = all.filter((record) => 'cells' in record).filter((record) => usedWidth(record) > 0);
  const trial = { separator, records, broken: all.find((record) => 'error' in record) };
  const header = likelyHeader(records);
  if (!header) return { ...trial, score: 0 };
  const width = usedWidth(header);
  const fitting = records.filter((record) => record.cells.length >= width && usedWidth(record) <= width).length;
  // A known name outweighs any count of rows. A single column is saved with the comma's quoting.
  const shape = width > 1 ? fitting : Number(separator === ',') / 2;
  return { ...trial, score: knownNames(header) * (lines.length + 1) + shape };
}

/** csv-parse gets one record at a time. In a stream, a quote that is never closed would swallow the rows below. */
function* csvRecords(lines: Iterator<Line>, separator: string, width: Width): Generator<TableRecord | BadRow> {
  /** Lines that an unclosed quote swallowed, to be read again. The next is last. */
  const returned: Line[] = [];
  const next = (): Line | undefined => returned.pop() ?? lines.next().value;

  function readRecord({ line, text }: Line): TableRecord | BadRow {
    if (text === undefined) return oversizedRow(line);
    const taken: Line[] = [];
    const refuse = (problem: string, code?: 'limit_exceeded'): BadRow => {
      for (const each of taken.reverse()) returned.push(each);
      return badRow(line, problem, code);
    };
    let parsed = parseRecord(text, separator);
    // Counting the cells bounds how often a line is read again, after each stray quote above it.
    for (let cells = 0, bytes = 0; typeof parsed === 'number' && cells < Math.min(width.max, MAX_COLUMNS); ) {
      const more = next();
      if (!more) break;
      bytes += more.text === undefined ? MAX_ROW_BYTES : Buffer.byteLength(more.text) + 1;
      if (taken.push(more) > MAX_ROW_LINES || text.length + bytes > MAX_ROW_BYTES) {
        const problem = 'a quoted cell runs past the limit of 1 MiB a row, or 100,000 lines. Close its quote.';
        return refuse(problem, 'limit_exceeded');
      }
      cells += parsed;
      parsed = more.text?.replaceAll('""', '').includes('"') ? parseRecord(`"${more.text}`, separator) : 0;
    }
    const last = taken.at(-1);
    if (last && Array.isArray(parsed))
      parsed = parseRecord([text, ...taken.map((each) => each.text)].join('\n'), separator);
    if (!Array.isArray(parsed)) return refuse(STRAY_QUOTE);
    const cells = parsed.map((cell) => cell.trim());
    if (!last || (cells.length >= width.min && cells.length <= width.max)) return { line, cells };
    // These lines may be one cell's text, which must never be read as rows.
    const problem = `the row runs to line ${last.line} and has ${cells.length} cells, and the header ${width.min}.`;
    return badRow(line, `${problem} Check its cells and quotes.`);
  }

  try {
    for (let first = next(); first; first = next()) yield readRecord(first);
  } finally {
    lines.return?.();
  }
}

/** A record's cells; or, if the text ends inside a quoted cell, how many cells come before that; or a stray quote. */
function parseRecord(text: string, delimiter: string, relax_quotes = false): string[] | number | 'stray quote' {
  if (!text.includes('"')) return text.split(delimiter);
  try {
    return parse(text, { delimiter, record_delimiter: '\n', trim: true, relax_quotes })[0] ?? [];
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (error.code === 'CSV_QUOTE_NOT_CLOSED') return error.index as number;
    // The quote in `5" disk` is text. Relaxed from the start, csv-parse would also let `"x"y` through.
    return error.code === 'INVALID_OPENING_QUOTE' && !relax_quotes ? parseRecord(text, delimiter, true) : 'stray quote';
  }
}
