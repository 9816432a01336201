import { expect, test } from 'vitest';
import { cli, decide, using, workspace } from './set-up.js';

test('lessons are added, pinned and retired, and incidents closed, under a name', async () => {
  const { store, run, config } = workspace();
  await using(store, async (hindsight) => {
    for (let user = 0; user < 5; user++)
      await hindsight.incidents.report({ category: 'credit', userId: `u${user}`, kind: 'late' });
  });
  const inCredit = (...args) => run(...args, '--category', 'credit', '--config', config());
  const { id } = (await inCredit('lessons', 'add', 'Ask for payslips', '--by', 'one')).json;
  expect((await inCredit('lessons', 'pin', id, '--by', 'two')).json).toMatchObject({ status: 'pinned', by: 'two' });
  await inCredit('lessons', 'retire', id, '--by', 'three');
  expect((await inCredit('lessons', 'list')).json.lessons).toMatchObject([{ reach: 'retired', by: 'three' }]);
  expect((await inCredit('lessons', 'pin', 'unknown')).code).toBe(2);
  expect((await inCredit('incidents', 'list')).json.incidents).toMatchObject([{ kind: 'late', users: 5 }]);
  expect([
    (await inCredit('incidents', 'close', 'late')).code,
    (await inCredit('incidents', 'close', 'late')).code,
  ]).toEqual([0, 1]);
});

test("explain takes a case's id, and names its other runs", async () => {
  const { store, run, config } = workspace();
  await using(store, async (hindsight) => {
    for (const name of ['a', 'b']) await decide(hindsight, name, { caseId: 'L-1' });
  });
  const { json, err } = await run('explain', 'L-1', '--config', config());
  expect([json.runId, err]).toEqual(['run-b', expect.stringContaining('run-a')]);
});

test('with no store, the dashboard says how to get one', async () => {
  expect((await cli('dashboard', '--store', workspace().store)).err).toMatch(/import.*--demo/);
});
