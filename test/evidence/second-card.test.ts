import { expect, test } from 'vitest';
import { createHindsight } from '../../src/index.js';
import { memoryStore } from '../../src/testing/index.js';

const DAY = 86_400_000;

test('where new devices are risky, another card on one does not lower the risk', async () => {
  const fraud = { adverseOutcomes: ['fraud'], links: ['card', 'device'], amountFact: 'amount' };
  const hindsight = createHindsight({ store: memoryStore(), categories: { fraud } });
  const start = Date.now() - 400 * DAY;
  await hindsight.retainMany(
    Array.from({ length: 600 }, (_, i) => {
      const [bad, at] = [i % 13 === 0, start + (i * DAY) / 2];
      const facts = { card: `c${i % 20}`, device: bad ? `thief${i}` : `d${i % 20}`, amount: 20 + ((i * 7) % 31) };
      const outcome = { label: bad ? 'fraud' : 'genuine', at: new Date(at + DAY) };
      return { category: 'fraud', text: 'A payment', at: new Date(at), facts, outcome };
    }),
  );
  const risks = [];
  for (const card of ['c1', 'c2', 'c3']) {
    const facts = { card, device: 'fresh', amount: 30 };
    risks.push((await hindsight.assess({ category: 'fraud', facts })).risk?.probability ?? 0);
    await hindsight.retain({ category: 'fraud', text: 'A payment', facts });
  }
  expect(risks[0]).toBeGreaterThan(0.2);
  expect(risks).toEqual(risks.toSorted((a, b) => a - b));
  await hindsight.close();
}, 60_000);
