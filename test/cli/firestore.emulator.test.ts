import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { hasEmulator } from '../support/emulator.js';
import { cli, history, recordsIn, workspace } from './set-up.js';

it.skipIf(!hasEmulator)(
  'moves a store to Firestore and back, whole, and reading it makes no outbox',
  async () => {
    const { run, store, path, config, folder } = workspace();
    const cwd = process.cwd();
    process.chdir(folder);
    onTestFinished(() => process.chdir(cwd));
    const project = `firestore://demo-${randomUUID().slice(0, 18)}`;
    const remote = (...args) => cli(...args, '--store', project, '--config', config(), '--json');
    const { checks } = (await remote('doctor')).json;
    expect(checks.find(({ name }) => name === 'indexes').message).toMatch(/Every query shape runs.*Standard edition/);
    expect(existsSync('.hindsight')).toBe(false);
    expect((await remote('migrate')).json).toEqual({ migrated: 0 });

    await history(store);
    await run('verify', '--config', config(), '--save', path('checkpoint.json'));
    await run('export', path('a.jsonl'));
    expect((await remote('import', path('a.jsonl'))).code).toBe(0);
    expect((await remote('verify', '--checkpoint', path('checkpoint.json'))).json.problems).toEqual([]);
    await remote('export', path('b.jsonl'));
    await cli('import', path('b.jsonl'), '--store', path('back.db'));
    expect(await recordsIn(path('back.db'))).toEqual(await recordsIn(store));
    const back = ['--store', path('back.db'), '--config', config(), '--checkpoint', path('checkpoint.json')];
    expect((await cli('verify', ...back)).code).toBe(0);
  },
  60_000,
);
