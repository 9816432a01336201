import { openAICompatible } from '@genkit-ai/compat-oai';
import { googleAI } from '@genkit-ai/google-genai';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { expect, test } from 'vitest';
import { modelServer } from '../e2e/model-server.js';
import { FAST, routedSetUp, TOP } from '../genkit/routed-set-up.js';
import { figuresIn, listening, pageAt } from './set-up.js';

test("routing adds up over the whole period, with real plugins' costs, a timeout, a rate limit and a failure", async () => {
  const serving = { slow: { hangs: true }, busy: { status: 429 }, broken: { status: 500 }, good: { content: 'Yes' } };
  const servers = Object.fromEntries(
    await Promise.all(Object.entries(serving).map(async ([name, how]) => [name, await modelServer(how)])),
  );
  const plugins = () => [
    ...['slow', 'busy', 'broken'].map((name) =>
      openAICompatible({ name, apiKey: 'test', baseURL: `${servers[name].url}/openai/v1`, maxRetries: 0 }),
    ),
    googleAI({ apiKey: 'test', baseUrl: servers.good.url }),
  ];
  const gemini = { ...TOP, model: 'googleai/gemini-2.5-flash' };
  const tier = (name: string) => ({ ...FAST, name, model: `${name}/small` });
  const first = routedSetUp({ tiers: [tier('slow'), tier('busy'), gemini], plugins: plugins(), timeoutMs: 1500 });
  const { store } = first.hindsight;
  await first.ask();
  await expect(
    routedSetUp({
      store,
      tiers: [tier('broken'), { ...TOP, name: 'last', model: 'broken/large' }],
      plugins: plugins(),
    }).ask(),
  ).rejects.toThrow();
  const later = routedSetUp({ store });
  later.clock.ms += 1000;
  for (let i = 0; i < 26; i++) await later.ask();

  const page = await pageAt(
    `${await listening(dashboard({ authorize: () => true, allTenants: true, hindsight: first.hindsight }))}routing`,
  );
  const { cost, tiers } = await first.router.report();
  expect(tiers.top.cost).toBeGreaterThan(0);
  expect(figuresIn(page)).toEqual(['28', `$${cost.toFixed(4)}`, expect.any(String), '3']);
  expect(page).toMatch(/27 answered, 1 failed.*In 2 calls that escalated/s);
  const column = (label: string) =>
    [...page.matchAll(new RegExp(`data-label="${label}"><div>([^<]*)</div></td><td[^>]*><div>(\\d+)`, 'g'))].map(
      ([, ...cells]) => cells.join(' '),
    );
  expect(column('Tier')).toEqual(['broken 1', 'busy 1', 'fast 26', 'last 1', 'slow 1', 'top 1', 'All 31']);
  expect(column('Reason')).toEqual(['error 2', 'timeout 1', 'rate limit 1', 'All 4']);
});

test('a call that its caller gave up is not answered, and a retry after a 429 is no step to another tier', async () => {
  const slow = await modelServer({ hangs: true });
  const busy = await modelServer({ status: 429, headers: { 'retry-after': '1' } });
  const good = await modelServer({ content: 'Yes' });
  const on = (server, more = {}) =>
    routedSetUp({
      tiers: [{ ...FAST, model: 'host/small' }],
      plugins: [openAICompatible({ name: 'host', apiKey: 'test', baseURL: `${server.url}/openai/v1`, maxRetries: 0 })],
      now: () => new Date(),
      ...more,
    });
  const { ask, hindsight, router } = on(good);
  const { store } = hindsight;
  await ask();
  const caller = new AbortController();
  const givenUp = expect(on(slow, { store }).ask({ abortSignal: caller.signal })).rejects.toThrow();
  await expect.poll(() => slow.requests.length, { timeout: 20_000 }).toBe(1);
  caller.abort();
  await givenUp;
  await expect(on(busy, { store }).ask()).rejects.toThrow();

  const { calls } = await router.log();
  expect(calls.map(({ success, attempts }) => [success, attempts.length])).toEqual([
    [false, 2],
    [false, 1],
    [true, 1],
  ]);
  const page = await pageAt(
    `${await listening(dashboard({ authorize: () => true, allTenants: true, hindsight }))}routing`,
  );
  expect(figuresIn(page)).toEqual(['3', expect.any(String), expect.any(String), '0']);
  expect(page).toMatch(/1 answered, 2 failed.*Retries on the same tier: 1/s);
  expect(page).toMatch(/Calls, newest first.*no answer.*no answer/s);
});
