import { describe, expect, it } from 'vitest';
import { credit, errorWith, setUp } from '../run/set-up.js';

const facts = { amount: 5000, Age: 67, 'Foreign Worker': 'xenon' };
const excluding = { categories: { credit: { excludeFacts: ['age', 'foreign_worker'] } } };
const including = { categories: { credit: { includeFacts: ['amount'] } } };

describe.each([
  ['excludeFacts', excluding],
  ['includeFacts', including],
])('%s', (_name, settings) => {
  it('keeps a protected fact, however its name is spelt, from the executor, the store and the next context', async () => {
    const { hindsight, decide, watchWrites, events } = setUp(settings);
    const written = watchWrites();
    const { result } = await hindsight.run({ ...credit, facts }, async (_context, run) => run.facts);
    await hindsight.retain({ category: 'credit', text: 'boat', facts });
    const { context } = await decide({ facts: { ...facts, amount: 6000 } });
    expect(result).toEqual({ amount: 5000 });
    expect(context).toContain('amount=5000');
    expect(context + written.join()).not.toMatch(/Age|Foreign|xenon/);
    expect(events).toEqual([]);
  });

  it('neither ranks by nor shows a protected fact that was stored before the setting', async () => {
    const earlier = setUp();
    for (const Age of [67, 20]) await earlier.decide({ facts: { ...facts, Age } });
    const { hindsight } = setUp({ ...settings, store: earlier.store });
    const recall = (Age: number) => hindsight.recall({ ...credit, facts: { ...facts, Age }, asOf: '2030-01-01' });
    expect(await recall(67)).toEqual(await recall(20));
    expect((await recall(67)).map((memory) => memory.facts)).toEqual([{ amount: 5000 }, { amount: 5000 }]);
  });

  it('refuses to filter by a protected fact', async () => {
    const recall = setUp(settings).recalledIds({ where: { facts: { Age: 67 } } });
    await expect(recall).rejects.toMatchObject(errorWith('invalid_argument'));
  });

  it('leaves other categories alone', async () => {
    const run = await setUp(settings).hindsight.run(
      { ...credit, category: 'fraud', facts },
      async (_context, run) => run.facts,
    );
    expect(run.result).toEqual(facts);
  });
});

it.each(['excludeFacts', 'includeFacts'])('a name in %s that matches nothing is reported once', async (list) => {
  const { decide, events } = setUp({ categories: { credit: { [list]: ['age', 'gender'] } } });
  await decide({ facts });
  await decide({ facts });
  expect(events).toEqual([{ type: 'unmatched_fact', category: 'credit', name: 'gender' }]);
});
