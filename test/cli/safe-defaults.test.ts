import { mkdirSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { decide, using, workspace } from './set-up.js';

it.each(['.', 'data'])("finds the project's config from %s, and names it beside the JSON", async (from) => {
  const { path, file, config, run, store } = workspace();
  config({ categories: { credit: { excludeFacts: ['postcode'] } } }, 'hindsight.config.mjs');
  file('package.json', '{}');
  mkdirSync(path('data'));
  const cwd = process.cwd();
  process.chdir(path(from));
  onTestFinished(() => process.chdir(cwd));
  const { err, json } = await run(
    'import',
    file('loans.csv', 'id,income,postcode\nA,100,N1\n'),
    '--category',
    'credit',
  );
  expect(err).toMatch(/Using the settings in (\.\.\/)?hindsight.config.mjs/);
  expect(json.facts).toEqual(['income']);
  await using(store, (hindsight) => decide(hindsight, 'ann'));
  expect((await run('forget', '--case', 'run-ann')).json).toMatchObject({ erased: 1 });
});

it('stops an import with a card number as an id before it writes', async () => {
  const { file, run } = workspace();
  const loans = file('loans.csv', 'id,customer_id,income\nA,c1,100\nB,4111111111111111,200\n');
  const { code, json } = await run('import', loans, '--category', 'credit');
  expect([code, json.error.message]).toEqual([2, expect.stringContaining('Line 3: the subject looks like a card')]);
  expect((await run('recall', 'Case', '--category', 'credit')).out).not.toContain('income');
});
