import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { createHindsight } from 'genkitx-hindsight';
import { expect, it, onTestFinished } from 'vitest';
import { bundled } from '../../support/bundled.js';
import { scratchFile, scratchFolder } from '../../support/scratch.js';

const CHILD = await bundled(new URL('./child.ts', import.meta.url));

function start(words: string[], env: NodeJS.ProcessEnv, limit = 'true') {
  const node = [process.execPath, CHILD, ...words];
  const child = spawn('sh', ['-c', `${limit} && exec "$@"`, 'sh', ...node], {
    cwd: scratchFolder(),
    env: { ...process.env, ...env },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const closed = once(child, 'close');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    child,
    next: async () => JSON.parse((await lines.next()).value),
    rest: async () => {
      const said = [];
      for await (const line of lines) said.push(JSON.parse(line));
      return { said, code: (await closed)[0] };
    },
  };
}

async function idsIn(path: string) {
  const hindsight = createHindsight({ store: path });
  onTestFinished(() => hindsight.close());
  return (await hindsight.recall({ category: 'support', request: 'parcel', limit: 1000 })).map(({ id }) => id);
}

it("lets processes make and write one file at once, and each sees the others' writes", async () => {
  const HINDSIGHT_STORE = scratchFile();
  const all = ['a', 'b', 'c'].map((name) => start(['share', name], { HINDSIGHT_STORE }));
  await Promise.all(all.map(({ next }) => next()));
  for (const { child } of all) child.stdin.write('go');
  await Promise.all(all.map(({ next }) => next()));
  for (const { child } of all) child.stdin.end('go');
  expect(await Promise.all(all.map(({ rest }) => rest()))).toEqual(Array(3).fill({ said: [90], code: 0 }));
});

it('keeps every acknowledged run after kill -9', async () => {
  const HINDSIGHT_STORE = scratchFile();
  const killedAfter = async (runs: number) => {
    const { child, next, rest } = start(['endless', `after${runs}n`], { HINDSIGHT_STORE });
    const ids = [];
    while (ids.length < runs) ids.push(await next());
    child.kill('SIGKILL');
    return [...ids, ...(await rest()).said];
  };
  const acknowledged = (await Promise.all([killedAfter(3), killedAfter(40)])).flat();
  expect(await idsIn(HINDSIGHT_STORE)).toEqual(expect.arrayContaining(acknowledged));
});

it('names a file that cannot grow, still returns the result, and keeps what was acknowledged', async () => {
  const HINDSIGHT_STORE = scratchFile();
  const { said } = await start(['fill'], { HINDSIGHT_STORE }, 'ulimit -f 2048').rest();
  const failure = said.pop();
  expect(failure).toMatchObject({ code: 'store_unavailable', result: 'done', stored: 'none' });
  expect(failure.message).toContain(HINDSIGHT_STORE);
  expect(failure.message).toContain('is not full');
  expect(said).not.toEqual([]);
  expect((await idsIn(HINDSIGHT_STORE)).sort()).toEqual(said.sort());
});

it('falls to the temporary folder, as volatile, where the working folder cannot be written', async () => {
  const [cwd, TMPDIR] = [scratchFolder(), scratchFolder()];
  chmodSync(cwd, 0o555);
  chmodSync(TMPDIR, 0o777);
  expect(await start(['unprivileged', cwd], { TMPDIR }).rest()).toEqual({ said: ['volatile'], code: 0 });
  expect(readdirSync(cwd)).toEqual([]);
  expect(readdirSync(TMPDIR, { recursive: true })).toContainEqual(expect.stringMatching(/hindsight\.db$/));
});

it.each(['close', 'no close'])('exits by itself with %s, even when Firestore never answers', async (ending) => {
  const silent = createServer((socket) => socket.resume().once('error', () => socket.destroy()));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silent.close());
  const FIRESTORE_EMULATOR_HOST = `127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const local = start(['once', ending], {});
  const remote = start(['once', ending], { HINDSIGHT_STORE: 'firestore://demo-x', FIRESTORE_EMULATOR_HOST });
  expect(await local.rest()).toEqual({ said: ['primary'], code: 0 });
  expect(await remote.rest()).toEqual({ said: ['outbox'], code: 0 });
});
