import { expect, test } from 'vitest';
import { as, CHEAP, loadFlows, STRONG } from './load-flows.js';

const sound = { income: 95000, liabilities: 12000, repayment_history: 'five clean years' };
const news = { ticker: 'ACME', headline: 'Acme beats estimates and raises its outlook' };
const deposits = (...amounts) =>
  amounts.map((amount, day) => ({ date: `2026-03-0${day + 1}`, amount, direction: 'in', counterparty: 'Zed Ltd' }));

test('each of the six hands its hindsight_context to the model, returns a confidence, and is routed', async () => {
  const { offline, router, ...flows } = await loadFlows();
  for (const name of ['credit', 'fraud', 'aml', 'expenses', 'market', 'advisor']) {
    const input = { request: 'Hello', ...(name !== 'advisor' && { facts: {} }) };
    const { confidence_score } = await flows[name]({ ...input, hindsight_context: `memory of ${name}` });
    expect(offline.calls.at(-1).prompt).toContain(`memory of ${name}`);
    expect(confidence_score).toBeGreaterThan(0);
  }
  const categories = (await router.log()).calls.map(({ category }) => category);
  expect(categories.sort()).toEqual(['aml', 'chat', 'credit', 'expenses', 'fraud', 'market']);
});

test('credit, fraud and aml use the strong model, and a market question does only when it is hard', async () => {
  const { offline, hindsight, decideCredit, decideFraud, decideAml, decideMarket } = await loadFlows();
  for (const decide of [decideCredit, decideFraud, decideAml]) await decide({ text: 'Ok?', facts: sound });
  const casual = await decideMarket({ text: 'How is ACME?', facts: news });
  await decideMarket({ text: 'Forecast ACME', facts: news });
  expect(offline.calls.map(({ model }) => model)).toEqual([STRONG, STRONG, STRONG, CHEAP, STRONG]);
  expect(casual.result).toMatchObject({ model: CHEAP, sentiment: 'positive' });
  expect(JSON.stringify(await hindsight.audit.list({ category: 'market' }))).toContain(CHEAP);
});

test("a like applicant's prompt has the earlier decision, and another category's has not", async () => {
  const { offline, decideCredit, decideExpenses } = await loadFlows();
  await decideCredit({ facts: sound });
  await decideCredit({ facts: { ...sound, income: 94000 } });
  expect(offline.calls.at(-1).prompt).toMatch(/income=95000.*decision: "approve"/);
  await decideExpenses({ text: 'Loan application', facts: sound });
  expect(offline.calls.at(-1).prompt).not.toContain('<hindsight>');
});

test('aml counts the transfers just under the threshold, and remembers no counterparty', async () => {
  const { offline, decideAml } = await loadFlows();
  const split = await decideAml({ facts: {}, transfers: deposits(9000, 9800, 9999.99, 10000) });
  expect(offline.calls[0].prompt).toMatch(/Transfers: .*Zed Ltd.*\nFacts: .*"days":4.*"just_under_threshold":3/);
  expect(split.result).toMatchObject({ action: 'report', patterns: [expect.stringContaining('structuring')] });
  const plain = await decideAml({ facts: {}, transfers: deposits(2100, 2100) });
  expect(plain.result).toMatchObject({ action: 'clear', patterns: [] });
  expect(plain.context).toContain('just_under_threshold=3');
  expect(plain.context).not.toContain('Zed');
});

test('expenses names only what there is to save on', async () => {
  const { decideExpenses } = await loadFlows();
  const { result } = await decideExpenses({ facts: { monthly_income: 3000, rent: 900, restaurants: 600 } });
  expect(result.savings).toEqual([expect.stringContaining('eating out')]);
});

test('the advisor streams its reply once, even when it escalates, and remembers each client apart', async () => {
  const { offline, advisorWithHindsight } = await loadFlows();
  const { stream, output } = advisorWithHindsight.stream({ request: 'My "deposit" is 40,000' }, as('ann'));
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  expect(offline.calls.map(({ model }) => model)).toEqual([CHEAP, STRONG]);
  expect(chunks.length).toBeGreaterThan(3);
  expect(chunks.join('')).toBe((await output).result.reply);

  const knows = async (caller) => {
    await advisorWithHindsight({ request: 'Where do I keep my deposit?' }, caller);
    return offline.calls.at(-1).prompt.includes('40,000');
  };
  expect([await knows(as('ann')), await knows(as('bob')), await knows(as('ann', 'other'))]).toEqual([
    true,
    false,
    false,
  ]);
  await expect(advisorWithHindsight({ request: 'Hello' })).rejects.toMatchObject({ code: 'user_required' });
});

test('invalid input is refused with the name of its field, before any model call', async () => {
  const { offline, decideAml, expenses, market, advisor } = await loadFlows();
  await expect(decideAml({ facts: {}, transfers: deposits(-5) })).rejects.toThrow(/transfers.*amount/s);
  await expect(expenses({ facts: { monthly_income: -1 } })).rejects.toThrow('- facts.monthly_income:');
  await expect(market({ facts: { price_change: 'up' } })).rejects.toThrow('- facts.price_change:');
  await expect(advisor({ request: ' ' })).rejects.toThrow('- request:');
  expect(offline.calls).toEqual([]);
});
