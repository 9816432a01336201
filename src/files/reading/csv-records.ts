import { CsvError, parse } from 'csv-parse/sync';
import type { Line } from './lines.js';
import { type BadRow, badRow, MAX_COLUMNS, MAX_ROW_BYTES, oversizedRow, type TableRecord, type Width } from './rows.js';

/** A record's cells; or, if the text ends inside a quoted cell, how many cells come before that; or a stray quote. */
type Parsed = string[] | number | 'stray quote';

const MAX_ROW_LINES = 100_000;
const STRAY_QUOTE = 'a quote is not closed at the end of its cell. Close it, and double any quote inside a cell ("").';

/**
 * Lines as records of trimmed cells. csv-parse is handed one record at a time: in a stream it cannot resume after a
 * quote that is never closed, which would swallow the rows below.
 */
export async function* csvRecords(
  batches: AsyncIterable<Line[]> | Iterable<Line[]>,
  separator: string,
  width: Width = { min: 1, max: MAX_COLUMNS },
): AsyncGenerator<(TableRecord | BadRow)[]> {
  let waiting: Line[] = [];

  function* take(lines: Line[], last: boolean): Generator<TableRecord | BadRow> {
    let first = 0;
    while (first < lines.length) {
      const found = recordAt(lines, first, separator, width);
      if (!found && !last) break;
      yield found?.record ?? badRow((lines[first] as Line).line, STRAY_QUOTE);
      first += found?.lines ?? 1;
    }
    waiting = lines.slice(first);
  }

  for await (const batch of batches) yield [...take(waiting.concat(batch), false)];
  yield [...take(waiting, true)];
}

/** The record that starts at a line, and how many lines it takes. Nothing, if the lines end inside it. */
function recordAt(
  lines: Line[],
  first: number,
  separator: string,
  width: Width,
): { record: TableRecord | BadRow; lines: number } | undefined {
  let { line, text, bytes } = lines[first] as Line;
  if (text === undefined) return { record: oversizedRow(line), lines: 1 };
  let parsed = parseRecord(text, separator);
  let end = first;
  // Counting the cells bounds how often a line is read again, after each stray quote above it.
  for (let before = 0; typeof parsed === 'number' && before < Math.min(width.max, MAX_COLUMNS); ) {
    const next = lines[++end];
    if (!next) return;
    bytes += next.bytes + 1;
    if (bytes > MAX_ROW_BYTES || end - first > MAX_ROW_LINES) {
      const problem = 'a quoted cell runs past the limit of 1 MiB a row, or 100,000 lines. Close its quote.';
      return { record: badRow(line, problem, 'limit_exceeded'), lines: 1 };
    }
    text += `\n${next.text}`;
    before += parsed;
    parsed = next.text?.replaceAll('""', '').includes('"') ? parseRecord(`"${next.text}`, separator) : 0;
  }
  if (end > first && Array.isArray(parsed)) parsed = parseRecord(text, separator);
  if (!Array.isArray(parsed)) return { record: badRow(line, STRAY_QUOTE), lines: 1 };
  const cells = parsed.map((cell) => cell.trim());
  const fits = end === first || (cells.length >= width.min && cells.length <= width.max);
  if (fits) return { record: { line, cells }, lines: end - first + 1 };
  // These lines may be one cell's text, which must never be read as rows.
  const problem = `the row runs to line ${lines[end]?.line} and has ${cells.length} cells, and the header ${width.min}.`;
  return { record: badRow(line, `${problem} Check its cells and quotes.`), lines: end - first + 1 };
}

function parseRecord(text: string, delimiter: string, relax_quotes = false): Parsed {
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
