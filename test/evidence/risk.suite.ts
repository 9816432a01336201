import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished } from 'vitest';
import { create } from '../databases/current.js';
import { category, learner } from '../learning/set-up.js';
import { DAY, loans } from './book.js';

const adverseOutcomes = ['defaulted'];
const facts = { debt: 95, account: 'overdrawn', amount: 4000, purpose: 'car', region: 'east' };
const start = Date.UTC(2024, 0, 1);

async function lender(settings = {}, change = (loan) => loan) {
  const database = create();
  const made = learner(database.open(), { adverseOutcomes, ...settings });
  const book = loans(200);
  await made.history(200, (i) => {
    const at = new Date(start + i * DAY);
    return change(
      { ...book[i], id: `L${i}`, caseId: `L${i}`, subjectId: `s${i}`, at, outcome: { ...book[i].outcome, at } },
      i,
    );
  });
  const another = () => {
    const hindsight = createHindsight({
      store: database.open(),
      deadlineMs: 50_000,
      categories: { credit: { adverseOutcomes, ...settings } },
    });
    onTestFinished(() => hindsight.close());
    return hindsight;
  };
  const riskOf = async (more = {}, on = made.hindsight) => (await on.assess({ category, facts, ...more })).risk;
  const fits = async () => (await database.records()).filter(({ type }) => type === 'estimate');
  return { ...made, book, another, riskOf, fits };
}

describe('the risk estimate', () => {
  it('is the same in assess, the executor, the result, the decision record and a replay', async () => {
    const { hindsight, decide, riskOf, book } = await lender();
    const risk = await riskOf();
    expect(risk).toMatchObject({
      cases: 200,
      overall: book.filter(({ outcome }) => outcome.label === 'defaulted').length / 200,
    });
    expect(risk.probability).toBeGreaterThan(risk.overall + 0.2);
    const logOdds = risk.factors.reduce((sum, { effect }) => sum + effect, risk.baseline);
    expect(1 / (1 + Math.exp(-logOdds))).toBeCloseTo(risk.probability, 10);
    expect(risk.reasons.slice(0, 2)).toEqual(['debt is 95', 'account is overdrawn']);

    const run = await decide({ facts });
    expect([run.risk, run.result.risk]).toEqual([risk, risk]);
    expect(run.context).toMatch(
      /Risk estimate: \d+% "defaulted", against \d+% overall \(AUC 0\.\d\d on unseen cases\).\nOdds raised by: "debt=95" x\d/,
    );
    expect((await hindsight.audit.explain({ runId: run.runId })).learned.risk).toEqual(risk);
    expect((await hindsight.audit.replay({ runId: run.runId }, async (_, given) => given.risk)).result).toEqual(risk);
  });

  it('is fitted once for all processes, and again only when the outcomes have moved', async () => {
    const { history, another, riskOf, fits } = await lender();
    const { version } = await riskOf();
    const stored = await fits();
    const more = loans(40, 9);
    await history(2, (i) => more[i]);
    expect([await riskOf({}, another()), await riskOf()]).toMatchObject([{ version, cases: 200 }, { version }]);
    expect(await fits()).toEqual(stored);
    await history(38, (i) => more[i + 2]);
    expect(await riskOf()).toMatchObject({ cases: 240 });
  });

  it('knows nothing from after asOf, nothing of a blind case, and nothing of another tenant or user', async () => {
    const { hindsight, history, riskOf } = await lender();
    const [now, blind] = [await riskOf(), await riskOf({ caseId: 'L7', blind: true })];
    expect(await riskOf({ asOf: new Date(start + 196 * DAY) })).toMatchObject({ cases: 197 });
    expect(await riskOf({ asOf: new Date(start + 20 * DAY) })).toBeUndefined();
    expect(await riskOf({ tenantId: 'other' })).toBeUndefined();

    const own = loans(40, 4);
    await history(40, (i) => ({ ...own[i], userId: 'u1' }));
    expect([await riskOf(), await riskOf({ userId: 'u2' })]).toEqual([now, now]);
    expect(await riskOf({ userId: 'u1' })).toMatchObject({ cases: 240 });

    const flipped = await lender({}, (loan, i) =>
      i === 7
        ? { ...loan, outcome: { ...loan.outcome, label: loan.outcome.label === 'repaid' ? 'defaulted' : 'repaid' } }
        : loan,
    );
    expect(await flipped.riskOf({ caseId: 'L7', blind: true })).toEqual(blind);
    expect(await flipped.riskOf()).not.toEqual(now);
    expect((await hindsight.stats()).memories).toBe(240);
  });

  it('leaves out an excluded fact that was stored earlier, and is withheld in shadow or when off', async () => {
    const { written, hindsight } = await lender();
    const on = (settings) =>
      createHindsight({
        store: hindsight.store,
        deadlineMs: 50_000,
        categories: { credit: { adverseOutcomes, ...settings } },
      });
    const run = (settings) =>
      on(settings).run({ category, request: 'boat', facts, readOnly: true }, async (_, { risk }) => risk);
    const before = written.length;
    expect(JSON.stringify((await run({ excludeFacts: ['debt'] })).risk)).not.toContain('debt');
    expect(await run({ shadow: true })).toMatchObject({ result: undefined, risk: { cases: 200 } });
    expect((await run({ risk: false })).risk).toBeUndefined();
    expect(written).toHaveLength(before);
  });
});
