import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished } from 'vitest';
import { create } from '../databases/current.js';
import { category, learner, request } from '../learning/set-up.js';
import { loans } from './book.js';

const adverseOutcomes = ['defaulted'];
const facts = { debt: 95, account: 'overdrawn', amount: 4000, purpose: 'car', region: 'east' };
const book = loans(300);
const writtenOff = (bad, i) => ({ written_off: bad ? 500 + i : 0 });

/** The book, with more facts for each loan. */
async function lender(more, settings = {}) {
  const database = create();
  const made = learner(database.open(), { adverseOutcomes, ...settings });
  await made.history(book.length, (i) => ({
    ...book[i],
    id: `L${i}`,
    facts: { ...book[i].facts, ...more(book[i].outcome.label === 'defaulted', i) },
  }));
  const another = (own = {}, onEvent = undefined) => {
    const categories = { credit: { adverseOutcomes, ...own } };
    const hindsight = createHindsight({ store: database.open(), deadlineMs: 50_000, categories, onEvent });
    onTestFinished(() => hindsight.close());
    return hindsight;
  };
  return { ...made, another };
}

const ids = (memories) => memories.map(({ id }) => id);

describe('a fact that was known only afterwards', () => {
  it('changes neither the estimate, the precedents nor the base rate of the very first run, and is named', async () => {
    const clean = await (await lender(() => ({}))).peek({ facts });
    const leaky = await (await lender(writtenOff)).peek({ facts: { ...facts, written_off: 0 } });
    expect(leaky.risk.leftOut).toEqual([{ fact: 'written_off', why: expect.stringContaining('only afterwards') }]);
    expect(leaky.risk.probability).toBe(clean.risk.probability);
    expect(ids(leaky.result.memories)).toEqual(ids(clean.result.memories));
    expect(leaky.result.baseRate).toEqual(clean.result.baseRate);
    expect(leaky.result.context).not.toContain('written_off');
  });

  it.each([{}, { risk: false }])('plays no part in a plain recall or base rate, with %o', async (settings) => {
    const clean = (await lender(() => ({}))).hindsight;
    const { another } = await lender(writtenOff);
    const [plain, query] = [facts, { ...facts, written_off: 0 }].map((facts) => ({ category, request, facts }));
    expect(ids(await another(settings).recall(query))).toEqual(ids(await clean.recall(plain)));
    expect(await another(settings).baseRate(query)).toEqual(await clean.baseRate(plain));
  });

  it('is learned once allowFacts names it', async () => {
    const { hindsight, another } = await lender(writtenOff);
    await hindsight.assess({ category, facts });
    const { risk } = await another({ allowFacts: ['Written Off'] }).assess({
      category,
      facts: { ...facts, written_off: 0 },
    });
    expect(risk.leftOut).toEqual([]);
    expect(risk.auc).toBeGreaterThan(0.99);
  });

  it('is learned once runs that had it before their outcomes bear it out', async () => {
    const score = (bad, i) => ({ score: (bad ? 300 : 700) + (i % 50) });
    const { hindsight, decide } = await lender(score);
    const leftOut = async () => (await hindsight.assess({ category, facts: { ...facts, score: 720 } })).risk.leftOut;
    expect(await leftOut()).toHaveLength(1);
    for (const [i, { facts, outcome }] of loans(60, 3).entries()) {
      const { runId } = await decide({ facts: { ...facts, ...score(outcome.label === 'defaulted', i) } });
      await hindsight.recordOutcome({ category, id: runId, ...outcome });
    }
    expect(await leftOut()).toEqual([]);
  });
});

describe('protected attributes', () => {
  const person = (bad, i) => ({ CODE_GENDER: bad && i % 3 > 0 ? 'F' : 'M', account_age_days: 30 + (i % 90) });
  const given = { ...facts, CODE_GENDER: 'F', account_age_days: 40 };
  const named = [{ fact: 'CODE_GENDER', why: 'is a protected attribute' }];

  it('reach neither the store nor the executor, and are named', async () => {
    const { decide, written } = await lender(person);
    const { result, risk } = await decide({ facts: given });
    expect(result.facts).toEqual({ ...facts, account_age_days: 40 });
    expect(risk.leftOut).toEqual(named);
    expect(JSON.stringify(written.filter(({ type }) => type === 'memory'))).not.toContain('CODE_GENDER');
  });

  it('are left out where they are stored already, with one event', async () => {
    const { hindsight, another } = await lender(person, { allowFacts: ['code_gender'] });
    expect((await hindsight.assess({ category, facts: given })).risk.factors.map(({ fact }) => fact)).toContain(
      'CODE_GENDER',
    );
    const events = [];
    const strict = another({}, (event) => events.push(event));
    const clean = (await lender(person)).hindsight;
    const query = { category, request, facts: given };
    const { risk } = await strict.assess(query);
    expect(risk).toMatchObject({ leftOut: named, probability: (await clean.assess(query)).risk.probability });
    expect(ids(await strict.recall(query))).toEqual(ids(await clean.recall(query)));
    expect(events).toMatchObject([
      { type: 'protected_fact', category, name: 'CODE_GENDER' },
      { type: 'estimate_changed' },
    ]);
  });
});

it("keeps other people's identifiers out of the precedents and the estimate", async () => {
  const who = (i) => ({ name: `Person ${i % 20}`, contact: `p${i % 20}@example.com`, card: `C-${1000 + i}` });
  const { peek } = await lender((_, i) => who(i));
  const { result, risk } = await peek({ facts: { ...facts, ...who(999) } });
  expect(result.context).toContain('differs: ');
  expect(result.context).not.toMatch(/Person|example\.com|C-1/);
  expect(risk.leftOut.map(({ fact }) => fact)).toEqual(['name', 'contact', 'card']);
});
