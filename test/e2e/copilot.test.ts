import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { as, CHEAP, loadFlows, STRONG } from './load-flows.js';

async function load(options) {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => undefined);
  onTestFinished(() => warn.mockRestore());
  const flows = await loadFlows({}, options);
  const say = async (request, caller = as('ann')) => {
    const run = await flows.copilot({ request }, caller);
    const log = async () => (await flows.router.log({ tenantId: 'acme', runId: run.runId })).calls[0];
    return { ...run, log, prompt: flows.offline.calls.at(-1).prompt };
  };
  return { ...flows, say };
}

const fail = () => {
  throw new Error('It is down.');
};
const brokenStore = () => Object.assign(memoryStore(), { fault: fail });

test("a correction files that user's later receipts with no model call, and a second replaces it", async () => {
  const { copilotReceipt, copilotCorrection, offline } = await load();
  const file = (merchant, user = 'ann') => copilotReceipt({ merchant }, as(user));
  expect(await file('Corner Deli')).toEqual({ category: 'Miscellaneous', source: 'model' });
  await copilotCorrection({ merchant: 'Corner Deli', category: 'Food' }, as('ann'));
  expect(await file(' CORNER DELI')).toEqual({ category: 'Food', source: 'correction' });
  await copilotCorrection({ merchant: 'corner deli', category: 'Leisure' }, as('ann'));
  expect(await file('Corner Deli')).toEqual({ category: 'Leisure', source: 'correction' });
  expect(offline.calls).toHaveLength(1);
  expect(await file('Corner Deli', 'bob')).toEqual({ category: 'Miscellaneous', source: 'model' });
  expect(await file('Corner Deli Taxi')).toEqual({ category: 'Transport', source: 'model' });
});

test("preferences, goals and feedback reach each of their user's prompts, within the budget", async () => {
  const { copilotNote, say } = await load();
  const note = (kind, text, topic) => copilotNote({ kind, text, topic }, as('ann'));
  await note('preference', 'Use dollars', 'currency');
  await note('preference', 'Use euros', 'currency');
  await note('goal', 'A boat');
  await note('feedback', 'Too long');
  for (const request of ['Hello', 'Explain bonds']) {
    const { prompt } = await say(request);
    for (const text of ['Use euros', 'A boat', 'Too long']) expect(prompt).toContain(text);
    expect(prompt).not.toContain('dollars');
  }
  expect((await say('Hello', as('bob'))).prompt).toBe('Request: "Hello"');

  for (let n = 0; n < 30; n++) await note('goal', `Goal ${n}: ${'save more '.repeat(45)}`);
  const long = await say('Hi');
  expect(long.prompt).toContain('Goal 29');
  expect(long.prompt.length).toBeLessThan(4000);
  expect((await long.log()).complexity).toBe('MEDIUM');
});

test('questions are routed by their complexity, and each call is logged', async () => {
  const { say } = await load();
  const hard = ['Forecast my rent', 'Predict May', 'Can I afford it?', 'Optimise my bills', 'Should I sell?'];
  const expected = [
    ['Hi', 'SIMPLE', CHEAP],
    ['Why so high?', 'MEDIUM', CHEAP],
    ['List what I spent on groceries in March', 'MEDIUM', CHEAP],
    ...hard.map((request) => [request, 'COMPLEX', STRONG]),
  ];
  for (const [request, complexity, model] of expected) {
    const tokens = { input: expect.any(Number), output: expect.any(Number) };
    const attempt = { model, success: true, latencyMs: expect.any(Number), tokens, cost: 0 };
    expect(await (await say(request, as(request))).log()).toMatchObject({ complexity, attempts: [attempt] });
  }
});

test.each([
  ['error', fail, {}],
  ['timeout', () => new Promise(() => undefined), { timeoutMs: 20 }],
])('a cheap model escalates on %s, and the log says why', async (escalation, fault, routing) => {
  const { say, offline } = await load({ routing });
  offline.before = (model) => model === CHEAP && fault();
  const { result, log } = await say('Hi');
  expect(result).toMatchObject({ model: STRONG, routed: true });
  expect((await log()).attempts).toMatchObject([
    { model: CHEAP, success: false, escalation },
    { model: STRONG, success: true },
  ]);
});

test('with memory down, it still answers, files receipts and routes', async () => {
  const { say, copilotReceipt } = await load({ memory: { store: brokenStore() }, routing: { store: memoryStore() } });
  const run = await say('Hi');
  expect(run).toMatchObject({ stored: 'none', result: { model: CHEAP, routed: true } });
  expect(run.degraded).not.toEqual([]);
  expect((await run.log()).success).toBe(true);
  expect(await copilotReceipt({ merchant: 'City Taxi' }, as('ann'))).toEqual({
    category: 'Transport',
    source: 'model',
  });
});

test('with the store that memory and the router share down, it still answers and routes', async () => {
  const { say } = await load({ memory: { store: brokenStore() } });
  expect(await say('Hi')).toMatchObject({ stored: 'none', result: { model: CHEAP, routed: true } });
});

test.each([
  ['the router', { budget: fail }, { model: STRONG, routed: false }],
  ["the router's store", { store: brokenStore() }, { model: CHEAP, routed: true }],
])('with %s down, it answers and still remembers', async (_, routing, result) => {
  const { say } = await load({ routing });
  expect(await say('My rent is 1,450')).toMatchObject({ stored: 'primary', result });
  expect((await say('What is my rent?')).prompt).toContain('1,450');
});

test('the fixed model is no way around a spent budget', async () => {
  const tiers = [{ name: 'only', model: STRONG, price: { input: 1, output: 1 } }];
  const { say, offline } = await load({ routing: { tiers, budget: { usd: 1e-9, period: 'day' } } });
  await expect(say('Hi')).rejects.toThrow('budget');
  expect(offline.calls).toEqual([]);
});

test('it needs a signed-in user, and names an invalid field', async () => {
  const { copilotNote, copilotReceipt, copilotCorrection } = await load();
  await expect(copilotNote({ kind: 'goal', text: 'A boat' })).rejects.toThrow('signed in');
  await expect(copilotReceipt({ merchant: 'Deli' })).rejects.toThrow('signed in');
  await expect(copilotCorrection({ merchant: 'Deli', category: 'Fod' }, as('ann'))).rejects.toThrow('- category:');
});
