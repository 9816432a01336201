import type { StoredRecord } from '../../core/records/record.js';
import type { Connection } from './connection.js';

// When SQLite deletes or resizes a row it moves its neighbours, and leaves copies of them that secure_delete misses.
// So people's words live in slots: rows that are only ever appended, or overwritten at the same size, and never move.

const SMALLEST_STEP = 32;

/** Eight sizes to each doubling, so that a freed slot soon fits another text and wastes an eighth at most. */
function slotSize(bytes: number): number {
  const step = Math.max(SMALLEST_STEP, 2 ** (Math.floor(Math.log2(bytes)) - 3));
  return Math.ceil(bytes / step) * step;
}

/** SQL for the text in the slot that a column names; null where the column is. */
export function slotTextSql(column: string): string {
  return `(SELECT CAST(substr(bytes, 1, used) AS TEXT) FROM slots JOIN slot_uses USING (slot) WHERE slot = ${column})`;
}

/** A head that is missing makes the answer no JSON, which is reported as damage. */
const HEAD_AND_BODY = `'[' || coalesce(${slotTextSql('head_slot')}, '') || ',' || json_quote(${slotTextSql('body_slot')}) || ']'`;

/** The records that the slots of some rows of `records` hold, in the order of those rows. */
export function selectRecords(connection: Connection, from: string, ...values: (string | number)[]): StoredRecord[] {
  return connection
    .items<[StoredRecord, string | null]>(`SELECT group_concat(${HEAD_AND_BODY}) FROM ${from}`, ...values)
    .map(([head, body]) => Object.assign(head, { body }));
}

const FREE = 'SELECT group_concat(slot) FROM (SELECT slot FROM slot_uses WHERE size = ? AND used IS NULL LIMIT ?)';

/** Returns the slots that now hold the texts. */
export function fillSlots(connection: Connection, texts: readonly string[]): number[] {
  let last = connection.value<number>('SELECT max(slot) FROM slots') ?? 0;
  const free = new Map<number, number[]>();
  const added: [slot: number, bytes: Buffer][] = [];
  const uses = texts.map((text): [slot: number, size: number, used: number] => {
    const size = slotSize(Buffer.byteLength(text));
    // Unlike `alloc`, this cuts small buffers from a pool.
    const bytes = Buffer.allocUnsafe(size).fill(0);
    const used = bytes.write(text);
    if (!free.has(size)) free.set(size, connection.items<number>(FREE, size, texts.length));
    const reused = free.get(size)?.pop();
    if (reused === undefined) added.push([++last, bytes]);
    else connection.run('UPDATE slots SET bytes = ? WHERE slot = ?', bytes, reused);
    return [reused ?? last, size, used];
  });
  connection.insert('slots', added);
  connection.insert('slot_uses', uses, 'REPLACE');
  return uses.map(([slot]) => slot);
}

export function clearSlot(connection: Connection, slot: number): void {
  connection.run('UPDATE slots SET bytes = zeroblob(length(bytes)) WHERE slot = ?', slot);
  connection.run('UPDATE slot_uses SET used = NULL WHERE slot = ?', slot);
}
