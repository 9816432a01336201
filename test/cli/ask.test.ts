import { expect, test } from 'vitest';
import { loans } from '../evidence/book.js';
import { cli, using, workspace } from './set-up.js';

test('recall and assess give what the methods give, and name a bad flag', async () => {
  const { store, run } = workspace();
  const past = loans(150).map(({ facts }, i) => ({
    category: 'credit',
    id: `L-${i}`,
    text: `Loan ${i}`,
    facts,
    outcome: { label: i % 3 ? 'repaid' : 'defaulted' },
  }));
  const [{ facts }] = past;
  const work = async (hindsight) =>
    (await hindsight.retainMany(past)) && hindsight.assess({ category: 'credit', facts });
  const { risk } = await using(store, work, { categories: { credit: { adverseOutcomes: ['defaulted'] } } });
  const asked = ['--category', 'credit', '--facts', JSON.stringify(facts)];
  expect((await run('assess', ...asked, '--adverse', 'defaulted')).json.risk).toEqual(risk);
  expect((await cli('assess', ...asked, '--store', store)).out).toContain('--adverse');
  expect((await run('recall', ...asked, '--limit', '1')).json.memories).toMatchObject([{ id: 'L-0' }]);
  expect((await cli('recall', 'loan 77', '--category', 'credit', '--store', store)).out).toMatch(/^L-77 /);
  expect(await run('assess', '--category', 'credit', '--facts', '{income: 1}')).toMatchObject({
    code: 2,
    err: expect.stringContaining('Write JSON'),
  });
  expect((await run('assess', '--category', 'credit')).err).toMatch(/facts: Required/);
});
