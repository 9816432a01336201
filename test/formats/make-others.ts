// Has a release write the other fixtures of its format, from its local one:
// npx tsx test/formats/make-others.ts BUILT_CHECKOUT test/formats/local-N
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import pg from 'pg';
import { startEmulator } from '../../scripts/emulator.js';
import { startPostgres } from '../../scripts/postgres.js';
import { emulatorFirestore } from '../support/emulator.js';
import { dumpFirestore, dumpPostgres } from './raw.js';
import { credit, DAY_MS, settings, WRITTEN_AT } from './settings.js';

const [release, folder] = process.argv.slice(2).map((path) => resolve(path));
const { createHindsight, localStore, withFallback } = await import(`${release}/dist/index.js`);
const { postgresMigrations } = await import(`${release}/dist/stores/postgres/index.js`);
const scratch = mkdtempSync(join(tmpdir(), 'hindsight-format-'));
const [store, archive, outbox] = ['store.db', 'archive.jsonl', 'outbox.db'].map((name) => join(scratch, name));
const cli = (...args) =>
  execFileSync(process.execPath, [`${release}/dist/interfaces/cli/bin.js`, ...args], { cwd: scratch });
const keep = (name, bytes) => writeFileSync(join(folder, `${name}.br`), brotliCompressSync(bytes), { flag: 'wx' });

writeFileSync(store, brotliDecompressSync(readFileSync(join(folder, 'store.db.br'))));
cli('export', archive, '--store', store);
keep('archive.jsonl', readFileSync(archive));

const postgres = await startPostgres();
cli('import', archive, '--store', postgres.url);
const pool = new pg.Pool({ connectionString: postgres.url });
keep('postgres.json', JSON.stringify(await dumpPostgres(pool, postgresMigrations())));
await pool.end().then(postgres.stop);

const emulator = await startEmulator();
process.env.FIRESTORE_EMULATOR_HOST = emulator.host;
cli('import', archive, '--store', 'firestore://demo-format');
const firestore = emulatorFirestore({ projectId: 'demo-format', host: emulator.host });
keep('firestore.json', JSON.stringify(await dumpFirestore(firestore)));
await firestore.terminate().then(emulator.stop);

// The outbox belongs to that store, which goes down an hour after it was written.
let time = WRITTEN_AT + DAY_MS / 24;
Date.now = () => time++;
const primary = localStore({ path: store, volatile: false });
let up = true;
const calls = ['apply', 'get', 'list', 'scan', 'count', 'candidates', 'tally', 'erase'].map((method) => [
  method,
  (given) => (up ? primary[method](given) : Promise.reject(new Error('connection reset'))),
]);
const gated = { ...Object.fromEntries(calls), close: () => primary.close() };
const hindsight = createHindsight({
  ...settings,
  store: withFallback(gated, localStore({ path: outbox, volatile: false })),
});
await hindsight.recall({ ...credit, request: 'Roof loan for a painter' });
up = false;
await hindsight.run(
  { ...credit, runId: 'waiting', subjectId: 'subject-waiting', request: 'Van loan for a plumber' },
  async () => 'approve',
);
await hindsight.recordOutcome({ ...credit, id: 'flagged', label: 'repaid' });
await hindsight.forget({ tenantId: credit.tenantId, userId: 'user-1' });
await hindsight.close();
keep('outbox.db', readFileSync(outbox));
rmSync(scratch, { recursive: true });
