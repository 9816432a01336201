import { type CheckedScope, memoryKey } from '../core/domain/scope.js';
import type { Store } from '../core/ports/store.js';
import { digest } from '../core/records/digest.js';
import { strictReader } from '../core/records/pages.js';
import type { OlderRows } from './older-rows.js';
import type { FileRow } from './reading/case-reader.js';
import type { Field } from './reading/rows.js';

/** The id under which a row is stored, and its subject where only an earlier import tells which column has that. */
export type RowName = { id: string; subjectId?: string };

/**
 * Names the rows that have no id. A name comes from the row's cells, whatever the flags make of them, and from how many
 * equal rows came before it. So equal rows all count, and a second import finds each again, with other flags too.
 */
export class RowNames {
  /** By the first 52 bits of a digest, which take less memory than its text. */
  private readonly seen = new Map<number, number>();
  private hasOlder?: boolean;

  constructor(
    private readonly store: Store,
    private readonly scope: CheckedScope,
    private readonly older: OlderRows,
  ) {}

  /** A row whose id comes from `--id` has one of these names only if an import without that flag has stored it. */
  async of(rows: readonly FileRow[], factNames: readonly string[]): Promise<Map<FileRow, RowName>> {
    const names = new Map<FileRow, RowName>(rows.map((row) => [row, { id: this.next(row.cells) }]));
    if (rows.length === 0) return names;
    this.hasOlder ??= await this.older.load(rows, factNames);
    const hasIds = rows.some((row) => row.case.id !== undefined);
    if (!this.hasOlder && !hasIds) return names;

    const get = (ids: string[]): Promise<unknown[]> =>
      strictReader(this.store).get(ids.map((id) => memoryKey(this.scope, id)));
    const byCells = await get([...names.values()].map(({ id }) => id));
    const byId = await get(hasIds ? rows.map((row) => row.case.id ?? '') : []);
    for (const [i, [row, { id: fresh }]] of [...names].entries()) {
      const subjectId = row.cells.find(([name]) => name === this.older.subjectColumn)?.[1].toString();
      if (byId[i]) names.delete(row);
      else names.set(row, { id: byCells[i] ? fresh : (this.older.take(row) ?? row.case.id ?? fresh), subjectId });
    }
    return names;
  }

  private next(cells: readonly Field[]): string {
    const content = digest(...cells.map(([name, cell]) => `${name}=${unpadded(cell)}`).sort());
    const short = Number.parseInt(content.slice(0, 13), 16);
    const place = (this.seen.get(short) ?? 0) + 1;
    this.seen.set(short, place);
    return `row-${content}-${place}`;
  }
}

/** A spreadsheet that saves the file again writes 3600.0 as 3600. */
function unpadded(cell: Field[1]): string {
  if (Array.isArray(cell)) return JSON.stringify(cell);
  const text = String(cell);
  return text.endsWith('0') && /^-?\d{1,9}\.\d{1,6}$/.test(text) ? String(Number(text)) : text;
}
