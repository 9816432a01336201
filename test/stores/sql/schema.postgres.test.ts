import { postgresMigrations } from 'genkitx-hindsight/postgres';
import { expect, it } from 'vitest';
import { loadPostgres } from '../../formats/raw.js';
import { database, pooled } from '../../postgres/set-up.js';
import { expectExactLargeCounts, expectKeptAnswers, kept, migrateInChild } from './shared.js';

async function keptStore() {
  const made = database();
  await loadPostgres(made.pool, made.schema, JSON.parse(kept('postgres.json')));
  return made;
}

it('counts a busy value exactly from cached spans, whatever is written', async () => {
  const { pool, schema, open } = database();
  const cached = async () => (await pool.query(`SELECT FROM ${schema}.case_counts WHERE counts IS NOT NULL`)).rowCount;
  await expectExactLargeCounts(open, cached);
});

it('finishes a migration that was killed again and again, with several processes at once', async () => {
  const { schema, open } = await keptStore();
  const target = { url: pooled, schema };
  for (const statements of [4, 7, 9, 10, 11, 14]) expect(await migrateInChild(target, statements)).toBe('SIGKILL');
  expect(await Promise.all([migrateInChild(target), migrateInChild(target)])).toEqual([0, 0]);
  await expectKeptAnswers(open(), 'postgres');
});

it('leaves a large schema as it is until it is migrated, and then refuses the writes of format 1', async () => {
  const { pool, schema, open } = await keptStore();
  const oldWrite = () =>
    pool.query(`WITH
    dropped AS (SELECT) INSERT INTO ${schema}.records (key, head, at, part)
    SELECT md5(i::text), format('{"format":1,"key":"%s","type":"memory","at":0,"tags":[],"owners":[]}', md5(i::text)), 0, 'p' FROM generate_series(1, 2001) i
    ON CONFLICT DO NOTHING`);
  await oldWrite();
  const store = open();
  await expect(store.get(['k'])).rejects.toMatchObject({
    code: 'migration_needed',
    message: expect.stringContaining('hindsight migrate'),
  });
  await oldWrite();
  const { done } = await store.migrate();
  expect(done).toBeGreaterThan(2001);
  expect(await store.get(['k'])).toEqual([undefined]);
  await expect(oldWrite()).rejects.toThrow('Upgrade genkitx-hindsight');
});

it('migrates the records with migrate: false, once a DBA has changed the schema', async () => {
  const { pool, schema, open } = await keptStore();
  const store = open({ migrate: false });
  await expect(store.get(['k'])).rejects.toMatchObject({ code: 'migration_needed' });
  await pool.query(postgresMigrations({ schema }));
  await expectKeptAnswers(store, 'postgres');
});
