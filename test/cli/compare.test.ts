import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { bundled } from '../support/bundled.js';
import { cli, recordsIn, textOf, using, workspace } from './set-up.js';

const BIN = await bundled(new URL('../../src/interfaces/cli/bin.ts', import.meta.url));
const categories = {
  credit: { adverseOutcomes: ['defaulted'], excludeFacts: ['age'], costs: { acceptedBad: 3, declinedGood: 1 } },
};
const PRICE = ['--price', 'scripted=1,2'];
const HOSTILE = '<script>alert(1)</script>';

/** Twelve loans, whose debt is their number. Those up to 9 were approved, and 8 and 9 defaulted. */
async function lender() {
  const space = workspace();
  await using(
    space.store,
    async (hindsight) => {
      for (let debt = 0; debt < 12; debt++) {
        const loan = { category: 'credit', caseId: debt === 9 ? HOSTILE : `L-${debt}` };
        const decision = debt < 10 ? 'approve' : 'decline';
        await hindsight.run(
          { ...loan, request: 'Car loan', facts: { debt, age: 30 } },
          async () => decision,
          () => ({ decision, response: decision }),
        );
        if (debt < 10) await hindsight.recordOutcome({ ...loan, label: debt < 8 ? 'repaid' : 'defaulted' });
      }
    },
    { categories },
  );
  const flags = ['compare', '--category', 'credit', '--store', space.store, '--config', space.config({ categories })];
  let made = 0;
  const withBody = (body, ...more) =>
    cli(
      ...flags,
      '--candidate',
      space.file(`c${made++}.mjs`, `export default async (_, { facts }) => ${body}`),
      ...more,
    );
  const below = (limit, ...more) => withBody(`({ decision: facts.debt < ${limit} ? 'approve' : 'decline' })`, ...more);
  return { ...space, flags, withBody, below };
}

it('says what changes, writes an escaped page, and stores nothing', async () => {
  const { below, path, store } = await lender();
  const before = await recordsIn(store);
  const { code, out, err } = await below(7, '--html', path('changes.html'), '--resume', path('done.jsonl'));

  expect(code).toBe(0);
  expect(err).not.toContain('warning');
  expect(out).toContain('Compared 12 cases: 10 with an outcome, of which 2 ended badly.');
  expect(out).toContain('changes 3 decisions: 2 to right, 1 to wrong.\n  accept to decline: 3');
  expect(out).toMatch(/cost per case +0.600 +0.100 +-0.500/);
  const page = textOf(path('changes.html'));
  expect(page).toMatch(/Changed to wrong \(1\).*L-7.*Changed to right \(2\).*L-8.*&#60;script&#62;/s);
  expect(page).not.toContain('<script');
  expect(await recordsIn(store)).toEqual(before);
  expect(existsSync(path('done.jsonl'))).toBe(false);
});

it('exits with 1 past a threshold, and with 0 within it', async () => {
  const { below } = await lender();
  expect(await below(8, '--max-cost-increase', '0', '--max-changed', '0.2')).toMatchObject({ code: 0 });
  expect(await below(0, '--max-cost-increase', '0.1', '--max-changed', '0.2', '--json')).toMatchObject({
    code: 1,
    json: { breaches: [expect.stringMatching(/cost per case is 0.200/), expect.stringMatching(/changed.* 0.833/)] },
  });
});

it('never passes what it could not check', async () => {
  const { below, withBody, path } = await lender();
  const failing = (text) => ({ code: 1, err: expect.stringContaining(text) });
  const lenient = await below(99, '--max-cost-increase', '1');
  expect(lenient).toMatchObject(failing('nothing to check'));
  expect(lenient.out).toContain('Unknown: it accepts 2 cases');
  expect(await below(8, '--limit', '2', '--max-cost-increase', '1')).toMatchObject(failing('nothing to check'));
  expect(await below(8, '--until', '2001-01-01')).toMatchObject(failing('No case matched'));
  expect(await withBody("facts.debt === 3 ? {} : { decision: 'approve' }", '--resume', path('done'))).toMatchObject(
    failing('Case L-3: The answer names no decision'),
  );
});

it('refuses bad flags, and leaves a file that is not its own', async () => {
  const { below, file } = await lender();
  const notes = file('notes.txt', 'Mine');
  for (const flags of [
    ['--max-changed', '10'],
    ['--price', 'scripted=1'],
    ['--html', notes],
    ['--resume', notes],
    ['--sample', '0.5'],
  ]) {
    expect(await below(8, ...flags), flags[0]).toMatchObject({ code: 2 });
  }
  expect(textOf(notes)).toBe('Mine');
});

/** The command as a process, with a candidate that logs, costs a dollar a case, and can signal its own process. */
async function paying() {
  const space = await lender();
  space.file('flow.mjs', 'export const limit = 8;');
  space.file(
    'candidate.mjs',
    `import { appendFileSync } from 'node:fs';
    import { setTimeout } from 'node:timers/promises';
    import { once } from 'node:events';
    import { limit } from './flow.mjs';
    let calls = 0;
    export default async (_, { facts, recordCall }) => {
      if (++calls === 4 && process.env.SIGNAL) {
        const heard = once(process, 'SIGINT');
        process.kill(process.pid, process.env.SIGNAL);
        await Promise.race([heard, setTimeout(60_000)]);
      }
      console.log('Deciding');
      appendFileSync('paid', '$');
      recordCall({ model: 'scripted', success: true, tokens: { input: 500_000, output: 250_000 } });
      return { decision: facts.debt < limit ? 'approve' : 'decline' };
    };`,
  );
  const start = async (more, env) => {
    const args = [BIN, ...space.flags, '--candidate', 'candidate.mjs', '--concurrency', '1', '--json', ...more];
    const child = spawn(process.execPath, args, {
      cwd: space.folder,
      env: { ...process.env, TMPDIR: space.folder, ...env },
    });
    const [out, err, [code]] = await Promise.all([
      child.stdout.toArray(),
      child.stderr.toArray(),
      once(child, 'close'),
    ]);
    return { code, err: err.join(''), json: out.length > 0 ? JSON.parse(out.join('')) : undefined };
  };
  return { ...space, start };
}

it.each([
  ['Ctrl-C', [], { SIGNAL: 'SIGINT' }, 1],
  ['a kill', [], { SIGNAL: 'SIGKILL' }, null],
  ['a spent budget', ['--max-spend', '3'], {}, 1],
])('resumes after %s, and pays for each case once', async (_, flags, env, code) => {
  const { start, path, folder } = await paying();
  const first = await start([...PRICE, ...flags], env);
  expect(first.code).toBe(code);
  const [, file] = /--resume (.+)/.exec(first.err);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  appendFileSync(file, '\n{"id":"cut sh');

  expect(await start([...PRICE, '--resume', file])).toMatchObject({ code: 0, json: { cases: 12, changed: 2 } });
  expect(textOf(path('paid'))).toHaveLength(12);
  expect(readdirSync(folder).filter((name) => name.endsWith('.jsonl'))).toEqual([]);
});

it('refuses to resume with another query, prompt file or imported flow', async () => {
  const { start, file, path } = await paying();
  const resume = [...PRICE, '--resume', 'done.jsonl'];
  const refused = (text) => ({ code: 2, err: expect.stringContaining(text) });
  await start([...resume, '--max-spend', '2']);

  expect(await start([...resume, '--sample', '5'])).toMatchObject(refused('another store, scope'));
  mkdirSync(path('prompts'));
  file('prompts/credit.prompt', 'Be strict.');
  expect(await start(resume)).toMatchObject(refused('other code'));
  rmSync(path('prompts'), { recursive: true });
  file('flow.mjs', 'export const limit = 9;');
  expect(await start(resume)).toMatchObject(refused('other code'));
  expect(textOf(path('paid'))).toHaveLength(2);
});

it('stops at the first call that it cannot price', async () => {
  const { start, path } = await paying();
  expect(await start(['--max-spend', '5'])).toMatchObject({ code: 1, err: expect.stringContaining('--price') });
  expect(textOf(path('paid'))).toHaveLength(1);
});
