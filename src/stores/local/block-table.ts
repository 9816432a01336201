import type { Change } from '../../core/records/writes.js';
import { BLOCK_ROWS, Block } from '../../memory/search/index/block.js';
import { WORKING_SET } from '../working-set.js';
import type { Connection } from './connection.js';
import { addEntries, type NumberedRow } from './entry-table.js';
import { textIn } from './slot-table.js';

const LATEST = Number.MAX_SAFE_INTEGER;
const NEXT_GENERATION = 'INSERT INTO generations VALUES (?, 1) ON CONFLICT DO UPDATE SET generation = generation + 1';

/** Up to a block of a partition's current records, in the order of their writes. */
export function rowsAfter(connection: Connection, partition: string, seq: number, lastSeq = LATEST): NumberedRow[] {
  const sql = `SELECT group_concat('{"seq":' || seq || ',' || substr(${textIn('head_slot')}, 2)) FROM (
    SELECT seq, head_slot FROM records WHERE part = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT ${BLOCK_ROWS})`;
  return connection.items(sql, partition, seq, lastSeq);
}

/** Changes when a record leaves the partition without a tombstone. */
export function partitionGeneration(connection: Connection, partition: string): number | undefined {
  return connection.value('SELECT generation FROM generations WHERE part = ?', partition);
}

/** The next blocks after a write. */
export function blocksAfter(
  connection: Connection,
  partition: string,
  seq: number,
  most: number,
): { blocks: Block[]; seq: number } {
  const sql = 'SELECT last_seq, bytes, vectors FROM blocks WHERE part = ? AND last_seq > ? ORDER BY last_seq LIMIT ?';
  const rows = connection.rows<[number, Uint8Array, Uint8Array | null]>(sql, partition, seq, most);
  return { blocks: rows.map(([, bytes, vectors]) => Block.fromBytes(bytes, vectors)), seq: rows.at(-1)?.[0] ?? seq };
}

/** The rows and bytes of a partition's blocks, and the last write that is in one. */
export function blockTotals(connection: Connection, partition: string): Record<'rows' | 'bytes' | 'seq', number> {
  const sql = 'SELECT total(size), total(length(bytes)), coalesce(max(last_seq), 0) FROM blocks WHERE part = ?';
  const [rows = 0, bytes = 0, seq = 0] = connection.row<number[]>(sql, partition) ?? [];
  return { rows, bytes, seq };
}

export function hasMoreRows(connection: Connection, partition: string, than: number): boolean {
  return connection.row('SELECT 1 FROM records WHERE part = ? LIMIT 1 OFFSET ?', partition, than) !== undefined;
}

/** Keeps the blocks true to a batch, inside its transaction. */
export function maintainBlocks(connection: Connection, changes: readonly Change[]): void {
  const grown = new Set<string>();
  const shrunk = new Set<string>();
  for (const { key, before, after } of changes) {
    // Keys are digests, so this picks one write in 16 with no counter to share among processes.
    if (after?.partition && key.startsWith('0')) grown.add(after.partition);
    if (!before?.partition) continue;
    const left = after?.partition !== before.partition;
    if (left || (before.entry && !after?.entry)) shrunk.add(before.partition);
    if (left) connection.run(NEXT_GENERATION, before.partition);
  }
  for (const partition of shrunk) rebuildStaleBlocks(connection, partition);
  for (const partition of grown) compact(connection, partition);
}

/** Builds again each block that holds an old version of a record, so that nothing of an erased one stays. */
export function rebuildStaleBlocks(connection: Connection, partition: string): void {
  const stale = connection.rows<[number, number]>(
    `SELECT first_seq, last_seq FROM blocks WHERE part = ?1
     AND size > (SELECT count(*) FROM records WHERE part = ?1 AND seq BETWEEN first_seq AND last_seq)`,
    partition,
  );
  for (const [first, last] of stale) {
    connection.run('DELETE FROM blocks WHERE part = ? AND last_seq = ?', partition, last);
    keep(connection, partition, rowsAfter(connection, partition, first - 1, last));
  }
}

/** Puts a partition's latest writes in blocks, and in the tables of entries. */
export function compact(connection: Connection, partition: string, lastSeq = LATEST): void {
  for (;;) {
    const compacted = connection.value<number>('SELECT max(last_seq) FROM blocks WHERE part = ?', partition) ?? 0;
    const sql = 'SELECT count(*) FROM records WHERE part = ? AND seq > ? AND seq <= ?';
    const waiting = connection.value<number>(sql, partition, compacted, lastSeq) ?? 0;
    if (waiting < Math.min(BLOCK_ROWS, WORKING_SET.rows / 10)) return;
    const rows = rowsAfter(connection, partition, compacted, lastSeq);
    keep(connection, partition, rows);
    addEntries(connection, partition, rows);
  }
}

function keep(connection: Connection, partition: string, rows: NumberedRow[]): void {
  let from = 0;
  for (const block of Block.of(rows)) {
    const seqs = [from, from + block.size - 1].map((row) => rows[row]?.seq ?? 0);
    connection.insert('blocks', [[partition, ...seqs, block.size, block.bytes(), block.vectorBytes()]]);
    from += block.size;
  }
}
