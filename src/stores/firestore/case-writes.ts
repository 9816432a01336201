import { randomInt } from 'node:crypto';
import type { DocumentData, DocumentSnapshot, WriteBatch } from 'firebase-admin/firestore';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import { outcomeAt, outranksInCase } from '../../core/records/case-row.js';
import { digest } from '../../core/records/digest.js';
import type { Change } from '../../core/records/writes.js';
import { DAY_MS } from '../../core/time.js';
import { caseRow } from '../case-row.js';
import { cellKey, labelKey, packRow, rowCell, rowKeys, sortKey } from './case-fields.js';
import { type RowChange, stagePages } from './case-pages.js';
import { ifUnchanged } from './conditional-commit.js';
import { recordFromDocument } from './document.js';
import { type Layout, newNonce } from './layout.js';

/** Commits spread over so many sums and pages of a category. */
const SHARDS = 16;
/** The most rows of a case that are listed as candidates to represent it. */
const MOST_IN_LINE = 20;

/** Stages the pages, sums and cases that the changes affect. Returns, by key, the fields for the records' documents. */
export async function stageCases(
  layout: Layout,
  batch: WriteBatch,
  changes: readonly Change[],
  snapshots: ReadonlyMap<string, DocumentSnapshot>,
): Promise<Map<string, DocumentData>> {
  const changed = changes.flatMap(({ key, before, after }): RowChange[] => {
    const snapshot = snapshots.get(key);
    const [was, row] = [snapshot?.get('row') ? caseRow(before) : undefined, caseRow(after)];
    return JSON.stringify(was) === JSON.stringify(row) ? [] : [{ key, record: after, was, row, snapshot }];
  });
  const shard = randomInt(SHARDS);
  const [pages, { yielding, others }] = await Promise.all([
    stagePages(layout, batch, changed, shard),
    stageRepresentatives(layout, batch, changed),
  ]);

  const sums = new Map<string, { change: number; fields?: DocumentData }>();
  const add = (id: string, change: number, fields = sums.get(id)?.fields): unknown =>
    sums.set(id, { change: change + (sums.get(id)?.change ?? 0), fields });
  /** A row leaves the very shard that it entered, so that a sum which no row is left in is zero, and can go. */
  const recount = ({ row, snapshot }: Pick<RowChange, 'row' | 'snapshot'>): DocumentData => {
    const group = row && rowCell(row, !yielding.has(row.key));
    const [cell, day] = [group && cellKey(group), row && Math.floor(row.at / DAY_MS) * DAY_MS];
    const former: string | undefined = snapshot?.get('sum');
    if (former?.startsWith(`${cell}_${day}_`)) return { cell, sum: former };
    if (former) add(former, -1);
    if (!row) return { cell: undefined, sum: undefined };
    const sum = `${cell}_${day}_${shard}`;
    add(sum, 1, { category: row.category, cell, day, group: JSON.stringify(group) });
    return { cell, sum };
  };

  const fields = new Map<string, DocumentData>();
  for (const change of changed) {
    const { key, row, record } = change;
    const label = row && outcomeAt(row)?.label;
    fields.set(key, {
      row: row && JSON.stringify(packRow(row, record)),
      place: row && sortKey(row),
      keys: row && rowKeys(row),
      label: label && labelKey(label),
      pages: row && pages.get(key),
      ...recount(change),
    });
  }
  const written = new Set(changes.map(({ key }) => key));
  for (const other of others) {
    const counted = recount(other);
    if (written.has(other.row.key)) fields.set(other.row.key, counted);
    else if (counted.sum !== other.snapshot.get('sum')) batch.update(other.snapshot.ref, counted);
  }
  for (const [id, { change, fields }] of sums) {
    const rows = layout.sdk.FieldValue.increment(change);
    if (change !== 0) batch.set(layout.sums.doc(id), { ...fields, rows }, { merge: true });
  }
  return fields;
}

interface Representatives {
  /** The keys of the rows whose case another row represents. */
  yielding: Set<string>;
  /** The unchanged rows of the cases that changed. */
  others: { row: StoredCaseRow; snapshot: DocumentSnapshot }[];
}

/**
 * Each change to a case's rows is a conditional write of the case's document, which serialises the writers of one case.
 */
async function stageRepresentatives(
  layout: Layout,
  batch: WriteBatch,
  changed: readonly RowChange[],
): Promise<Representatives> {
  const hasCaseId = (row: StoredCaseRow | undefined): row is StoredCaseRow =>
    row !== undefined && row.caseKey !== row.key;
  const caseId = ({ partition, caseKey }: StoredCaseRow): string => digest('case', partition, caseKey);
  const ids = changed.flatMap(({ was, row }) => [was, row].filter(hasCaseId).map(caseId));
  const cases = await layout.read(layout.cases, ids);
  const changedKeys = new Set(changed.map(({ key }) => key));
  const listed = [...cases.values()].flatMap((each): string[] => each.get('keys') ?? []);
  const unchanged = listed.filter((key) => !changedKeys.has(key));
  const snapshots = await layout.read(layout.records, unchanged);
  const others = [...snapshots.values()].flatMap((snapshot) => {
    const row = caseRow(recordFromDocument(snapshot));
    return row ? [{ row, snapshot }] : [];
  });

  const lines = new Map<string, StoredCaseRow[]>(ids.map((id) => [id, []]));
  for (const { row } of [...changed, ...others]) if (hasCaseId(row)) lines.get(caseId(row))?.push(row);
  const yielding = new Set<string>();
  for (const [id, snapshot] of cases) {
    const line = (lines.get(id) ?? []).sort((a, b) => (outranksInCase(a, b) ? -1 : 1)).map(({ key }) => key);
    for (const key of line.slice(1)) yielding.add(key);
    // Firestore keeps the update time of a document that a write leaves as it was.
    const fields = { keys: line.slice(0, MOST_IN_LINE), nonce: newNonce() };
    ifUnchanged(batch, snapshot, line.length > 0 ? fields : undefined);
  }
  return { yielding, others };
}
