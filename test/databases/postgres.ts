import { database } from '../postgres/set-up.js';
import type { Database } from './database.js';

export function postgresDatabase(): Database {
  const { pool, schema, open } = database();
  const sql = async (text, ...values) => (await pool.query(text.replaceAll('@', `${schema}.`), values)).rows;
  const unlist = async (key) => void (await sql('DELETE FROM @tags WHERE key = $1', key));
  const remove = async (key) => {
    await unlist(key);
    await sql('DELETE FROM @cases WHERE key = $1', key);
    await sql('DELETE FROM @records WHERE key = $1', key);
  };
  return {
    open,
    records: async () =>
      (await sql('SELECT head, body FROM @records')).map(({ head, body }) => ({ ...JSON.parse(head), body })),
    put: async ({ body, ...head }) => {
      const { key, at, revision, partition, tags, owners } = head;
      await remove(key);
      await sql(
        'INSERT INTO @records (key, head, body, at, part) VALUES ($1, $2, $3, $4, $5)',
        key,
        JSON.stringify(head),
        body,
        at,
        partition,
      );
      await sql('INSERT INTO @tags SELECT unnest($1::text[]), $2, $3, $4', [...tags, ...owners], at, revision, key);
    },
    remove,
    unlist,
    move: async (key, at) => void (await sql('UPDATE @tags SET at = $1 WHERE key = $2', at, key)),
    // Live rows only: old versions stay in the server's files until it vacuums.
    bytes: async () =>
      JSON.stringify(
        await Promise.all(
          ['records', 'tags', 'departures', 'cases', 'case_links', 'case_counts'].map((table) =>
            sql(`SELECT * FROM @${table}`),
          ),
        ),
      ),
  };
}
