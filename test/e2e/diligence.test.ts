import { Socket } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openDeals } from '../../flows/diligence/deals.js';
import { defineDiligence } from '../../flows/diligence/index.js';
import { as, testApp } from './load-flows.js';
import { modelServer } from './model-server.js';

async function load(env) {
  const app = await testApp(env);
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(app.folder);
  const deals = openDeals(env?.HINDSIGHT_STORE);
  cwd.mockRestore();
  onTestFinished(() => deals.close());
  return { ...app, deals, ...defineDiligence(app, deals) };
}

const march = { entity: 'Acme', period: '2026-03' };
const revenue = { metric: 'Recurring revenue', reported: 420, ledger: 385 };
const churn = { metric: 'churn', reported: 2, ledger: 3 };
const settled = { ...march, ...revenue, decision: 'settled', reason: 'It was a projection.', at: '2026-04-02' };
const ledger = { entity: 'Acme', document: 'ledger' };

test('a settled discrepancy is cited and not raised again, and a different one is still raised', async () => {
  const { diligence, diligenceDecision, offline } = await load();
  expect((await diligence({ ...march, figures: [revenue] })).result.raised).toEqual([revenue]);
  const { id } = await diligenceDecision(settled);
  const cash = { metric: 'cash', reported: 9, ledger: 9 };
  const { result } = await diligence({ ...march, entity: 'ACME ', figures: [revenue, churn, cash] });
  expect(result.raised).toEqual([churn]);
  expect(result.settled).toMatchObject([{ ...revenue, decisionId: id, reason: settled.reason }]);
  const { prompt } = offline.calls.at(-1);
  expect(prompt).toContain(settled.reason);
  expect(prompt).toMatch(/^Open: \["churn[^"]*"\]$/m);
});

test('a decision covers only its own company, period, figures and tenant, until a later one reopens it', async () => {
  const { diligence, diligenceDecision } = await load();
  await diligenceDecision(settled);
  const raises = async (change, caller) =>
    (await diligence({ ...march, figures: [revenue], ...change }, caller)).result.raised.length === 1;
  expect(await raises({})).toBe(false);
  expect(await raises({ entity: 'Globex' })).toBe(true);
  expect(await raises({ period: '2026-04' })).toBe(true);
  expect(await raises({ figures: [{ ...revenue, ledger: 300 }] })).toBe(true);
  expect(await raises({}, as('ann', 'other'))).toBe(true);
  await diligenceDecision({ ...settled, decision: 'flagged', at: '2026-04-09' });
  expect(await raises({})).toBe(true);
});

test('a gap that is both settled and flagged under one date is raised, whichever came first', async () => {
  const { diligence, diligenceDecision } = await load();
  for (const [entity, ...decisions] of [
    ['Acme', 'settled', 'flagged'],
    ['Globex', 'flagged', 'settled'],
  ]) {
    for (const decision of decisions) await diligenceDecision({ ...settled, entity, decision });
    expect((await diligence({ ...march, entity, figures: [revenue] })).result.raised).toEqual([revenue]);
  }
});

test("the next request asks for what the last answer left out, and holds nothing of another company's", async () => {
  const { diligenceRequest, diligenceInsufficient, offline } = await load();
  expect((await diligenceRequest(ledger)).must_include).toEqual([]);
  await diligenceInsufficient({ ...ledger, missing: 'the Nordic region' });
  await diligenceInsufficient({ ...ledger, entity: 'Globex', missing: 'Iberia' });
  expect((await diligenceRequest(ledger)).must_include).toEqual(['the Nordic region']);
  expect(offline.calls.at(-1).prompt).toContain('Missing: ["the Nordic region"]');
  expect(offline.calls.at(-1).prompt).not.toContain('Iberia');
});

test('a question is answered from a few of fifty decisions, with its source', async () => {
  const { url, requests } = await modelServer({ content: 'Downgrades were left out [1].' });
  const { diligenceDecision, diligenceChat } = await load({ OLLAMA_MODEL: 'any', OLLAMA_BASE_URL: url });
  const { id } = await diligenceDecision({ ...march, ...churn, decision: 'flagged', reason: 'It omits downgrades.' });
  for (let n = 0; n < 49; n++) await diligenceDecision({ ...settled, metric: `cost ${n}`, decision: 'flagged' });
  const { sources } = await diligenceChat({ entity: 'Acme', question: 'Why was churn flagged last month?' });
  expect(sources).toEqual([id]);
  expect(requests[0].raw).toContain('It omits downgrades.');
  expect(requests[0].raw.match(/was flagged/g).length).toBeLessThanOrEqual(12);
});

test.each(['offline', 'ollama'])(
  'on %s, it connects to nothing but its model, even with a remote store set',
  async (name) => {
    const store = await modelServer();
    const model = await modelServer({ answer: { message: 'Churn differs.' } });
    const connect = vi.spyOn(Socket.prototype, 'connect');
    onTestFinished(() => connect.mockRestore());
    const flows = await load({
      HINDSIGHT_STORE: 'firestore://demo-diligence',
      FIRESTORE_EMULATOR_HOST: new URL(store.url).host,
      ...(name === 'ollama' && { OLLAMA_MODEL: 'any', OLLAMA_BASE_URL: model.url }),
    });
    await flows.diligenceDecision(settled);
    await flows.diligenceInsufficient({ ...ledger, missing: 'a region' });
    const review = await flows.diligence({ ...march, figures: [revenue, churn] });
    await flows.diligenceRequest(ledger);
    const { sources } = await flows.diligenceChat({ entity: 'Acme', question: 'Why was revenue settled?' });

    expect(review).toMatchObject({ stored: 'primary', degraded: [], result: { raised: [churn] } });
    expect(sources).toHaveLength(1);
    const ports = new Set(connect.mock.calls.map((args) => String(args.flat()[0].port)));
    expect([...ports]).toEqual(name === 'ollama' ? [new URL(model.url).port] : []);
  },
);

test('invalid input is refused with the name of its field', async () => {
  const { diligence, diligenceDecision } = await load();
  await expect(diligence({ ...march, figures: [{ ...churn, ledger: 'x' }] })).rejects.toThrow('- figures.0.ledger:');
  await expect(diligenceDecision({ ...settled, reason: '' })).rejects.toThrow('- reason:');
});
