import { csvRecords } from './csv-records.js';
import { findHeader, type Head, knownNames, likelyHeader, usedWidth } from './header.js';
import { type Line, readLines, type TextFile } from './lines.js';
import { quoted, type Table, unusable } from './rows.js';
import { tableRows } from './table-rows.js';

type Trial = Head & { separator: string; score: number };

// The comma is last, to lose ties: it also stands in numbers and prose.
const SEPARATORS = ['\t', ';', '|', ','];

/** Finds the separator and the header in a file's first lines. `wanted` are the columns that the caller names. */
export async function openCsv(
  file: TextFile,
  head: Line[],
  given: string | undefined,
  wanted: string[],
): Promise<Table> {
  const declared = /^"?sep=(.)/i.exec(head[0]?.text ?? '')?.[1];
  const known = given ?? declared;
  const lines = declared ? head.slice(1) : head;
  const trials = await Promise.all((known ? [known] : SEPARATORS).map((each) => trySeparator(lines, each)));
  const { separator, ...best } = trials.reduce((best, each) => (each.score > best.score ? each : best));
  const header = findHeader(file.path, best, wanted);
  if (header.width.min === 1 && SEPARATORS.some((other) => other !== separator && header.cells[0]?.includes(other))) {
    const problem = `the header ${quoted(header.cells[0])} reads as one column. Check --separator.`;
    throw unusable(`${file.path}, line ${header.line}:`, problem);
  }
  return {
    names: header.names,
    rows: () => tableRows(csvRecords(linesFrom(file, header.line), separator, header.width), header),
  };
}

async function* linesFrom(file: TextFile, first: number): AsyncGenerator<Line[]> {
  for await (const lines of readLines(file)) yield lines.filter(({ line }) => line >= first);
}

async function trySeparator(lines: Line[], separator: string): Promise<Trial> {
  const trial: Trial = { separator, records: [], score: 0 };
  for await (const batch of csvRecords([lines], separator)) {
    for (const record of batch) {
      if ('error' in record) trial.broken ??= record;
      else if (usedWidth(record) > 0) trial.records.push(record);
    }
  }
  const header = likelyHeader(trial.records);
  if (!header) return trial;
  const width = usedWidth(header);
  const fitting = trial.records.filter((record) => record.cells.length >= width && usedWidth(record) <= width).length;
  // A known name outweighs any count of rows. A single column is saved with the comma's quoting.
  const shape = width > 1 ? fitting : Number(separator === ',') / 2;
  return { ...trial, score: knownNames(header) * (lines.length + 1) + shape };
}
