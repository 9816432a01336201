import { createHindsight } from 'genkitx-hindsight';
import { defineHindsightFlow, hindsightOf, hindsightRetriever, memory } from 'genkitx-hindsight/genkit';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it } from 'vitest';
import { CREDIT, LOAN, setUp, textOf } from './set-up.js';

const retrieved = async (ai) =>
  (await ai.retrieve({ retriever: hindsightRetriever, query: LOAN, options: CREDIT })).map(({ text }) => text).join();

describe.each([
  ['nothing', {}, true],
  ['asOf', { asOf: '2001-01-01' }, false],
  ['blind', { caseId: 'c', blind: true }, false],
])('inside a run that sets %s', (_, horizon, sees) => {
  const ways = {
    'a flow': async ({ ai }) =>
      (await defineHindsightFlow(ai, { name: 'inner', ...CREDIT }, (_, { context }) => context)(LOAN)).result,
    memory: async ({ ai, model }) => {
      await ai.generate({ prompt: LOAN, use: [memory(CREDIT)] });
      return textOf(model.requests[0].messages);
    },
    'the retriever': ({ ai }) => retrieved(ai),
  };
  it.each(Object.keys(ways))('%s sees an outcome only if that run may', async (way) => {
    const all = setUp();
    await all.precedent({ caseId: 'c', outcome: { label: 'defaulted' } });
    const { result } = await all.hindsight.run({ category: 'credit', request: LOAN, ...horizon }, () => ways[way](all));
    expect(result.includes('defaulted')).toBe(sees);
  });
});

it("keeps the retriever to a category's freeText and shadow", async () => {
  const under = async (credit) => {
    const { ai, precedent } = setUp(undefined, { settings: { categories: { credit } } });
    await precedent({ decision: 'approve' });
    return retrieved(ai);
  };
  expect(await under({})).toContain('nurse');
  expect(await under({ freeText: false })).toMatch(/^(?!.*nurse).*approve/);
  expect(await under({ shadow: true })).toBe('');
});

it("remembers in the instance of the flow, where that is not the plugin's", async () => {
  const { ai, remembered } = setUp();
  const hindsight = createHindsight({ store: memoryStore() });
  const remember = await ai.registry.lookupAction('/tool/hindsight/remember');
  await defineHindsightFlow(ai, { name: 'own', ...CREDIT, hindsight }, () => remember({ text: 'Boats sink' }))(LOAN);
  expect(await hindsight.recall({ category: 'credit', request: 'boats' })).toMatchObject([{ text: 'Boats sink' }]);
  expect(await remembered({ request: 'boats' })).toEqual([]);
});

it('refuses a misspelt field from identify, which would merge tenants', async () => {
  const { ai } = setUp(undefined, { plugin: { identify: () => ({ tenantID: 'acme' }) } });
  await expect(ai.generate({ prompt: LOAN, use: [memory(CREDIT)] })).rejects.toThrow('"tenantID"');
});

describe('memory inside defineHindsightFlow', () => {
  it.each([true, false])("joins the flow's run, and briefs once (the handler passes context: %s)", async (passes) => {
    const { ai, model, precedent, records } = setUp();
    await precedent();
    const flow = defineHindsightFlow(ai, { name: 'credit', shared: true }, async (request, { context }) => {
      const system = passes ? context : undefined;
      return hindsightOf(await ai.generate({ system, prompt: `Decide: ${request}`, use: [memory(CREDIT)] })).runId;
    });
    const { runId, result } = await flow(LOAN);
    expect(result).toBe(runId);
    expect(await records()).toMatchObject([{ runId }]);
    expect(textOf(model.requests[0].messages).match(/repaid early/g)).toHaveLength(1);
  });

  it.each([
    ['request', 'Boat loan', {}],
    ['caseId', LOAN, { caseId: 'other' }],
    ['category', LOAN, { category: 'fraud' }],
  ])('is a run of its own with another %s', async (_, prompt, options) => {
    const { ai, records } = setUp();
    const handler = async () => (await ai.generate({ prompt, use: [memory({ ...CREDIT, ...options })] })).text;
    await defineHindsightFlow(ai, { name: 'credit', shared: true }, handler)(LOAN);
    expect(await records()).toHaveLength(2);
  });
});
