import { postgresMigrations } from 'genkitx-hindsight/postgres';
import { noticesReplacement } from '../stores/replaced.js';
import { database } from './set-up.js';

const TABLES = ['records', 'tags', 'departures', 'cases', 'case_links', 'indexed_facts', 'case_counts'];

noticesReplacement(() => {
  const { pool, schema, open } = database();
  const wipe = () => pool.query(`DROP SCHEMA ${schema} CASCADE`);
  const forTables = (sql) => pool.query(TABLES.map(sql).join(';'));
  const dump = async () => {
    await pool.query(`CREATE SCHEMA ${schema}_dump`);
    await forTables((table) => `CREATE TABLE ${schema}_dump.${table} AS TABLE ${schema}.${table}`);
    return async () => {
      await wipe();
      await pool.query(postgresMigrations({ schema }));
      await forTables((table) => `INSERT INTO ${schema}.${table} TABLE ${schema}_dump.${table}`);
    };
  };
  return { open, wipe, dump };
});
