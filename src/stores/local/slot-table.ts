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
export function textIn(column: string): string {
  return `(SELECT CAST(substr(bytes, 1, used) AS TEXT) FROM slots JOIN slot_uses USING (slot) WHERE slot = ${column})`;
}

const FREE = `SELECT coalesce((SELECT max(slot) FROM slots), 0), json_group_array(json_array(key, json((
  SELECT json_group_array(slot) FROM (SELECT slot FROM slot_uses WHERE size = CAST(key AS INTEGER) AND used IS NULL LIMIT ?2)))))
  FROM json_each(?1)`;

/**
 * Returns the slots that now hold the texts. A call into SQLite costs more than a row does, so the new slots of a whole
 * batch are cut from one buffer by one statement.
 */
export function fillSlots(connection: Connection, texts: readonly string[]): number[] {
  const lengths = texts.map((text) => Buffer.byteLength(text));
  const sizes = lengths.map(slotSize);
  const wanted = JSON.stringify(Object.fromEntries(sizes.map((size) => [size, 0])));
  let [last = 0, found = '[]'] = connection.row<[number, string]>(FREE, wanted, texts.length) ?? [];
  const free = new Map(JSON.parse(found) as [string, number[]][]);
  const bytes = Buffer.alloc(sizes.reduce((sum, size) => sum + size, 0));
  const added: [slot: number, start: number, size: number][] = [];
  let start = 0;
  const uses = sizes.map((size, i): [slot: number, size: number, used: number] => {
    const reused = free.get(String(size))?.pop();
    bytes.write(texts[i] ?? '', start);
    if (reused === undefined) added.push([++last, start + 1, size]);
    else connection.run('UPDATE slots SET bytes = ? WHERE slot = ?', bytes.subarray(start, start + size), reused);
    start += size;
    return [reused ?? last, size, lengths[i] ?? 0];
  });
  if (added.length > 0)
    connection.run(
      'INSERT INTO slots SELECT value ->> 0, substr(?1, value ->> 1, value ->> 2) FROM json_each(?2)',
      bytes,
      JSON.stringify(added),
    );
  connection.run(
    'INSERT OR REPLACE INTO slot_uses SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)',
    JSON.stringify(uses),
  );
  return uses.map(([slot]) => slot);
}

export function clearSlot(connection: Connection, slot: number): void {
  connection.run('UPDATE slots SET bytes = zeroblob(length(bytes)) WHERE slot = ?', slot);
  connection.run('UPDATE slot_uses SET used = NULL WHERE slot = ?', slot);
}
