// Has release 0.2.0 write this folder's fixtures: npx tsx test/formats/0.2.0/make.ts BUILT_CHECKOUT
import { deepStrictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { brotliCompressSync } from 'node:zlib';
import pg from 'pg';
import { startEmulator } from '../../../scripts/emulator.js';
import { startPostgres } from '../../../scripts/postgres.js';
import { emulatorFirestore } from '../../support/emulator.js';
import { dumpFirestore, dumpPostgres } from '../raw.js';
import { WRITTEN_AT } from '../settings.js';
import { ASKED_AT, answers, categories, fill, fillOutbox, SECRET, tenantId } from './desk.js';

const dist = resolve(process.argv[2], 'dist');
const { createHindsight, localStore, withFallback } = await import(`${dist}/index.js`);
const { firestoreStore } = await import(`${dist}/stores/firestore/index.js`);
const { postgresMigrations, postgresStore } = await import(`${dist}/stores/postgres/index.js`);
const [postgres, emulator] = await Promise.all([startPostgres(), startEmulator()]);
const pool = new pg.Pool({ connectionString: postgres.url });

// Revisions follow the real clock, and must be in the past wherever the test runs.
let revision = WRITTEN_AT;
Date.now = () => revision++;

async function make(name, secret, history) {
  const [folder, scratch] = [join(import.meta.dirname, name), mkdtempSync(join(tmpdir(), 'hindsight-format-'))];
  mkdirSync(folder);
  const keep = (file, bytes) => writeFileSync(join(folder, `${file}.br`), brotliCompressSync(bytes));
  const local = (file) => localStore({ path: join(scratch, file), volatile: false });
  async function using(store, time, work) {
    const clock = { time };
    const hindsight = createHindsight({
      store,
      secret,
      categories,
      deadlineMs: 50_000,
      now: () => new Date(clock.time),
    });
    return work(hindsight, clock).finally(() => hindsight.close());
  }

  const checkpoints = {};
  const firestore = emulatorFirestore({ host: emulator.host });
  const stores = {
    local: () => local('store.db'),
    postgres: () => postgresStore({ pool }),
    firestore: () => firestoreStore({ firestore }),
  };
  await Promise.all(
    Object.entries(stores).map(([kind, open]) =>
      using(open(), WRITTEN_AT, async (hindsight, clock) => {
        await fill(hindsight, clock, history);
        const { ok, checked, checkpoint } = await hindsight.audit.verify({ tenantId });
        checkpoints[kind] = { ok, checked, checkpoint };
      }),
    ),
  );
  keep('store.db', readFileSync(join(scratch, 'store.db')));
  keep('postgres.json', JSON.stringify(await dumpPostgres(pool, postgresMigrations())));
  keep('firestore.json', JSON.stringify(await dumpFirestore(firestore)));
  execFileSync(process.execPath, [`${dist}/cli/bin.js`, 'export', 'archive.jsonl', '--store', 'store.db'], {
    cwd: scratch,
  });
  keep('archive.jsonl', readFileSync(join(scratch, 'archive.jsonl')));
  copyFileSync(join(scratch, 'store.db'), join(scratch, 'primary.db'));

  const stored = await using(stores.local(), ASKED_AT, answers);
  for (const open of [stores.postgres, stores.firestore])
    deepStrictEqual(await using(open(), ASKED_AT, answers), stored);

  const primary = local('primary.db');
  let up = true;
  const calls = ['apply', 'get', 'list', 'scan', 'count', 'candidates', 'tally', 'erase'].map((method) => [
    method,
    (given) => (up ? primary[method](given) : Promise.reject(new Error('connection reset'))),
  ]);
  const gated = { ...Object.fromEntries(calls), close: () => primary.close() };
  await using(withFallback(gated, local('outbox.db')), WRITTEN_AT + 60_000, async (hindsight) => {
    await hindsight.recall({ tenantId, category: 'credit', request: 'A car loan' });
    up = false;
    await fillOutbox(hindsight);
  });
  keep('outbox.db', readFileSync(join(scratch, 'outbox.db')));
  const delivered = await using(withFallback(local('primary.db'), local('outbox.db')), ASKED_AT, async (hindsight) => {
    deepStrictEqual(await hindsight.flush(), { pending: 0 });
    return answers(hindsight);
  });

  writeFileSync(join(folder, 'answers.json'), JSON.stringify({ verified: checkpoints, stored, delivered }));
  await Promise.all([firestore.terminate(), pool.query('DROP SCHEMA hindsight CASCADE')]);
  rmSync(scratch, { recursive: true });
}

try {
  await make('secret', SECRET, 1030);
  await make('no-secret', undefined, 20);
} finally {
  await Promise.all([pool.end().then(postgres.stop), emulator.stop()]);
}
