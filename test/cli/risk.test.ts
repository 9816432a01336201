import { expect, it } from 'vitest';
import { loans } from '../evidence/book.js';
import { cli, using, workspace } from './set-up.js';

const csv = (rows) => [Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => row.join(',')).join('\n');
const book = loans(400).map(({ facts, outcome }, i) => ({
  id: `L${i}`,
  ref: `R${i}`,
  ...facts,
  outcome: outcome.label,
}));

it('prints a model card, and says what is missing where it cannot', async () => {
  const { run, file, store } = workspace();
  await run('import', file('loans.csv', csv(book)), '--category', 'credit');
  const { json } = await run('model-card', '--category', 'credit', '--adverse', 'defaulted');
  expect(json).toMatchObject({ cases: 400, identifiers: ['ref'], shapes: { 0: { fact: 'debt' } } });
  expect(json.auc).toBeGreaterThan(0.7);
  expect(json.shapes[0].bins.reduce((sum, { cases }) => sum + cases, 0)).toBe(400);
  const { out } = await cli('model-card', '--store', store, '--category', 'credit', '--adverse', 'defaulted');
  expect(out).toMatch(/Only accepted cases have outcomes.*AUC 0\.\d{3}, calibration error.*overdrawn/s);
  expect((await run('model-card', '--category', 'credit')).err).toContain('--adverse');
  expect(await run('model-card', '--category', 'credit', '--adverse', 'late')).toMatchObject({
    code: 2,
    err: expect.stringContaining('adverse labels'),
  });
});

it('lists, pins and prints the versions of an estimate, which an archive keeps', async () => {
  const { run, file, path, store, config } = workspace();
  const credit = ['--category', 'credit', '--config', config()];
  await run('import', file('loans.csv', csv(book.slice(0, 100))), ...credit);
  await run('assess', ...credit, '--adverse', 'defaulted', '--facts', '{"debt": 50}');
  expect((await run('estimates', 'list', ...credit)).json.versions).toEqual([]);
  const categories = { credit: { adverseOutcomes: ['defaulted'] } };
  await using(store, (it) => it.assess({ category: 'credit', facts: { debt: 50 } }), { categories });
  const [{ version }] = (await run('estimates', 'list', ...credit)).json.versions;
  const { json } = await run('estimates', 'pin', version, ...credit, '--by', 'a.smith');
  expect(json.versions).toMatchObject([{ version, cases: 100, active: true, pinned: true }]);

  const [archive, copy] = [path('all.jsonl'), workspace()];
  await run('export', archive);
  await copy.run('import', archive, '--config', config());
  expect((await copy.run('estimates', 'list', ...credit)).json).toEqual(json);
  expect((await copy.run('model-card', ...credit, '--version', version)).json).toMatchObject({ version, cases: 100 });
  expect((await copy.run('verify', '--config', config())).json).toMatchObject({ ok: true, checked: 2 });
  expect((await run('estimates', 'unpin', ...credit)).json.versions).toMatchObject([{ active: true, pinned: false }]);
});

it('backtests with the estimate where no decider is given', async () => {
  const { run, file } = workspace();
  const { json } = await run(
    'backtest',
    file('loans.csv', csv(book)),
    '--adverse',
    'defaulted',
    '--lag',
    '10',
    '--cost-bad',
    '2',
  );
  expect(json.decider).toBe('risk estimate');
  expect(json.withMemory.cost).toBeLessThan(Math.min(...Object.values(json.costOfAlways)));
  expect(json.withMemory.averagePrecision).toBeGreaterThan(json.withoutMemory.averagePrecision);
});

it("imports a subject's column as a link too, and counts undated cases in no window", async () => {
  const { run, file, store } = workspace();
  const rows = ['fraud', 'genuine'].map((outcome, id) => ({ id, customer_id: 'C1', amount: 5, outcome }));
  await run('import', file('payments.csv', csv(rows)), '--category', 'fraud', '--links', 'customer_id');
  const categories = { fraud: { adverseOutcomes: ['fraud'], links: ['customer_id'] } };
  const { links } = await using(store, (it) => it.assess({ category: 'fraud', facts: { customer_id: 'C1' } }), {
    categories,
  });
  expect(links).toMatchObject([{ total: 2, known: 2, adverse: 1, cases: { month: 0 } }]);
});

it('says only why a case has no estimate, and does not miss its excluded facts', async () => {
  const { run, file, store, config } = workspace();
  const settings = config({ categories: { credit: { adverseOutcomes: ['defaulted'], excludeFacts: ['ref'] } } });
  const credit = ['--category', 'credit', '--config', settings];
  await run('import', file('loans.csv', csv(book.slice(0, 150))), ...credit);
  const { out, err } = await cli('assess', '--store', store, ...credit, '--facts', '{"dept": 50}');
  expect(out).toBe('There is no risk estimate.\n');
  expect(err).toContain('"debt" is missing');
  expect(err).not.toContain('"ref"');
});
