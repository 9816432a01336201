import { expect, it } from 'vitest';
import { z } from 'zod';
import { open } from '../databases/current.js';
import { instanceOn } from '../faults/instance.js';

const category = 'credit';
const on = (settings = {}) => instanceOn(open(), { categories: { credit: settings } });

it('filters by a nested fact, and by a number however either side wrote it', async () => {
  const hindsight = on();
  await hindsight.retain({ category, id: 'a', text: 'Loan', facts: { applicant: { income: '$40,000' } } });
  await hindsight.retain({ category, id: 'b', text: 'Loan', facts: { applicant: { income: 9 } } });
  for (const facts of [{ applicant: { income: 40_000 } }, { 'applicant.income': '40000' }]) {
    const found = await hindsight.recall({ category, where: { facts } });
    expect(found.map(({ id, facts }) => [id, facts])).toEqual([['a', { applicant_income: 40_000 }]]);
  }
});

it('finds digits that are stored as text, as earlier releases left them, by the text or the number', async () => {
  const hindsight = on({ facts: z.object({ zip: z.union([z.string(), z.number()]) }) });
  await hindsight.retain({ category, text: 'Loan', facts: { zip: '94107' } });
  for (const zip of ['94107', 94107])
    expect(await hindsight.recall({ category, where: { facts: { zip } } })).toMatchObject([
      { facts: { zip: '94107' } },
    ]);
});

it('makes no link of a placeholder, and no ring through one', async () => {
  const hindsight = on({ links: ['payment.card', 'device'], adverseOutcomes: ['fraud'] });
  const devices = ['unknown', 'N/A', '-', '00000000-0000-0000-0000-000000000000', '0.0.0.0', 'null', -1, null];
  const factsOf = (device) => ({ payment: { card: 'c1' }, device });
  await hindsight.retainMany(
    devices.map((device) => ({ category, text: 'Pay', facts: factsOf(device), at: '2024-01-01' })),
  );
  for (const device of devices) {
    const { links } = await hindsight.assess({ category, facts: factsOf(device) });
    expect(links).toMatchObject([{ fact: 'payment.card', value: 'c1' }]);
    expect(JSON.stringify(links)).not.toContain('device');
  }
});

it('replays a run with its facts in the shape that it had', async () => {
  const hindsight = on();
  const facts = { applicant: { annualIncome: 1 }, loans: [{ sum: 2 }], months: 3 };
  const { runId } = await hindsight.run({ category, request: 'Loan', facts }, async () => 'Yes');
  expect((await hindsight.audit.replay({ runId }, async (_, run) => run.facts)).result).toEqual(facts);
});
