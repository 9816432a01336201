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
