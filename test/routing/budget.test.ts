import { fork } from 'node:child_process';
import { once } from 'node:events';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it, onTestFinished } from 'vitest';
import { FAST, HARD, routedSetUp, TOP } from '../genkit/routed-set-up.js';
import { bundled } from '../support/bundled.js';
import { scratchFile } from '../support/scratch.js';
import { answered, CENT, spender } from './spending.js';

const spendingProcess = await bundled(new URL('spending-process.ts', import.meta.url));

it('holds for calls side by side, for each tenant and period', async () => {
  const made = spender(0.07);
  const other = { context: { auth: { tenantId: 'b' } } };
  expect(await Promise.all([answered(made, 30), answered(made, 30, other)])).toEqual([7, 7]);
  expect(made.fast.requests).toHaveLength(14);
  made.clock.ms += 86_400_000;
  expect(await answered(made, 10)).toBe(7);
});

it('holds across processes on one file', async () => {
  const path = scratchFile();
  const children = [0, 1].map(() => fork(spendingProcess, [path], { execArgv: [] }));
  for (const child of children) onTestFinished(() => void child.kill());
  const messages = () => Promise.all(children.map(async (child) => (await once(child, 'message'))[0]));
  await messages();
  for (const child of children) child.send('go');
  const [a, b] = await messages();
  expect(a + b).toBe(25);
});

it('gives back what a failed call had reserved', async () => {
  const made = spender(0.01, { fast: [new Error('down'), CENT] });
  await expect(made.ask()).rejects.toThrow('down');
  expect(await answered(made, 3)).toBe(1);
});

it('counts in full an answer that cost more than was reserved', async () => {
  const made = spender(0.03, { fast: [{ ...CENT, usage: { inputTokens: 1, outputTokens: 30 } }] });
  expect([await answered(made, 1), await answered(made, 1)]).toEqual([1, 0]);
});

it('counts sensitive calls, and never refuses or downgrades them', async () => {
  const made = routedSetUp({
    top: [{ text: 'strong', usage: { outputTokens: 1e6 } }],
    budget: { usd: 1, period: 'day' },
  });
  for (let i = 0; i < 2; i++) expect((await made.ask({ category: 'credit' })).text).toBe('strong');
  expect(await answered(made, 1)).toBe(0);
});

it.each([[{ usd: 0.01 }], [{ usd: 0, whenSpent: 'cheapest' }]])(
  'takes the cheap tier where the top one does not fit %o',
  async (budget) => {
    const { ask } = routedSetUp({ tiers: [FAST, TOP], budget: { ...budget, period: 'day' } });
    expect((await ask({ prompt: HARD })).custom.routing).toMatchObject({ tier: 'fast', reason: 'budget' });
  },
);

it('does not count a call twice when its reservation lands late', async () => {
  const store = memoryStore();
  let land;
  const answering = new Promise((resolve) => {
    land = resolve;
  });
  const slow = { ...store, apply: (...given) => answering.then(() => store.apply(...given)) };
  const fast = () => {
    land();
    return CENT;
  };
  await spender(0.02, { store: slow, deadlineMs: 200, fast: [fast] }).ask();
  expect(await answered(spender(0.02, { store }), 3)).toBe(1);
});
