import { type Header, usedWidth } from './header.js';
import { type BadRow, badRow, type Field, quoted, type RawRow, type TableRecord } from './rows.js';

type Batch = (TableRecord | BadRow)[];

const TOTAL = /^(?:grand |sub-?)?totals?\b/i;
const UNIT = /^(?:[\p{Sc}%-]?|\([^()]*\)|\[[^[\]]*\]|USD|EUR|GBP|days|months|years)$/u;

/** The rows below the header of a CSV file or a sheet. */
export async function* tableRows(
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  header: Header,
): AsyncGenerator<RawRow[]> {
  for await (const records of batches) {
    yield records.flatMap((record) => ('error' in record ? record : (toRow(record, header) ?? [])));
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
    const cure =
      cells.length < width.min
        ? 'Add the missing ones'
        : record.fractions
          ? 'Name the column'
          : 'Quote any cell that holds the separator';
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
  return { line, fields: fieldsOf(record, names), paths: header.paths };
}

function repeats(record: TableRecord, header: TableRecord): boolean {
  const used = usedWidth(record);
  return (
    used === usedWidth(header) && record.cells.every((cell, index) => index >= used || cell === header.cells[index])
  );
}

function fieldsOf({ cells, fractions }: TableRecord, names: string[]): Field[] {
  const fields: Field[] = [];
  names.forEach((name, index) => {
    const cell = cells[index];
    if (cell) fields.push([name, fractions?.[index] ?? cell]);
  });
  return fields;
}
