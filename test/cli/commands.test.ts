import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { localStore, withFallback } from '../../src/index.js';
import { memoryStore } from '../../src/testing/index.js';
import { bundled } from '../support/bundled.js';
import { cli, decide, history, recordsIn, using, workspace } from './set-up.js';

const BIN = await bundled(new URL('../../src/interfaces/cli/bin.ts', import.meta.url));

it.each(['stats', 'verify', 'doctor', 'dashboard', 'explain x', 'export x.jsonl', 'forget --user x'])(
  '%s on a mistyped path says so, and creates nothing',
  async (line) => {
    const { run, folder } = workspace();
    const { code, json } = await run(...line.split(' '));
    expect([code, json.error.message, readdirSync(folder)]).toEqual([2, expect.stringContaining('no store at'), []]);
  },
);

it.each(['--store=mysql://u:hunter2@localhost/x', '--stor=postgres://u:hunter2@localhost', '--store=x:/u:hunter2@h'])(
  'never prints the password in %s',
  async (flag) => {
    const { code, out, err } = await cli('stats', flag, '--json');
    expect([code, out + err]).toEqual([2, expect.not.stringContaining('hunter2')]);
  },
);

it('keeps stored text from steering the terminal', async () => {
  const { store, config } = workspace();
  await using(store, (h) => decide(h, 'ann', { request: 'Loan\u001b[2J\u009b2J\u202e' }));
  for (const flags of [[], ['--json'], ['--html']]) {
    const { out } = await cli('explain', 'run-ann', '--store', store, '--config', config(), ...flags);
    expect(out).toContain('Loan');
    expect(out.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  }
});

it('finds with a saved checkpoint that the end of the trail is gone', async () => {
  const { run, store, path, config } = workspace();
  await using(store, (h) => decide(h, 'ann'));
  const verify = (...flags) => run('verify', '--config', config(), ...flags);
  expect((await verify('--save', path('a.json'))).code).toBe(0);
  const [records, opened] = [await recordsIn(store), localStore({ path: store })];
  await opened.apply(records.map(({ key }) => ({ op: 'drop', key })));
  await opened.close();
  const { code, json } = await verify('--checkpoint', path('a.json'), '--save', path('b.json'));
  expect([code, json.problems[0].code, existsSync(path('b.json'))]).toEqual([1, 'missing', false]);
});

it("forgets only with the app's retention periods and secret, and not in a dry run", async () => {
  const { run, store, config } = workspace();
  await using(store, (h) => decide(h, 'ann'));
  const before = await recordsIn(store);
  const forget = (...flags) => run('forget', '--subject', 'ann', ...flags);
  const kept = config({ categories: { credit: { retainForDays: 760 } } });
  expect((await forget()).err).toContain('retention period');
  expect((await forget('--config', config({ secret: 'x'.repeat(16) }, 'x.mjs'))).err).toContain('another secret');
  expect((await forget('--config', kept, '--dry-run')).json).toMatchObject({ erased: 1, held: 1 });
  expect(await recordsIn(store)).toEqual(before);
  expect((await forget('--config', kept)).json).toMatchObject({ erased: 1, held: 1 });
  expect((await run('explain', 'run-ann', '--config', kept)).json).toMatchObject({ held: true, verified: true });
});

it('names a broken embedder and a missing secret', async () => {
  const { run, store, file, config } = workspace();
  await history(store);
  expect((await run('doctor', '--config', config())).code).toBe(0);
  const broken = file('b.mjs', "export default { embedder: { id: 'e', embed() { throw new Error('no key'); } } }");
  const { code, json } = await run('doctor', '--config', broken);
  expect([code, json.checks.filter(({ status }) => status === 'failed')]).toMatchObject([
    1,
    [{ message: expect.stringContaining('no key') }, { message: expect.stringContaining('HINDSIGHT_SECRET') }],
  ]);
});

it("backtests by base rate, or with the user's decider, which never sees the old decision", async () => {
  const { file } = workspace();
  const rows = Array.from({ length: 80 }, (_, i) => (i % 2 ? 'casino,no,defaulted' : 'school,yes,repaid'));
  const args = ['backtest', file('a.csv', `purpose,decision,outcome\n${rows.join('\n')}`), '--adverse', 'defaulted'];
  args.push('--allow-facts', 'purpose');
  const { json } = await cli(...args, '--lag', '0', '--json');
  expect([json.withoutMemory.accuracy, json.withMemory.accuracy > 0.7]).toEqual([0.5, true]);
  const decision = "Object.keys(run.facts).join() === 'purpose' ? 'approve' : 'decline'";
  const decider = file('d.mjs', `export default (_, run) => ({ decision: ${decision} })`);
  expect((await cli(...args, '--lag', '0', '--decider', decider)).out).toMatch(/approve +80 +80/);
});

it('as a process, exits with its code even when the config holds something open', async () => {
  const { file, folder } = workspace();
  const config = file('c.mjs', 'setInterval(() => {}, 1000); export default {}');
  const args = ['import', file('a.csv', 'id,amount\n1,5\n2\n'), '--category', 'credit', '--config', config];
  const result = await new Promise((resolve) => {
    execFile(process.execPath, [BIN, ...args], { cwd: folder }, (error, out) => resolve([error?.code, out]));
  });
  expect(result).toEqual([1, expect.stringContaining('1 added')]);
}, 30_000);

it('as a process, serves the dashboard until it is told to stop', async () => {
  const { store, config } = workspace();
  await history(store);
  const child = spawn(process.execPath, [
    BIN,
    'dashboard',
    '--port=0',
    '--json',
    '--store',
    store,
    '--config',
    config(),
  ]);
  onTestFinished(() => child.kill('SIGKILL'));
  const [line] = await once(child.stdout, 'data');
  expect((await fetch(JSON.parse(line).url)).status).toBe(200);
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
}, 30_000);

it('has doctor point to writes that wait in the outbox of another URL', async () => {
  const { folder, path, store } = workspace();
  await history(store);
  const primary = memoryStore();
  primary.fault = () => Promise.reject(new Error('no such database'));
  const outbox = localStore({ path: path('.hindsight/outbox-mistyped.db') });
  await using(withFallback(primary, outbox), (h) => h.retain({ category: 'notes', text: 'Left behind' }));
  const out = await new Promise((resolve) => {
    execFile(process.execPath, [BIN, 'doctor', '--store', store], { cwd: folder }, (_, out) => resolve(out));
  });
  expect(out).toMatch(/warning +outbox +1 writes wait in .hindsight\/outbox-mistyped.db/);
}, 30_000);
