import { type Header, usedWidth } from './csv-header.js';
import { type CsvRecord, csvRecords } from './csv-records.js';
import { type Line, readLines, type TextFile } from './lines.js';
import { badRow, type Field, quoted, type RawRow } from './rows.js';

const UNIT = /^(?:[\p{Sc}%-]?|\([^()]*\)|\[[^[\]]*\]|USD|EUR|GBP|days|months|years)$/u;

export async function* csvRows(file: TextFile, header: Header): AsyncGenerator<RawRow[]> {
  for await (const records of csvRecords(linesFrom(file, header.line), header.separator, header.width)) {
    yield records.flatMap((record) => ('error' in record ? record : (toRow(record, header) ?? [])));
  }
}

async function* linesFrom(file: TextFile, first: number): AsyncGenerator<Line[]> {
  for await (const lines of readLines(file)) yield lines.filter(({ line }) => line >= first);
}

function toRow(record: CsvRecord, header: Header): RawRow | undefined {
  const { line, cells } = record;
  const { names, width, separator } = header;
  const used = usedWidth(record);
  // The header comes again wherever two exports were joined.
  if (used === 0 || repeats(record, header)) return;
  if (header.upper && repeats(record, header.upper)) return;
  if (cells.length < width.min || cells.length > width.max || used > width.min) {
    const cure = cells.length < width.min ? 'Add the missing ones' : `Quote any cell that holds ${quoted(separator)}`;
    const count = used > width.min ? used : cells.length;
    return badRow(line, `the row has ${count} cell${count === 1 ? '' : 's'}, and the header ${width.min}. ${cure}.`);
  }
  if (/^(grand |sub)?totals?:?$/i.test(cells[0] ?? '') && (names[0] === 'id' || cells.indexOf('') in names)) {
    return badRow(line, `${quoted(cells[0])} starts a row of totals, which is no case. Remove it.`);
  }
  if (line === header.line + 1 && cells.every((cell) => UNIT.test(cell))) {
    return badRow(line, 'the row holds units, and is no case. Remove it.');
  }
  const fields = fieldsOf(cells, names);
  if (line === header.secondLine) {
    const cure = 'Remove one of the two, or name columns of this one alone, as with --id or --outcome.';
    return { ...badRow(line, `the row reads like a second header, and is no case. ${cure}`), refusedFields: fields };
  }
  const formerNames = header.upper?.names;
  return formerNames ? { line, fields, formerFields: fieldsOf(cells, formerNames) } : { line, fields };
}

function repeats(record: CsvRecord, header: CsvRecord): boolean {
  const used = usedWidth(record);
  return (
    used === usedWidth(header) && record.cells.every((cell, index) => index >= used || cell === header.cells[index])
  );
}

function fieldsOf(cells: string[], names: string[]): Field[] {
  const fields: Field[] = [];
  names.forEach((name, index) => {
    const cell = cells[index];
    if (cell) fields.push([name, cell]);
  });
  return fields;
}
