import { execFile, execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { HindsightError, localStore, withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { KEYRING_KEY } from '../../src/audit/keys/keyring.js';
import { trailTag } from '../../src/audit/loose-ends.js';
import { redactors } from '../../src/audit/redaction.js';
import { sealed } from '../../src/audit/seal.js';
import { cli, recordsIn } from '../cli/set-up.js';
import { CARD, category, NEW_CARD, pay, threeFrauds } from './cards.js';
import { app, inEmptyFolder, keepsAll, ORIGINS, STORE } from './carry-over.js';

const KEY = `${STORE}.key`;
const [first, second] = ['the first secret of the app', 'the second secret of the app'];
const guessed = (card) => redactors({ token: (make) => make('') })('default')(card);
const secretCheck = async () => (await cli('doctor', '--json')).json.checks.find(({ name }) => name === 'secret');

beforeEach(inEmptyFolder);

describe.each(Object.entries(ORIGINS))('a store %s', (_, write) => {
  beforeEach(() => write());

  it('keeps its histories and its trail as a secret is set, replaced, and the older ones are dropped', async () => {
    for (const secret of [undefined, first, [second, first]]) await app(keepsAll, { secret });
    rmSync(KEY);
    await app(keepsAll, { secret: second });
  });

  it('gives a new card a token that cannot be guessed', async () => {
    await app((hindsight) => pay(hindsight, NEW_CARD));
    const stored = JSON.stringify(await recordsIn(STORE));
    expect(stored).not.toContain(NEW_CARD);
    expect(stored).not.toContain(guessed(NEW_CARD));
  });

  it('refuses a wrong secret, or none, before the model is called or anything is written', async () => {
    await app(keepsAll, { secret: first });
    const [before, model] = [await recordsIn(STORE), vi.fn()];
    for (const secret of [second, undefined]) {
      await app(
        async (hindsight) => {
          await expect(pay(hindsight, CARD, {}, model)).rejects.toThrow('HINDSIGHT_SECRET');
          await expect(hindsight.retain({ category, text: 'A note' })).rejects.toThrow('HINDSIGHT_SECRET');
          await expect(hindsight.assess({ category, facts: { card: CARD } })).rejects.toThrow('HINDSIGHT_SECRET');
        },
        { secret },
      );
    }
    expect(model).not.toHaveBeenCalled();
    expect(await recordsIn(STORE)).toEqual(before);
  });

  it('names an unsigned record that is put in later, even if the keyring is removed too', async () => {
    await app(keepsAll, { secret: first });
    const { seal, ...old } = (await recordsIn(STORE)).find(
      ({ type, tags }) => type === 'outcome' && tags.includes(trailTag('default')),
    );
    const forged = sealed({ ...old, tags: [], key: 'f'.repeat(32) }, { trail: seal.trail, after: [] });
    const store = localStore({ path: STORE });
    for (const write of [
      { op: 'put', record: forged },
      { op: 'drop', key: KEYRING_KEY },
    ]) {
      await store.apply([write]);
      const { problems } = await app((hindsight) => hindsight.audit.verify(), { secret: first });
      expect(problems).toContainEqual(expect.objectContaining({ code: 'unsigned', key: forged.key }));
    }
    await store.close();
  });

  it('is whole after a backup, as an archive and as a file', async () => {
    await cli('export', 'backup.jsonl');
    copyFileSync(STORE, 'copy.db');
    if (existsSync(KEY)) {
      expect(readFileSync('backup.jsonl', 'utf8')).not.toContain(readFileSync(KEY, 'utf8').trim());
      for (const name of ['copy.db.key', 'restored.db.key']) copyFileSync(KEY, name);
    }
    rmSync('.hindsight', { recursive: true });
    expect(await cli('import', 'backup.jsonl', '--store', 'restored.db')).toMatchObject({ code: 0, err: '' });
    for (const store of ['copy.db', 'restored.db']) await app(keepsAll, { store });
  });

  it('can be imported into a store that is in use', async () => {
    const options = { store: 'other.db', secret: first };
    await app((hindsight) => pay(hindsight, NEW_CARD), options);
    await cli('export', 'backup.jsonl');
    vi.stubEnv('HINDSIGHT_SECRET', first);
    expect((await cli('import', 'backup.jsonl', '--store', 'other.db')).code).toBe(0);
    await app(keepsAll, options);
  });
});

it('reads, explains, exports and forgets without its key, and writes again after rekey', async () => {
  await app(threeFrauds);
  expect(await secretCheck()).toMatchObject({ status: 'ok', message: expect.stringContaining('.key') });
  renameSync(KEY, 'lost');
  expect(await secretCheck()).toMatchObject({ status: 'failed', message: expect.stringContaining('rekey --lost') });
  await app(async (hindsight) => {
    await expect(pay(hindsight)).rejects.toThrow('rekey --lost');
    expect(await hindsight.recall({ category, where: { outcome: 'fraud' } })).toHaveLength(3);
    expect(await hindsight.audit.explain({ runId: 'ann' })).toMatchObject({ decision: 'allow', verified: false });
  });
  expect((await cli('export', 'backup.jsonl')).code).toBe(0);
  const forgotten = await cli('forget', '--subject', 'bob', '--without-config', '--json');
  expect(forgotten.json).toMatchObject({ erased: 1 });
  expect(existsSync(KEY)).toBe(false);

  expect((await cli('rekey', '--lost', '--by', 'a.smith')).code).toBe(0);
  await app(async (hindsight) => {
    expect(await pay(hindsight)).toMatchObject({ stored: 'primary' });
    expect(await hindsight.audit.verify()).toMatchObject({ ok: true, vouched: { records: expect.any(Number) } });
  });
  const entry = (await recordsIn(STORE)).find(({ type }) => type === 'rekeying');
  expect(entry).toMatchObject({ body: expect.stringContaining('a.smith'), seal: { keyId: expect.any(String) } });
});

it('keeps the default folder and every key out of git, and the key from other users', async () => {
  for (const store of [undefined, 'data/my [own].db']) await app(pay, { store });
  const git = (...args) => execFileSync('git', args, { encoding: 'utf8', stdio: 'pipe' });
  git('init');
  git('add', '.');
  expect(git('ls-files')).toContain('my [own].db');
  expect(git('ls-files')).not.toMatch(/\.key|\.hindsight/);
  expect(statSync(KEY).mode & 0o777).toBe(0o600);
});

it('gives one key to processes that race to make it', async () => {
  const module = new URL('../../src/stores/local/key-file.ts', import.meta.url);
  const script = `import('${module}').then(({ keyFileOf }) => console.log(keyFileOf(() => process.argv[1]).make('key ' + process.pid)))`;
  const [cwd, store] = [fileURLToPath(new URL('../..', import.meta.url)), `${process.cwd()}/raced.db`];
  const race = () => promisify(execFile)(process.execPath, ['--import', 'tsx', '-e', script, store], { cwd });
  const keys = (await Promise.all([race(), race(), race()])).map(({ stdout }) => stdout);
  expect(new Set(keys)).toEqual(new Set([readFileSync('raced.db.key', 'utf8')]));
});

describe('a store that needs a secret', () => {
  const behindOutbox = (primary) =>
    withFallback({ ...primary, keySource: 'required' }, localStore({ path: 'outbox.db' }));

  it("takes none from its outbox's file", async () => {
    await expect(app(pay, { store: behindOutbox(memoryStore()) })).rejects.toThrow('openssl rand -hex 32');
    expect(existsSync('outbox.db.key')).toBe(false);
  });

  it('is written to by a process that starts in an outage, with the same tokens', async () => {
    const primary = memoryStore();
    await app(threeFrauds, { store: behindOutbox(primary), secret: first });
    primary.fault = () => {
      throw new HindsightError('store_unavailable', 'It is down.');
    };
    const options = () => ({ store: behindOutbox(primary), secret: first });
    expect(await app((hindsight) => pay(hindsight, CARD, { runId: 'down' }), options())).toMatchObject({
      stored: 'outbox',
    });
    primary.fault = undefined;
    await app(async (hindsight) => {
      await hindsight.flush();
      await keepsAll(hindsight);
      expect(await hindsight.recall({ category, where: { facts: { card: CARD } }, limit: 20 })).toHaveLength(5);
    }, options());
  });
});

it('reads the keyring for the first run alone', async () => {
  const store = memoryStore();
  const get = vi.fn(store.get);
  await app(
    async (hindsight) => {
      await pay(hindsight);
      get.mockClear();
      await pay(hindsight);
    },
    { store: { ...store, get }, secret: first },
  );
  expect(get.mock.calls.flatMap(([keys]) => keys)).not.toContain(KEYRING_KEY);
});
