import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { ExampleReader } from '../../src/evidence/risk/examples.js';
import { runtimeBehind } from '../../src/instance/instance.js';
import { DAY, seeded } from './book.js';

const category = 'fraud';
const fraud = { adverseOutcomes: ['fraud'], links: ['card', 'terminal'], amountFact: 'amount', risk: false };

it('works out in its scan the very figures that runs stored', async () => {
  const [store, random] = [memoryStore(), seeded(7)];
  let now = Date.UTC(2025, 0, 1);
  const start = (settings) => createHindsight({ store, now: () => new Date(now), categories: { fraud: settings } });
  const hindsight = start(fraud);
  const waiting = [];
  for (let i = 0; i < 260; i++) {
    now += DAY * random();
    if (waiting.length > 9) await hindsight.recordOutcome({ category, ...waiting.shift() });
    const terminal = random() < 0.7 ? 'busy' : `T${i % 5}`;
    const payment = { category, request: 'Payment', caseId: `p${i}`, limit: 0 };
    const facts = { card: `C${Math.floor(random() * 30)}`, terminal, amount: Math.floor(random() * 9000) / 100 };
    if (i % 7 === 0) await hindsight.run({ ...payment, facts }, async () => 'allow');
    const { runId } = await hindsight.run({ ...payment, facts }, async () => 'allow');
    waiting.push({ id: runId, label: random() < (i % 100 > 80 ? 0.9 : 0.03) ? 'fraud' : 'genuine' });
  }
  const inputs = async (instance) => {
    const { examples } = await new ExampleReader(runtimeBehind(instance), { tenantId: 'default', category }).read();
    return examples.map(({ inputs }) => new Map(inputs));
  };
  const stored = await inputs(hindsight);
  expect(stored).toHaveLength(250);
  // Stored figures serve only the settings that they were made under.
  expect(await inputs(start({ ...fraud, openOutcomes: ['disputed'] }))).toEqual(stored);
});
