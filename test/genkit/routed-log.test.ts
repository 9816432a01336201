import { genkit, z } from 'genkit';
import { createRouter } from 'genkitx-hindsight';
import { hindsightOf, hindsightPlugin, memory, routed } from 'genkitx-hindsight/genkit';
import { memoryStore, scriptedModel } from 'genkitx-hindsight/testing';
import { describe, expect, it } from 'vitest';
import { errorWith, failing } from '../run/set-up.js';
import { FAST, HARD, never, pathOf, routedSetUp, TOP, usage, Verdict } from './routed-set-up.js';

const micro = (millionths) => expect.closeTo(millionths / 1e6, 12);
const as = (uid, tenantId) => ({ context: { auth: { uid, tenantId } } });

describe('the log', () => {
  it('sums three turns, each kind of token at its own price', async () => {
    const turn = { usage: { ...usage, cachedContentTokens: 40, thoughtsTokens: 7 } };
    const looks = { ...turn, tools: [{ name: 'look', input: {} }] };
    const { ai, ask, lastCall } = routedSetUp({ fast: [looks, looks, { ...turn, text: 'done' }] });
    const look = ai.defineTool({ name: 'look', description: 'Looks', inputSchema: z.object({}) }, async () => 1);
    await ask({ tools: [look], runId: 'r1' });
    await ask({ runId: 'r2' });
    expect((await lastCall({ runId: 'r1' })).attempts).toEqual([
      {
        model: 'a/fast',
        tier: 'fast',
        complexity: 'SIMPLE',
        success: true,
        latencyMs: expect.any(Number),
        tokens: { input: 180, cached: 120, output: 30, reasoning: 21 },
        cost: micro(180 + 60 + 60 + 63),
      },
    ]);
  });

  it('gives tokens and no cost where the tiers have no price', async () => {
    const tiers = [FAST, TOP].map(({ name, model }) => ({ name, model }));
    const { ask, lastCall, router } = routedSetUp({ tiers, fast: [{ text: 'Hi', usage }] });
    await ask();
    const [attempt] = (await lastCall()).attempts;
    expect(attempt.tokens).toMatchObject({ input: 100, output: 10 });
    expect(attempt).not.toHaveProperty('cost');
    const unknown = { cost: Number.NaN, topTierCost: Number.NaN };
    expect(await lastCall()).toMatchObject(unknown);
    expect(await router.report()).toMatchObject({ ...unknown, calls: 1, saving: Number.NaN });
  });

  it('takes wasted drafts off the saving', async () => {
    const good = { output: { decision: 'approve', confidence: 1 }, usage };
    const { ask, router } = routedSetUp({ fast: [good, { text: 'no', usage }], top: [good] });
    for (let i = 0; i < 2; i++) await ask({ output: { schema: Verdict } });
    expect(await router.report()).toMatchObject({
      calls: 2,
      cost: micro(120 + 120 + 1200),
      topTierCost: micro(2400),
      saving: micro(960),
      tiers: { fast: { attempts: 2 }, top: { attempts: 1 } },
      escalations: { schema: { attempts: 1, cost: micro(120) } },
    });
  });

  it('counts the prompt of a draft that timed out', async () => {
    const [draft] = (await routedSetUp({ fast: never, timeoutMs: 10 }).ask()).custom.routing.attempts;
    expect(draft.estimated).toBe(true);
    expect(draft.cost).toBeGreaterThan(0);
  });

  it('learns from a runId alone', async () => {
    const { ask, router } = routedSetUp();
    for (let i = 0; i < 30; i++) {
      const { runId, tier } = (await ask({ prompt: `Hello ${i}` })).custom.routing;
      await router.learn({ runId, correct: tier === 'top' });
    }
    expect((await ask()).custom.routing).toMatchObject({ tier: 'top', reason: 'learned' });
  });

  it("is the signed-in tenant's alone, and forget reaches it", async () => {
    const { ask, router, hindsight } = routedSetUp();
    const [, kept] = await Promise.all([ask(as('ann', 'a')), ask(as('bob', 'a')), ask(as('ann', 'b'))]);
    await hindsight.forget({ tenantId: 'a', userId: 'ann' });
    expect((await router.log({ tenantId: 'a' })).calls).toMatchObject([{ runId: kept.custom.routing.runId }]);
    expect((await router.report({ tenantId: 'a' })).tiers.fast.attempts).toBe(1);
    expect((await router.report({ tenantId: 'b' })).calls).toBe(1);
    const claiming = ask({ ...as('ann', 'a'), use: [routed({ tenantId: 'b' })] });
    await expect(claiming).rejects.toMatchObject(errorWith('identity_mismatch'));
  });

  it('takes the tenant from the context given to genkit(), with no memory at all', async () => {
    const router = createRouter({ tiers: [FAST, TOP] });
    const ai = genkit({ ...as('ann', 'a'), plugins: [routed.plugin({ router })] });
    ai.defineModel({ apiVersion: 'v2', name: FAST.model }, scriptedModel('cheap'));
    await ai.generate({ prompt: 'Hello', use: [routed()] });
    expect((await router.report({ tenantId: 'a' })).calls).toBe(1);
  });

  it('refuses a readOnly that is no boolean, which would leave writes on', async () => {
    const router = createRouter({ tiers: [FAST, TOP] });
    const ai = genkit({ plugins: [routed.plugin({ router, readOnly: 'true' as never })] });
    ai.defineModel({ apiVersion: 'v2', name: FAST.model }, scriptedModel('cheap'));
    await expect(ai.generate({ prompt: 'Hello', use: [routed()] })).rejects.toThrow('readOnly must be true or false');
  });

  it('is not written by a read-only call', async () => {
    const { ask, lastCall } = routedSetUp();
    await ask({ context: { hindsight: { readOnly: true } } });
    expect(await lastCall()).toBeUndefined();
  });

  it.each([
    ['fails', failing],
    ['hangs', never],
  ])('lets the call through on the rules when the store %s', async (_how, broken) => {
    const store = { ...memoryStore(), get: broken, list: broken, count: broken, apply: broken };
    const { ask, events } = routedSetUp({ store, deadlineMs: 20, budget: { usd: 1, period: 'day' } });
    expect([(await ask()).text, (await ask({ prompt: HARD })).text]).toEqual(['cheap', 'strong']);
    expect(events.map(({ part }) => part)).toEqual(expect.arrayContaining(['routing', 'budget', 'routing_log']));
  });
});

describe('with memory', () => {
  const remembering = () => memory({ category: 'chat', shared: true });
  const ways = {
    'memory first': async ({ ask }, more) => hindsightOf(await ask({ use: [remembering(), routed()], ...more })),
    'routed first': async ({ ask }, more) => hindsightOf(await ask({ use: [routed(), remembering()], ...more })),
    'inside a run': ({ ask, hindsight }, { system = '', ...more }) =>
      hindsight.run(
        { category: 'chat', request: more.prompt },
        (context) => ask({ system: `${system}\n${context}`, use: [routed()], ...more }),
        ({ text }) => ({ response: text }),
      ),
  };

  describe.each(Object.entries(ways))('%s', (_way, call) => {
    it("records each attempt once, under the run's id", async () => {
      const made = routedSetUp({ fast: [new Error('down')] });
      const { runId } = await call(made, { prompt: 'Hello' });
      const { calls } = await made.hindsight.audit.explain({ runId });
      expect(pathOf({ attempts: calls })).toEqual(['fast error', 'top']);
      expect((await made.router.log({ runId })).calls).toMatchObject([{ category: 'chat', success: true }]);
    });

    it('counts injected memory toward complexity, and not a fixed system prompt', async () => {
      const made = routedSetUp();
      const complexityOf = async (more) => (await made.lastCall({ runId: (await call(made, more)).runId })).complexity;
      expect(await complexityOf({ prompt: 'Hello', system: 'Be kind. '.repeat(500) })).toBe('SIMPLE');
      for (const topic of ['garage', 'office', 'flat', 'shop']) {
        const text = Array.from({ length: 12 }, (_, i) => `The rent of ${topic} ${topic}${i} rose.`).join(' ');
        await made.hindsight.retain({ category: 'chat', text });
      }
      expect(await complexityOf({ prompt: 'My rent?' })).toBe('MEDIUM');
    });
  });

  it('keeps a call inside a sensitive run on the top tier, whatever category it names', async () => {
    const use = [memory({ category: 'credit', shared: true }), routed({ category: 'chat' })];
    expect((await routedSetUp().ask({ use })).text).toBe('strong');
  });

  it('remembers without a router, and says what routed lacks', async () => {
    const ai = genkit({ plugins: [hindsightPlugin({ hindsight: routedSetUp().hindsight })], model: 'm' });
    ai.defineModel({ apiVersion: 'v2', name: 'm' }, scriptedModel('fixed'));
    expect(hindsightOf(await ai.generate({ prompt: 'Hello', use: [remembering()] })).runId).toBeTypeOf('string');
    await expect(ai.generate({ prompt: 'Hello', use: [routed()] })).rejects.toThrow('hindsightPlugin({ router })');
  });
});
