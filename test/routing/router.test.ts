import { createHindsight, createRouter, localStore } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { errorWith } from '../run/set-up.js';
import { scratchFile } from '../support/scratch.js';

const fast = { name: 'fast', model: 'a/fast', price: { input: 1, output: 1 } };
const middle = { name: 'middle', model: 'a/middle', price: { input: 3, output: 3 } };
const top = { name: 'top', model: 'b/top', price: { input: 10, output: 10 } };
const routerWith = (options = {}) =>
  createRouter({ tiers: [fast, top], sensitive: ['credit'], exploration: 0, ...options });
const tierOf = async (router, prompt, more = {}) => (await router.choose({ prompt, category: 'chat', ...more })).tier;

// The rules get both kinds wrong: the hard ones are short, and the easy ones ask "should I".
const hard = (i) => `Tax basis of lot ${'abcdefghij'[i % 10]}${'klmnopq'[i % 7]}?`;
const easy = (i) => `Should I greet ${'abcdefghij'[i % 10]}${'klmnopq'[i % 7]} today?`;
const history = (more = {}) =>
  Array.from({ length: 60 }, (_, i) => [
    { prompt: hard(i), tier: 'fast', correct: false },
    { prompt: hard(i), tier: 'top', correct: true },
    { prompt: easy(i), tier: 'fast', correct: true },
    { prompt: easy(i), tier: 'top', correct: true },
  ])
    .flat()
    .map((outcome) => ({ ...outcome, category: 'chat', ...more }));
const tiersOf = async (router, more) => [await tierOf(router, hard(65), more), await tierOf(router, easy(65), more)];
const [BY_RULES, LEARNED] = [
  ['fast', 'top'],
  ['top', 'fast'],
];

function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

describe('before any outcome', () => {
  it.each([
    ['What is my balance?', 0, 'SIMPLE', 'fast'],
    ['What is my balance?', 900, 'MEDIUM', 'middle'],
    ['Explain my balance', 0, 'MEDIUM', 'middle'],
    ['List what I spent on groceries during March', 0, 'MEDIUM', 'middle'],
    ['Can I afford a boat?', 0, 'COMPLEX', 'top'],
    ['Should I sell?', 0, 'COMPLEX', 'top'],
    ['Optimise it', 0, 'COMPLEX', 'top'],
    ['FORECAST June', 0, 'COMPLEX', 'top'],
  ])('"%s" with %i tokens of context is %s', async (prompt, contextTokens, complexity, tier) => {
    const router = routerWith({ tiers: [fast, middle, top] });
    expect(await router.choose({ prompt, contextTokens, category: 'chat' })).toMatchObject({
      complexity,
      tier,
      reason: 'rules',
    });
  });

  it('skips a tier whose window is too small', async () => {
    const router = routerWith({ tiers: [{ ...fast, contextWindow: 2000 }, top] });
    expect(await router.choose({ prompt: 'Hi', category: 'chat', contextTokens: 1900 })).toMatchObject({
      tier: 'top',
      reason: 'context_window',
    });
  });

  it('keeps a sensitive call, or one with no category, on the top tier whatever else holds', async () => {
    const router = routerWith({ budget: { usd: 0, period: 'day' }, exploration: 1 });
    await router.learn(history({ category: 'credit' }));
    for (const category of ['credit', 'Credit ', undefined]) {
      expect(await router.choose({ prompt: easy(1), category })).toMatchObject({ tier: 'top', reason: 'sensitive' });
    }
  });

  it('goes down as the budget runs out, and then refuses unless told not to', async () => {
    const tierAt = (usd, whenSpent) => tierOf(routerWith({ budget: { usd, period: 'day', whenSpent } }), 'Should I?');
    expect([await tierAt(1), await tierAt(0.005), await tierAt(0, 'cheapest')]).toEqual(['top', 'fast', 'fast']);
    await expect(tierAt(0)).rejects.toMatchObject(errorWith('budget_exceeded'));
  });

  it.each([
    [{ tiers: [] }, /tiers must be/],
    [{ tiers: [top, fast] }, /cheapest first/],
    [{ tiers: [fast, fast] }, /Two tiers/],
    [{ tiers: [{ ...fast, price: { input: 1 } }] }, /price.output/],
    [{ tiers: [fast, { ...top, price: undefined }] }, /tiers\[1\].price/],
    [{ tiers: [{ ...fast, price: undefined }], budget: { usd: 1, period: 'day' } }, /price.*budget/],
    [{ quality: 95 }, /quality/],
    [{ sensitve: [] }, /no option "sensitve"/],
    [{ budget: { usd: 1, period: 'week' } }, /period/],
  ])('refuses %j', (options, message) => {
    expect(() => routerWith(options)).toThrow(message);
  });
});

describe('learning', () => {
  it('overrules the rules, for that tenant and category alone, and lasts', async () => {
    const store = scratchFile();
    const first = routerWith({ store });
    for (const outcome of history({ tenantId: 'a' })) await first.learn(outcome);
    await first.close();
    const router = routerWith({ store });
    onTestFinished(() => router.close());
    expect(await tiersOf(router, { tenantId: 'a' })).toEqual(LEARNED);
    expect(await tiersOf(router, { tenantId: 'b' })).toEqual(BY_RULES);
    expect(await tiersOf(router, { tenantId: 'a', category: 'market' })).toEqual(BY_RULES);
  });

  it("finds the cheap tier's place from the chosen tier's results alone, by exploring", async () => {
    const router = routerWith({ exploration: 0.05, random: seeded(11) });
    const reasons = [];
    const tiers = { hard: [], easy: [] };
    for (let i = 0; i < 1200; i++) {
      const prompt = i % 2 ? hard(i >> 1) : easy(i >> 1);
      const { tier, reason } = await router.choose({ prompt, category: 'chat' });
      await router.learn({ prompt, category: 'chat', tier, correct: tier === 'top' || i % 2 === 0 });
      reasons.push(reason);
      if (i >= 1000) tiers[i % 2 ? 'hard' : 'easy'].push(tier);
    }
    const share = (list, value) => list.filter((each) => each === value).length / list.length;
    expect(share(tiers.hard, 'top')).toBeGreaterThan(0.85);
    expect(share(tiers.easy, 'fast')).toBeGreaterThan(0.85);
    expect(share(reasons, 'exploration')).toBeCloseTo(0.05, 1);
  });

  it('sends everything to the cheap tier that is as good, and nothing to one that is never right', async () => {
    const tiersWhen = async (correct) => {
      const router = routerWith();
      await router.learn(history().map((outcome) => ({ ...outcome, correct: outcome.tier === 'top' || correct })));
      return tiersOf(router);
    };
    expect([await tiersWhen(true), await tiersWhen(false)]).toEqual([
      ['fast', 'fast'],
      ['top', 'top'],
    ]);
  });

  it('does not credit a new model with what an old one did', async () => {
    const store = memoryStore();
    await routerWith({ store }).learn(history());
    expect(await tiersOf(routerWith({ store, tiers: [{ ...fast, model: 'a/new' }, top] }))).toEqual(BY_RULES);
  });

  it("leaves a person's memories and audit records to the instance's forget", async () => {
    const hindsight = createHindsight({ store: scratchFile(), secret: 'a secret that is long enough' });
    onTestFinished(() => hindsight.close());
    const router = routerWith({ store: hindsight.store });
    await hindsight.run({ category: 'chat', userId: 'u1', request: 'Hi' }, async () => 'Hello');
    await expect(router.forget({ userId: 'u1' })).rejects.toThrow("instance's forget");
    await router.forget({ userId: 'u2' });
    expect(await hindsight.audit.verify({})).toMatchObject({ ok: true, checked: 1 });
  });

  it("is undone by the instance's forget, or the router's own", async () => {
    const store = localStore({ path: scratchFile() });
    const hindsight = createHindsight({ store });
    onTestFinished(() => hindsight.close());
    for (const [router, forget] of [[routerWith({ store }), hindsight.forget], [routerWith()]]) {
      await router.learn(history({ userId: 'u1' }));
      await (forget ?? router.forget)({ userId: 'u2' });
      expect(await tiersOf(router)).toEqual(LEARNED);
      await (forget ?? router.forget)({ userId: 'u1' });
      await router.learn({ prompt: 'Hi', category: 'chat', tier: 'fast', correct: true });
      expect(await tiersOf(router)).toEqual(BY_RULES);
    }
  });

  it('stores none of the words of a prompt', async () => {
    const store = memoryStore();
    const written = [];
    store.fault = ({ writes = [] }) => void written.push(...writes);
    await routerWith({ store }).learn(history());
    expect(written.length).toBeGreaterThan(240);
    expect(JSON.stringify(written)).not.toMatch(/greet|basis/);
  });

  it('uses meaning where words cannot tell', async () => {
    const number = (text) => Number(text.slice(1));
    const embedder = {
      id: 'parity',
      embed: async (texts) => texts.map((text) => Float32Array.of(number(text) % 2, 1 - (number(text) % 2))),
    };
    const router = routerWith({ embedder });
    await router.learn(
      Array.from({ length: 200 }, (_, i) => ({
        prompt: `q${100 + i}`,
        category: 'chat',
        tier: 'fast',
        correct: i % 2 === 0,
      })),
    );
    expect([await tierOf(router, 'q901'), await tierOf(router, 'q902')]).toEqual(['top', 'fast']);
  });

  it.each([
    ['fails', () => Promise.reject(new Error('down'))],
    ['hangs', () => new Promise(() => undefined)],
  ])('gives way to the rules while the store %s', async (_, fault) => {
    const store = memoryStore();
    const events = [];
    const router = routerWith({
      store,
      deadlineMs: 20,
      budget: { usd: 1, period: 'day' },
      onEvent: (event) => events.push(event),
    });
    await router.learn(history());
    store.fault = fault;
    expect(await tiersOf(router)).toEqual(BY_RULES);
    expect(events[0]).toMatchObject({ type: 'degraded', part: 'routing' });
  });

  it('names a tier or a run that it does not know', async () => {
    await expect(routerWith().learn({ prompt: 'Hi', tier: 'slow', correct: true })).rejects.toThrow(/fast, top/);
    await expect(routerWith().learn({ runId: 'r', correct: true })).rejects.toMatchObject(errorWith('not_found'));
  });
});

it("shares an instance's named store, and leaves it to the instance to close", async () => {
  const hindsight = createHindsight({ store: scratchFile() });
  const router = routerWith({ store: hindsight.store });
  await router.learn(history());
  await router.close();
  expect(await tierOf(routerWith({ store: hindsight.store }), hard(0))).toBe('top');
  expect(await tierOf(routerWith(), hard(0))).toBe('fast');
  await hindsight.close();
  await expect(router.log()).rejects.toThrow(/closed/);
});
