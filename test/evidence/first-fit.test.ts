import { expect, test, vi } from 'vitest';
import { createHindsight } from '../../src/index.js';
import { memoryStore } from '../../src/testing/index.js';

// The fit never ends, so that every run has to give up on it.
vi.mock('../../src/evidence/risk/model/fit.js', async (original) => ({
  ...(await original<object>()),
  *fitModel() {
    for (;;) yield;
  },
}));

test('a run that cannot wait for the first fit gets precedents without the leaked fact', async () => {
  const categories = { credit: { adverseOutcomes: ['defaulted'] } };
  const hindsight = createHindsight({ store: memoryStore(), categories, onEvent() {} });
  await hindsight.retainMany(
    Array.from({ length: 900 }, (_, i) => {
      const bad = i < 300 ? i % 5 < 3 : i % 10 === 0;
      const facts = { income: 20_000 + 70 * i + (i % 7), written_off: bad ? 500 + i : 0 };
      return { category: 'credit', text: 'A loan', facts, outcome: { label: bad ? 'defaulted' : 'repaid' } };
    }),
  );
  const options = { category: 'credit', request: 'A loan', facts: { income: 30_000, written_off: 0 }, readOnly: true };
  await vi.waitFor(
    async () => {
      const { risk, context } = await hindsight.run(options, async () => 'ok');
      expect(risk).toBeUndefined();
      expect(context).toContain('outcome: "defaulted"');
      expect(context).not.toContain('written_off');
      expect(context).not.toContain('Base rate: 0 of');
    },
    { timeout: 20_000 },
  );
  await hindsight.close();
}, 60_000);
