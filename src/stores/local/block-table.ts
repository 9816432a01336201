import type { Write } from '../../core/ports/store.js';
import { type Change, keyOf } from '../../core/records/writes.js';
import { BLOCK_ROWS, Block } from '../../memory/search/index/block.js';
import { WORKING_SET } from '../working-set.js';
import type { Connection, Using } from './connection.js';
import { addEntries, type NumberedRow } from './entry-table.js';
import { slotTextSql } from './slot-table.js';

const LATEST = Number.MAX_SAFE_INTEGER;
const NEXT_GENERATION = 'INSERT INTO generations VALUES (?, 1) ON CONFLICT DO UPDATE SET generation = generation + 1';

/** Up to a block of a partition's current records, in the order of their writes. */
export function rowsAfter(connection: Connection, partition: string, seq: number, lastSeq = LATEST): NumberedRow[] {
  const sql = `SELECT group_concat('{"seq":' || seq || ',' || substr(${slotTextSql('head_slot')}, 2)) FROM (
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

/** Takes what a batch has removed out of the blocks, inside its transaction. */
export function maintainBlocks(connection: Connection, changes: readonly Change[]): void {
  const shrunk = new Set<string>();
  for (const { before, after } of changes) {
    if (!before?.partition) continue;
    const left = after?.partition !== before.partition;
    if (left || (before.entry && !after?.entry)) shrunk.add(before.partition);
    if (left) connection.run(NEXT_GENERATION, before.partition);
  }
  for (const partition of shrunk) rebuildStaleBlocks(connection, partition);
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
    connection.insert('blocks', packBlocks(partition, rowsAfter(connection, partition, first - 1, last)));
  }
}

function lastInBlocks(connection: Connection, partition: string): number {
  return connection.value<number>('SELECT max(last_seq) FROM blocks WHERE part = ?', partition) ?? 0;
}

/** How many of a partition's records are in no block, up to a write. */
function countWaiting(connection: Connection, partition: string, lastSeq: number): number {
  const sql = 'SELECT count(*) FROM records WHERE part = ? AND seq > ? AND seq <= ?';
  return connection.value<number>(sql, partition, lastInBlocks(connection, partition), lastSeq) ?? 0;
}

/** The rows of a partition's next block, once there are enough. */
function dueRows(connection: Connection, partition: string, lastSeq = LATEST): NumberedRow[] | undefined {
  if (countWaiting(connection, partition, lastSeq) < Math.min(BLOCK_ROWS, WORKING_SET.rows / 10)) return undefined;
  return rowsAfter(connection, partition, lastInBlocks(connection, partition), lastSeq);
}

/** Inside a transaction: puts a partition's writes up to one in blocks, and in the tables of entries. */
export function compactUpTo(connection: Connection, partition: string, lastSeq: number): void {
  for (let rows = dueRows(connection, partition, lastSeq); rows; rows = dueRows(connection, partition, lastSeq)) {
    connection.insert('blocks', packBlocks(partition, rows));
    addEntries(connection, partition, rows);
  }
}

/** Compacts after a commit, in steps that yield to the event loop. It waits for no lock. */
export async function compactAfter(using: Using, writes: readonly Write[]): Promise<void> {
  // Keys are digests, so this picks one write in 16 with no counter to share among processes.
  const picked = writes.flatMap((write) => (keyOf(write).startsWith('0') ? keyOf(write) : []));
  if (picked.length === 0) return;
  const sql = `SELECT group_concat(DISTINCT json_quote(part)) FROM records
    WHERE key IN (SELECT value FROM json_each(?)) AND part IS NOT NULL`;
  for (const partition of await using((file) => file.items<string>(sql, JSON.stringify(picked)))) {
    for (;;) {
      const rows = await using((file) => dueRows(file, partition));
      if (!rows?.length) break;
      const blocks = await using(() => packBlocks(partition, rows));
      const store = (file: Connection): boolean => {
        // Meanwhile one of the rows may have been erased or replaced, or put in a block by another process.
        if (countWaiting(file, partition, rows.at(-1)?.seq ?? 0) !== rows.length) return false;
        file.insert('blocks', blocks);
        addEntries(file, partition, rows);
        return true;
      };
      if (!(await using((file) => file.withoutSync(() => file.transaction(() => store(file))), false))) break;
    }
  }
}

/** The rows of the table `blocks` that hold these records. */
function packBlocks(partition: string, rows: NumberedRow[]): unknown[][] {
  let end = 0;
  return Block.of(rows).map((block) => {
    const first = rows[end]?.seq;
    end += block.size;
    return [partition, first, rows[end - 1]?.seq, block.size, block.bytes(), block.vectorBytes()];
  });
}
