import { dashboard } from 'genkitx-hindsight/dashboard';
import { describe, expect, it } from 'vitest';
import { describeMonitoring } from '../../src/analysis/monitoring/describe.js';
import { figuresIn, listening, pageAt } from '../dashboard/set-up.js';
import { open } from '../databases/current.js';
import { category, learner, times } from '../learning/set-up.js';

const adverseOutcomes = ['defaulted'];
const rules = [
  { id: 'minor', when: ({ facts }) => facts.age < 18, decision: 'decline', reason: 'Under 18' },
  { id: '<i>cap', after: true, when: ({ facts }) => facts.amount > 900, decision: 'refer', reason: 'A large loan' },
];

function lender(settings = {}) {
  const made = learner(open(), { adverseOutcomes, risk: false, rules, ...settings });
  const { hindsight } = made;
  return {
    ...made,
    run: (caseId, decision, facts = {}, runId = undefined) =>
      made.decide({ caseId, runId, facts: { age: 30, amount: 100, ...facts } }, { decision, reasons: ['Debt'] }),
    override: (caseId, decision, by = 'ann') =>
      hindsight.override({ category, caseId, decision, by, reasons: ['<b>Seen'] }),
    ended: (caseId, label) => hindsight.recordOutcome({ category, caseId, label }),
    report: () => hindsight.monitor({ category }),
  };
}

describe('who decided', () => {
  it('counts each case once, by its final decision, and says who overruled whom and who proved right', async () => {
    const { run, override, ended, report } = lender();
    await run('twice', 'decline');
    await run('twice', 'approve');
    await run('young', 'approve', { age: 17 });
    await run('large', 'approve', { amount: 1000 });
    await override('large', 'approve');
    await ended('large', 'repaid');
    await run('again', 'decline');
    await override('again', 'approve');
    await run('again', 'decline');
    await ended('again', 'defaulted');
    await run('corrected', 'approve');
    await override('corrected', 'refer');
    await override('corrected', 'decline', 'bo');
    await run('confirmed', 'approve');
    await override('confirmed', 'approve');

    const all = await report();
    expect(all).toMatchObject({ runs: 8, acceptanceRate: 4 / 6, adverseRate: 1 / 2 });
    expect([all.decisions, all.decidedBy, all.rules, all.triage]).toEqual([
      { approve: 4, decline: 2 },
      { person: 4, model: 1, rule: 1 },
      { minor: 1 },
      undefined,
    ]);
    const one = { cases: 1, right: 0, wrong: 0, unknown: 0 };
    const ann = { ...one, decidedBy: 'person', by: 'ann', to: 'approve' };
    expect(all.overrulings).toEqual([
      { ...ann, over: 'model', from: 'decline', wrong: 1 },
      { ...ann, over: 'rule', overRule: '<i>cap', from: 'refer', right: 1 },
      { ...one, decidedBy: 'person', by: 'bo', over: 'model', from: 'approve', to: 'decline', unknown: 1 },
      { ...one, decidedBy: 'rule', by: '<i>cap', over: 'model', from: 'approve', to: 'refer', wrong: 1 },
    ]);
    expect(describeMonitoring(all)).toContain(
      '  ann over the model, decline to approve: 1; proved right in 0, wrong in 1, unknown in 0',
    );
  });

  it("counts a person's approval in its group and arm, and lets it mature past a later run's refusal", async () => {
    const matures = { afterDays: 30, as: 'repaid' };
    const { decide, override, report } = lender({ matures, holdout: 0.5, monitorFacts: { sex: true } });
    const run = (i, at) =>
      decide(
        { caseId: `c${i}`, at, facts: { sex: 'f', age: 30, amount: i } },
        { decision: 'decline', reasons: ['Debt'] },
      );
    for (let i = 0; i < 10; i++) await run(i, '2024-01-01');
    await override('c0', 'approve');
    await run(0, '2024-01-02');
    const { groups, holdout, outcomes, overrulings } = await report();
    expect(groups).toMatchObject([{ runs: 10, accepted: 1 }]);
    const { withMemory, without } = holdout.acceptance;
    expect([withMemory.runs + without.runs, withMemory.accepted + without.accepted]).toEqual([10, 1]);
    expect([outcomes, overrulings]).toMatchObject([{ repaid: 1 }, [{ right: 1, unknown: 0 }]]);
  });

  it("reports triage's agreement, and money only once a model call has a cost", async () => {
    const triage = { acceptBelow: 0.3, declineAbove: 0.7, sample: 0.5 };
    const { hindsight, history, report } = lender({ risk: undefined, rules: [], triage });
    const past = times(150, (i) => ({ facts: { debt: i % 100 }, isBad: i % 100 > 60 !== (i % 13 === 0) }));
    await history(150, (i) => ({ facts: past[i].facts, outcome: { label: past[i].isBad ? 'defaulted' : 'repaid' } }));
    await hindsight.assess({ category, facts: { debt: 10 } });
    let calls = 0;
    const run = (caseId, cost) =>
      hindsight.run({ category, caseId, request: 'A loan', facts: { debt: 10 } }, async (_, { recordCall }) => {
        recordCall({ model: 'm', success: true, cost });
        return { decision: calls++ === 0 ? 'decline' : 'accept', reasons: ['Debt'] };
      });
    const runs = [];
    for (let i = 0; i < 8; i++) runs.push(await run(`c${i}`));
    const sampled = runs.findIndex(({ decidedBy }) => decidedBy === 'model');
    await hindsight.override({ category, caseId: `c${sampled}`, decision: 'approve', by: 'ann' });
    const callsSaved = 8 - calls;
    expect(Math.min(calls, callsSaved)).toBeGreaterThan(1);
    const { agreement, ...counts } = (await report()).triage;
    expect(counts).toEqual({ callsSaved, sampled: calls, agreed: calls - 1 });
    expect(agreement.estimate).toBe((calls - 1) / calls);
    expect([agreement.low < agreement.estimate, agreement.high > agreement.estimate]).toEqual([true, true]);

    await run(`c${sampled}`, 0.25);
    expect((await report()).triage).toMatchObject({ callsSaved, moneySaved: callsSaved * 0.25 });
  });

  it('is shown as text in the dashboard, where a referral waits until a person decides it', async () => {
    const { hindsight, run, override } = lender();
    const url = await listening(dashboard({ authorize: () => true, allTenants: true, hindsight }));
    await run('large', 'approve', { amount: 1000 }, 'r1');
    const queue = await pageAt(`${url}review`);
    expect(queue).toContain('by rule &lt;i&gt;cap, in place of approve by the model');
    expect(queue).not.toContain('type="radio"');

    await override('large', 'decline', '<u>ann');
    const views = ['decision?category=credit&id=r1', 'memories', 'monitoring?category=credit', 'review'];
    const [page, list, monitoring, emptied] = await Promise.all(views.map((view) => pageAt(url + view)));
    expect(figuresIn(page)[0]).toBe('decline');
    for (const text of ['Rules and triage', 'minor', 'after the model', '&lt;b&gt;Seen']) expect(page).toContain(text);
    for (const each of [page, list]) expect(each).toContain('by &lt;u&gt;ann, in place of refer by rule &lt;i&gt;cap');
    expect(monitoring).toContain('&lt;u&gt;ann over rule &lt;i&gt;cap');
    expect(page + list + monitoring).not.toMatch(/<u>ann|<i>cap|<b>Seen/);
    expect(emptied).toContain('Nothing awaits review');
  });
});
