import { setTimeout as sleep } from 'node:timers/promises';
import { tableRows } from '../sql/case-columns.js';
import type { SqlDatabase, SqlValue } from '../sql/database.js';
import type { Database } from './database.js';
import { LOCK_CLASS } from './schema.js';
import { beginLocked } from './writes.js';

const PAUSE_MS = 10;

/** Every write holds an advisory lock from before its first read until it has ended. */
const WRITERS = `SELECT DISTINCT virtualtransaction AS id FROM pg_locks WHERE locktype = 'advisory' AND classid = ${LOCK_CLASS}
  AND granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;

export function postgresDatabase(database: Database): SqlDatabase {
  const { schema } = database;
  return {
    dialect: {
      schema: `${schema}.`,
      id: 'key',
      isIn: (expression: string, list: string) => `${expression} = ANY(${list})`,
      each: (list: string, alias: string) => `unnest(${list}::text[]) ${alias} (value)`,
      lateral: (tables: string[], query: string) => `${tables}, LATERAL (${query}) found`,
      outcomeAt: (outcomes: string, field: string, time: string) =>
        `(SELECT state.${field} FROM ROWS FROM (json_to_recordset(${outcomes}::json) AS (at float8, label text, correct boolean))
          WITH ORDINALITY state WHERE state.at <= ${time} ORDER BY ordinality DESC LIMIT 1)`,
    },
    select: (columns: string[], rest: string, values: SqlValue[]) =>
      database.using(async (client) => {
        const { rows } = await client.query({ text: `SELECT ${columns} ${rest}`, values, rowMode: 'array' });
        return rows;
      }),
    run: async (sql: string, values: SqlValue[]) => void (await database.rows(sql, ...values)),
    // It takes no lock of its own, behind which other writes would queue.
    async awaitWriters(): Promise<void> {
      const writers = async (): Promise<string[]> => (await database.rows<{ id: string }>(WRITERS)).map(({ id }) => id);
      for (let waiting = await writers(); waiting.length > 0; ) {
        await sleep(PAUSE_MS);
        const now = await writers();
        waiting = waiting.filter((id) => now.includes(id));
      }
    },
    addLinks: (keys: string[]) =>
      database.using(async (client) => {
        const { found, indexed } = await beginLocked(client, schema, keys);
        const links = [...found.values()].flatMap((record) => tableRows(record, indexed)?.links ?? []);
        await client.query(
          `INSERT INTO ${schema}.case_links SELECT * FROM json_populate_recordset(NULL::${schema}.case_links, $1) ON CONFLICT DO NOTHING`,
          [JSON.stringify(links)],
        );
        await client.query('COMMIT');
      }),
  };
}
