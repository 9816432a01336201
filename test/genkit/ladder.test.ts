import { genkit, z } from 'genkit';
import { toJsonSchema } from 'genkit/schema';
import { configureHindsight } from 'genkitx-hindsight';
import { defineHindsightFlow, memory } from 'genkitx-hindsight/genkit';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { APPROVE, CREDIT, LOAN, setUp, Verdict } from './set-up.js';

const rules = [
  { id: 'bankrupt', when: ({ facts }) => facts.bankrupt, decision: 'decline', reason: 'A recent bankruptcy' },
  { id: 'large', after: true, when: ({ facts }) => facts.amount > 50, decision: 'refer', reason: 'Over the limit' },
];
const settings = { categories: { credit: { rules } } };
const credit = {
  name: 'credit',
  shared: true,
  inputSchema: z.record(z.unknown()),
  outputSchema: Verdict,
  request: LOAN,
  facts: (input) => input,
};
const requiredIn = (flow) => toJsonSchema({ schema: flow.__action.outputSchema }).required;

it('a flow says who decided, and has a result only where the model was called', async () => {
  const { ai, model, records } = setUp([JSON.stringify(APPROVE)], { settings });
  const flow = defineHindsightFlow(ai, credit, async () => {
    return (await ai.generate({ prompt: LOAN, output: { schema: Verdict }, use: [memory(CREDIT)] })).output;
  });
  const declined = await flow({ bankrupt: true });
  expect(declined).toMatchObject({ decision: 'decline', reasons: ['A recent bankruptcy'], decidedBy: 'rule' });
  expect([declined.result, model.requests]).toEqual([undefined, []]);
  expect(await flow({ amount: 9 })).toMatchObject({ decision: 'approve', decidedBy: 'model', result: APPROVE });
  expect(await flow({ amount: 99 })).toMatchObject({ decision: 'refer', decidedBy: 'rule', result: APPROVE });
  expect(await records()).toHaveLength(3);
});

it("a flow's schema requires a result unless its category has rules, which may be configured later", async () => {
  const ai = genkit({});
  const [ruled, plain] = ['credit', 'plain'].map((name) => defineHindsightFlow(ai, { ...credit, name }, () => APPROVE));
  configureHindsight({ store: memoryStore(), ...settings });
  expect(await ruled({ bankrupt: true })).toMatchObject({ decision: 'decline' });
  expect(await plain({ bankrupt: true })).toMatchObject({ decision: 'approve', decidedBy: 'model', result: APPROVE });
  expect(requiredIn(ruled)).not.toContain('result');
  expect(requiredIn(plain)).toEqual(expect.arrayContaining(['result', 'reasons', 'decidedBy']));
});

it('the memory middleware refuses a category with rules or triage, before any model call', async () => {
  const triaged = { adverseOutcomes: ['defaulted'], triage: { acceptBelow: 0.1, declineAbove: 0.6 } };
  for (const category of [{ rules }, triaged]) {
    const { ai, model } = setUp(undefined, { settings: { categories: { credit: category } } });
    await expect(ai.generate({ prompt: LOAN, use: [memory(CREDIT)] })).rejects.toMatchObject({
      code: 'invalid_argument',
      message: expect.stringContaining('defineHindsightFlow'),
    });
    expect(model.requests).toEqual([]);
  }
});
