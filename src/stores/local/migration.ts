import type { StoredRecord } from '../../core/records/record.js';
import { withCurrentEntry } from '../../memory/records.js';
import type { Migration } from '../migration.js';
import { ledgerUpgrade } from '../sql/ledger-upgrade.js';
import { compactUpTo } from './block-table.js';
import { CaseTable } from './case-table.js';
import type { Connection, Using } from './connection.js';
import { readRecords, writeChanges } from './record-table.js';
import { clearSlot, fillSlots, slotTextSql } from './slot-table.js';

const BATCH = 500;
const CURSOR = 'SELECT after_seq FROM unmigrated';
const REMAINING = 'FROM unmigrated CROSS JOIN records WHERE seq > after_seq AND seq <= last_seq';
const MEMORIES = `SELECT count(*) ${REMAINING} AND part IS NOT NULL AND ${slotTextSql('head_slot')} ->> 'type' = 'memory'`;

/** Every process finishes this before it does anything else with the file, so they all help and none writes meanwhile. */
export function localMigration(using: Using): Migration {
  const cursor = (connection: Connection): number | undefined => connection.value(CURSOR);
  return {
    remaining: () => using((connection) => connection.value<number>(MEMORIES) ?? 0),
    async step(): Promise<number | undefined> {
      const before = await using(cursor);
      if (before === undefined) return undefined;
      // The wait for the lock starts again while another process makes progress.
      return using((connection) =>
        cursor(connection) === before ? connection.transaction(() => migrateBatch(connection)) : 0,
      );
    },
  };
}

function migrateBatch(connection: Connection): number {
  const sql = `SELECT seq, head_slot, ${slotTextSql('head_slot')}, ${slotTextSql('body_slot')} ${REMAINING} ORDER BY seq LIMIT ${BATCH}`;
  const batch = connection
    .rows<[number, number, string, string | null]>(sql)
    .map(([seq, slot, head, body]) => ({ seq, slot, record: { ...JSON.parse(head), body } as StoredRecord }));
  const last = batch.at(-1)?.seq;
  if (last === undefined) {
    connection.run('DELETE FROM unmigrated');
    return 0;
  }
  // A memory keeps its place in the order of writes.
  const memories = batch.filter(({ record }) => record.type === 'memory');
  for (const { slot } of memories) clearSlot(connection, slot);
  const heads = memories.map(({ record }) => JSON.stringify({ ...withCurrentEntry(record), body: undefined }));
  const slots = fillSlots(connection, heads);
  connection.run(
    'UPDATE records SET head_slot = value ->> 1 FROM json_each(?) WHERE seq = value ->> 0',
    JSON.stringify(memories.map(({ seq }, i) => [seq, slots[i]])),
  );
  new CaseTable(connection).insert(memories.map(({ seq, record }) => [seq, record]));
  for (const partition of new Set(memories.flatMap(({ record }) => record.partition ?? [])))
    compactUpTo(connection, partition, last);

  const { keys, changes } = ledgerUpgrade(batch.map(({ record }) => record));
  writeChanges(connection, changes(readRecords(connection, keys)));
  connection.run('UPDATE unmigrated SET after_seq = ?', last);
  return memories.length;
}
