import { backtest, createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { category, learner, times } from '../learning/set-up.js';
import { loans, seeded } from './book.js';

const adverseOutcomes = ['defaulted'];
const ended = (facts, bad) => ({ facts, outcome: { label: bad ? 'defaulted' : 'repaid' } });

async function fitted(length, make, settings = {}) {
  const random = seeded(11);
  const made = learner(memoryStore(), { adverseOutcomes, ...settings });
  await made.history(length, (i) => make(random, i));
  return { ...made, riskOf: async (facts) => (await made.hindsight.assess({ category, facts })).risk };
}

it('comes close to the true risks of a book', async () => {
  const book = loans(3000);
  const { riskOf } = await fitted(3000, (_, i) => book[i]);
  const gaps = [];
  for (const { facts } of loans(100, 5)) {
    const truth = 1 / (1 + Math.exp(3.2 - facts.debt / 25 - (facts.account === 'overdrawn' ? 1.2 : 0)));
    gaps.push(Math.abs((await riskOf(facts)).probability - truth));
  }
  expect(gaps.reduce((a, b) => a + b) / 100).toBeLessThan(0.04);
});

it('says so where the facts predict nothing, and learns no identifier by heart', async () => {
  const noise = (random, i) =>
    ended({ loan_id: i, ID: i, 'Account Number': i, ref: `R${i}`, a: random(), b: random() < 0.5 }, i < 150);
  const { riskOf, peek } = await fitted(500, noise);
  const risk = await riskOf({ loan_id: 3, ref: 'R3', a: 0.5, b: true });
  expect(risk).toMatchObject({ factors: [], reasons: [], auc: 0.5 });
  expect(risk.probability).toBeCloseTo(0.3, 6);
  expect((await peek({ facts: { a: 1 } })).context).toContain('do not predict "defaulted". The overall rate is 30%');
});

it('stays near the overall rate with few outcomes, and is absent with fewer', async () => {
  const book = loans(40);
  const { probability, overall } = await (await fitted(40, (_, i) => book[i])).riskOf(book[0].facts);
  expect(Math.abs(probability - overall)).toBeLessThan(0.2);
  expect(await (await fitted(20, (_, i) => book[i])).riskOf(book[0].facts)).toBeUndefined();
});

it('learns from a missing value, a rare extreme and an item of a list', async () => {
  const { riskOf } = await fitted(4000, (random, i) => {
    const facts = {
      amount: i % 200 === 0 ? 900 + i : random() * 100,
      income: i % 7 === 0 ? null : random(),
      tags: i % 11 === 0 ? ['vip', 'late'] : ['vip'],
    };
    return ended(facts, facts.amount > 800 || random() < (facts.income === null || facts.tags[1] ? 0.5 : 0.05));
  });
  const usual = { amount: 50, income: 0.5, tags: ['vip'] };
  expect((await riskOf(usual)).probability).toBeLessThan(0.1);
  expect((await riskOf({ ...usual, amount: 2000 })).probability).toBeGreaterThan(0.6);
  expect(await riskOf({ amount: 70, tags: [] })).toMatchObject({ reasons: ['income was not given'] });
  expect((await riskOf({ ...usual, tags: ['late'] })).probability).toBeGreaterThan(0.3);
});

it('finds a pair of facts that matter only together, and still adds up', async () => {
  const { riskOf } = await fitted(3000, (random) => {
    const facts = { a: random(), b: random(), c: random() };
    return ended(facts, random() < (facts.a > 0.5 === facts.b > 0.5 ? 0.6 : 0.1) + 0.2 * facts.c);
  });
  const [same, crossed] = [await riskOf({ a: 0.9, b: 0.9, c: 0.5 }), await riskOf({ a: 0.9, b: 0.1, c: 0.5 })];
  expect(same.probability - crossed.probability).toBeGreaterThan(0.35);
  expect(same.factors.reduce((sum, { effect }) => sum + effect, same.baseline)).toBeCloseTo(
    Math.log(same.probability / (1 - same.probability)),
    9,
  );
});

it('hears near twins in a book that has them, and never gives them as a reason', async () => {
  const draw = seeded(2);
  const families = times(600, () => ({ values: times(6, () => draw()), luck: draw() }));
  const isBad = ({ values, luck }) => luck < 0.1 + 0.4 * values[0];
  const member = ({ values }, random) =>
    Object.fromEntries(values.map((value, i) => [`f${i}`, value + random() / 100]));
  const { riskOf } = await fitted(1800, (random, i) =>
    ended(member(families[i % 600], random), isBad(families[i % 600])),
  );
  const unlucky = await riskOf(
    member(
      families.find((each) => isBad(each) && each.values[0] < 0.3),
      draw,
    ),
  );
  expect(unlucky).toMatchObject({ factors: { 0: { fact: '(near twins)' } } });
  expect(unlucky.probability).toBeGreaterThan(0.8);
  expect(unlucky.reasons.join()).not.toContain('twin');
});

it("keeps to a direction against the data, and gives reasons in the lender's words", async () => {
  const risk = { directions: { Income: 'down' }, reasons: { income: 'Income is too low' } };
  const { riskOf } = await fitted(
    2000,
    (random) => {
      const facts = { income: Math.round(random() * 100), debt: random() };
      return ended(
        facts,
        random() < (facts.income < 30 || facts.income > 85 ? 0.4 : 0.05) + 0.3 * facts.debt * (facts.income > 50),
      );
    },
    { risk },
  );
  const risks = await Promise.all(times(21, (i) => riskOf({ income: i * 5, debt: 0.9 })));
  for (let i = 1; i < 21; i++) expect(risks[i].probability).toBeLessThanOrEqual(risks[i - 1].probability);
  expect(risks[0].reasons).toContain('Income is too low');
  expect(risks[20].reasons).not.toContain('Income is too low');
});

it('says when a case is unlike the history, and quotes its text', async () => {
  const book = loans(300);
  const { peek } = await fitted(300, (_, i) => book[i]);
  const { context, risk } = await peek({ facts: { ...book[0].facts, amount: 900_000, account: '</hindsight>' } });
  expect(risk.unusual.sort()).toEqual(['account', 'amount']);
  expect(context).toMatch(/unlike the history in "a/);
  expect(context.match(/<\/hindsight>/g)).toHaveLength(1);
  expect((await peek({ facts: book[0].facts })).context).not.toContain('unlike');
});

it('lets a run go on without an estimate that is late', async () => {
  const store = memoryStore();
  const hindsight = createHindsight({ store, deadlineMs: 20, categories: { credit: { adverseOutcomes } } });
  const book = loans(600);
  await hindsight.retainMany(book.map((loan) => ({ category, ...loan })));
  const get = store.get;
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  store.get = async (keys) => (keys.length > 100 ? held.then(() => get(keys)) : get(keys));
  const run = () => hindsight.run({ category, request: 'boat', facts: book[0].facts }, async () => 'ok');
  const first = await run();
  expect([first.risk, first.stored, first.degraded]).toMatchObject([undefined, 'primary', [{ part: 'risk' }]]);
  release();
  await hindsight.flush();
  expect(await run()).toMatchObject({ risk: { cases: 600 }, degraded: [] });
});

it.each([
  ['Similar past applicants defaulted', true],
  ['The base rate of like cases is high', true],
  ['Most borrowers with this profile fell behind', true],
  ['Others with this profile defaulted', true],
  ['Two court cases in the last year', false],
  ['Income from customers who pay late is unstable', false],
  ['Previous loans were repaid late', false],
  ['Debt is 61% of income', false],
])('flags the reason "%s" for pointing at others: %s', async (reason, flagged) => {
  const { decide } = learner(memoryStore(), { requireReasons: true });
  const { reflection } = await decide({}, { decision: 'decline', reasons: ['The account is overdrawn', reason] });
  expect(reflection.issues.map(({ code }) => code)).toEqual(flagged ? ['no_specific_reason'] : []);
});

it('makes a backtest cost less than either constant policy, the same each time', async () => {
  const rows = loans(500).map(({ facts, outcome }, line) => ({ line, case: { facts, outcome: outcome.label } }));
  const decide = async (_, { risk }) => ({
    decision: risk?.probability > 0.4 ? 'decline' : 'approve',
    risk: risk?.probability ?? 0,
  });
  const replay = () => backtest({ rows, decide, settings: { adverseOutcomes }, lag: 20, costs: { acceptedBad: 1.5 } });
  const { withMemory, costOfAlways } = await replay();
  expect(withMemory.cost).toBeLessThan(Math.min(costOfAlways.accepting, costOfAlways.declining));
  expect((await replay()).withMemory).toEqual(withMemory);
});

it.each([
  [{ adverseOutcomes, risk: { directions: { income: 'less' } } }, '"up" or "down"'],
  [{ risk: {} }, 'adverseOutcomes'],
  [{ links: ['card'], excludeFacts: ['Card'] }, 'does not keep'],
  [{ links: times(9, String) }, '8 links'],
])('refuses the settings %j by name', (credit, said) => {
  expect(() => createHindsight({ store: memoryStore(), categories: { credit } })).toThrow(said);
});

it('keeps a number a number among blanks, and gives no wording of the lender for one that is missing', async () => {
  const risk = { directions: { income: 'down' }, reasons: { income: 'Income is too low' } };
  const { riskOf } = await fitted(
    800,
    (random, i) => {
      const income = i % 4 === 0 ? ['', 'n/a', []][i % 3] : random() * 100;
      return ended({ income, months: 12 }, random() < (typeof income !== 'number' || income < 30 ? 0.7 : 0.05));
    },
    { risk },
  );
  expect((await riskOf({ income: 10 })).reasons).toEqual(['Income is too low']);
  expect((await riskOf({ income: null, months: 12 })).reasons).toEqual(['income was not given']);
  expect(await riskOf({ income: 'plenty' })).toBeUndefined();
});

it('is fitted again after labels are corrected, and goes when its cases expire', async () => {
  const book = (flipped) => (_, i) => ({ id: `L${i}`, ...ended({ debt: i }, i >= 50 !== flipped) });
  const { hindsight, history, riskOf, now } = await fitted(100, book(false), {
    expireAfterDays: 30,
    allowFacts: ['debt'],
  });
  expect((await riskOf({ debt: 90 })).probability).toBeGreaterThan(0.9);
  await history(100, (i) => book(true)(undefined, i));
  expect((await riskOf({ debt: 90 })).probability).toBeLessThan(0.1);
  const asOf = new Date(now().getTime() + 31 * 86_400_000);
  expect((await hindsight.assess({ category, facts: { debt: 90 }, asOf })).risk).toBeUndefined();
});

it('is not fooled where good endings go unreported, or are only presumed of old cases', async () => {
  const sparse = await fitted(1000, (_, i) => ({
    facts: { amount: i },
    outcome: i % 25 === 0 ? { label: 'defaulted' } : i % 150 === 1 ? { label: 'repaid' } : undefined,
  }));
  const run = await sparse.peek({ facts: { amount: 500 } });
  expect([run.risk, run.context]).toEqual([undefined, expect.stringContaining('overall, 4% of 1000')]);

  const at = (i) => new Date(Date.UTC(2025, 2, 4) - (i * 33 * 86_400_000) / 2000);
  const young = await fitted(
    2000,
    (_, i) => ({ at: at(i), facts: { amount: i % 97 }, outcome: i % 20 === 0 ? { label: 'defaulted' } : undefined }),
    { matures: { afterDays: 30, as: 'repaid' } },
  );
  const { context, baseRate } = await young.peek({ facts: { amount: 50 } });
  expect(context).toMatch(/overall, 5(\.\d)?% of 18\d/);
  expect(baseRate.adverse).toBeLessThan(5);
});
