import { type Header, usedWidth } from './header.js';
import { type BadRow, badRow, type Field, quoted, type RawRow, type TableRecord } from './rows.js';

const TOTAL = /^(?:grand |sub-?)?totals?\b/i;
const UNIT = /^(?:[\p{Sc}%-]?|\([^()]*\)|\[[^[\]]*\]|USD|EUR|GBP|days|months|years)$/u;

/** The rows below the header of a CSV file or a sheet. */
export function* tableRows(records: Iterable<TableRecord | BadRow>, header: Header): Generator<RawRow> {
  for (const record of records) {
    const row = 'error' in record ? record : toRow(record, header);
    if (row) yield row;
  }
}

function toRow(record: TableRecord, header: Header): RawRow | undefined {
  const { line, cells } = record;
  const { names, width } = header;
  const used = usedWidth(record);
  // The header comes again wherever two exports were joined.
  if (line < header.line || used === 0 || repeats(record, header)) return;
  if (header.upper && repeats(record, header.upper)) return;
  // A sentence alone in a wide table, where no request belongs: "Total amount funded: 100", or a heading.
  if (used === 1 && width.min > 3 && names[0] !== 'text' && /\S\s+\S+\s+\S/.test(cells[0] as string)) {
    if (names[0] === 'id' || TOTAL.test(cells[0] as string)) return;
  }
  if (cells.length < width.min || cells.length > width.max || used > width.min) {
    const cureForExtra = record.fractions ? 'Name the column' : 'Quote any cell that holds the separator';
    const cure = cells.length < width.min ? 'Add the missing ones' : cureForExtra;
    const count = used > width.min ? used : cells.length;
    return badRow(line, `the row has ${count} cell${count === 1 ? '' : 's'}, and the header ${width.min}. ${cure}.`);
  }
  if (/^(grand |sub)?totals?:?$/i.test(cells[0] ?? '') && (names[0] === 'id' || cells.indexOf('') in names)) {
    return badRow(line, `${quoted(cells[0])} starts a row of totals, which is no case. Remove it.`);
  }
  if (line === header.line + 1 && cells.every((cell) => UNIT.test(cell))) {
    return badRow(line, 'the row holds units, and is no case. Remove it.');
  }
  if (line === header.secondLine) {
    const cure = 'Remove one of the two, or name columns of this one alone, as with --id or --outcome.';
    return badRow(line, `the row reads like a second header, and is no case. ${cure}`);
  }
  const fields = names.map((name, index): Field => [name, record.fractions?.[index] ?? cells[index] ?? '']);
  return { line, fields: fields.filter(([, cell]) => cell !== ''), paths: header.paths };
}

function repeats({ cells }: TableRecord, header: TableRecord): boolean {
  return (
    header.cells.every((name, index) => name === (cells[index] ?? '')) &&
    !cells.slice(header.cells.length).some(Boolean)
  );
}
