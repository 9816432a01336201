import type { PoolClient } from 'pg';
import { withCurrentEntry } from '../../memory/records.js';
import type { Migration } from '../migration.js';
import { ledgerUpgrade } from '../sql/ledger-upgrade.js';
import { BEGIN, byKey, type RecordRow, recordFromRow, writeChanges } from './writes.js';

const BATCH = 500;
/** A head is JSON, in which users' text has its quotation marks escaped. */
const hasType = (type: string): string => `head LIKE '%"type":"${type}"%'`;

/**
 * Nothing else writes until this is done: earlier releases are refused by the schema, and this one helps or waits.
 * `upgrade` is the SQL that the schema still needs. It is run only once the migration goes ahead.
 */
export function postgresMigration(
  borrow: <T>(work: (client: PoolClient) => Promise<T>) => Promise<T>,
  schema: string,
  upgrade?: string,
): Migration {
  let pending = upgrade;
  return {
    remaining: (most?: number) =>
      borrow(async (client) => {
        const after = pending ? "''" : `(SELECT after_key FROM ${schema}.unmigrated)`;
        const sql = `SELECT count(*) FROM (SELECT FROM ${schema}.records WHERE key > ${after} AND ${hasType('memory')} LIMIT $1) remaining`;
        return Number((await client.query(sql, [most])).rows[0]?.count);
      }),
    step: () =>
      borrow(async (client) => {
        if (pending) await client.query(pending);
        pending = undefined;
        await client.query(BEGIN);
        const taken = await migrateBatch(client, schema);
        await client.query('COMMIT');
        return taken;
      }),
  };
}

async function migrateBatch(client: PoolClient, schema: string): Promise<number | undefined> {
  const [cursor] = (await client.query(`SELECT after_key FROM ${schema}.unmigrated FOR UPDATE`)).rows;
  if (!cursor) return undefined;
  const read = async (where: string, value: unknown): Promise<RecordRow[]> =>
    (await client.query<RecordRow>(`SELECT head, body FROM ${schema}.records WHERE ${where}`, [value])).rows;
  const records = (
    await read(
      `key > $1 AND (part IS NOT NULL OR ${hasType('decision')}) ORDER BY key LIMIT ${BATCH}`,
      cursor.after_key,
    )
  ).map(recordFromRow);
  const { keys, changes } = ledgerUpgrade(records);
  const memories = records.filter(({ type }) => type === 'memory');
  const all = [
    ...memories.map((memory) => ({ key: memory.key, before: undefined, after: withCurrentEntry(memory) })),
    // No process follows these partitions now, so a record that leaves one needs no row in `departures`.
    ...changes(byKey(await read('key = ANY($1)', keys))).map(({ before, ...change }) => ({
      ...change,
      before: before && { ...before, partition: undefined },
    })),
  ];
  await writeChanges(client, schema, all, () => []);
  if (records.length < BATCH) await client.query(`DELETE FROM ${schema}.unmigrated`);
  else await client.query(`UPDATE ${schema}.unmigrated SET after_key = $1`, [records.at(-1)?.key]);
  return memories.length;
}
