import type { Change } from '../../core/records/writes.js';
import { BLOCK_ROWS, Block, type IndexRow } from '../../memory/search/index/block.js';
import { WORKING_SET } from '../working-set.js';
import type { Connection } from './connection.js';
import { addEntries } from './entry-table.js';
import { textIn } from './slot-table.js';

const LATEST = Number.MAX_SAFE_INTEGER;

export interface Rows {
  generation: number;
  rows: (IndexRow & { seq: number })[];
}

/** Up to a block of a partition's current records, in the order of their writes. */
export function rowsAfter(connection: Connection, partition: string, seq: number, lastSeq = LATEST): Rows {
  const [generation, json] =
    connection.row<[number | null, string | null]>(
      `SELECT (SELECT generation FROM generations WHERE part = ?1), group_concat('{"seq":' || seq || ',' || substr(head, 2), ',' ORDER BY seq)
       FROM (SELECT seq, ${textIn('head_slot')} AS head FROM records WHERE part = ?1 AND seq > ?2 AND seq <= ?3 ORDER BY seq LIMIT ${BLOCK_ROWS})`,
      ...[partition, seq, lastSeq],
    ) ?? [];
  return { generation: generation ?? 0, rows: JSON.parse(`[${json ?? ''}]`) as Rows['rows'] };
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
export function blockTotals(
  connection: Connection,
  partition: string,
): Record<'rows' | 'bytes' | 'seq' | 'generation', number> {
  const [rows = 0, bytes = 0, seq = 0, generation = 0] =
    connection.row<number[]>(
      `SELECT total(size), total(length(bytes)), coalesce(max(last_seq), 0),
       coalesce((SELECT generation FROM generations WHERE part = ?1), 0) FROM blocks WHERE part = ?1`,
      partition,
    ) ?? [];
  return { rows, bytes, seq, generation };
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
    if (left) {
      connection.run(
        'INSERT INTO generations VALUES (?, 1) ON CONFLICT DO UPDATE SET generation = generation + 1',
        before.partition,
      );
    }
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
    keep(connection, partition, rowsAfter(connection, partition, first - 1, last).rows);
  }
}

/** Puts a partition's latest writes in blocks, and in the tables of entries. */
export function compact(connection: Connection, partition: string, lastSeq = LATEST): void {
  for (;;) {
    const [compacted = 0, waiting = 0] =
      connection.row<[number, number]>(
        `SELECT compacted, (SELECT count(*) FROM records WHERE part = ?1 AND seq > compacted AND seq <= ?2)
         FROM (SELECT coalesce(max(last_seq), 0) AS compacted FROM blocks WHERE part = ?1)`,
        partition,
        lastSeq,
      ) ?? [];
    if (waiting < Math.min(BLOCK_ROWS, WORKING_SET.rows / 10)) return;
    const { rows } = rowsAfter(connection, partition, compacted, lastSeq);
    keep(connection, partition, rows);
    addEntries(connection, partition, rows);
  }
}

function keep(connection: Connection, partition: string, rows: Rows['rows']): void {
  let from = 0;
  for (const block of Block.of(rows)) {
    const seqs = [from, from + block.size - 1].map((row) => rows[row]?.seq ?? 0);
    connection.run(
      'INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)',
      partition,
      ...seqs,
      block.size,
      block.bytes(),
      block.vectorBytes(),
    );
    from += block.size;
  }
}
