import { memoryKey } from '../core/domain/scope.js';
import { digest } from '../core/records/digest.js';
import { whole } from '../core/records/pages.js';
import type { Runtime } from '../core/runtime.js';
import type { EntryOptions } from './case-note.js';
import { OlderRows, type Parts } from './older-rows.js';
import type { FileRow, ReadRow } from './reading/case-reader.js';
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
  private older?: { rows?: OlderRows; subjectColumn?: string };

  constructor(
    private readonly runtime: Runtime,
    private readonly job: EntryOptions & { columns: readonly string[]; parts: Parts },
  ) {}

  /** A row whose id comes from `--id` has one of these names only if an import without that flag has stored it. */
  async of(group: readonly FileRow[]): Promise<Map<ReadRow, RowName>> {
    const { scope, parts, outcomesOnly } = this.job;
    const rows = outcomesOnly ? [] : group.filter((row) => row.case.id === undefined || parts.id !== undefined);
    if (rows.length === 0) return new Map();
    const named = rows.map((row) => ({ row, id: this.next(row.cells) }));
    this.older ??= await this.findOlder(rows);
    const { rows: older, subjectColumn } = this.older;
    if (!older && parts.id === undefined) return new Map(named.map(({ row, id }) => [row, { id }]));

    const store = whole(this.runtime.store);
    const [byCells, byId] = await Promise.all([
      store.get(named.map(({ id }) => memoryKey(scope, id))),
      store.get(parts.id === undefined ? [] : rows.map((row) => memoryKey(scope, row.case.id ?? ''))),
    ]);
    return new Map(
      named.flatMap(({ row, id: fresh }, i): [ReadRow, RowName][] => {
        if (byId[i]) return [];
        const id = byCells[i] ? fresh : (older?.take(row) ?? row.case.id ?? fresh);
        return [[row, { id, subjectId: row.cells.find(([name]) => name === subjectColumn)?.[1].toString() }]];
      }),
    );
  }

  private next(cells: readonly Field[]): string {
    const content = digest(...cells.map(([name, cell]) => `${name}=${unpadded(cell)}`).sort());
    const short = Number.parseInt(content.slice(0, 13), 16);
    const place = (this.seen.get(short) ?? 0) + 1;
    this.seen.set(short, place);
    return `row-${content}-${place}`;
  }

  private async findOlder(rows: readonly FileRow[]): Promise<NonNullable<RowNames['older']>> {
    // A daily file with ids must not cost a read of the whole category.
    const pages = rows.every((row) => row.case.id !== undefined) ? 1 : undefined;
    const older = await OlderRows.load(this.runtime, this.job.scope, this.job, pages);
    return { rows: older, subjectColumn: older?.subjectColumn(rows) };
  }
}

/** A spreadsheet that saves the file again writes 3600.0 as 3600. */
function unpadded(cell: Field[1]): string {
  if (Array.isArray(cell)) return JSON.stringify(cell);
  const text = String(cell);
  return text.endsWith('0') && /^-?\d{1,9}\.\d{1,6}$/.test(text) ? String(Number(text)) : text;
}
