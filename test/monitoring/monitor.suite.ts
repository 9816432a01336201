import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it, onTestFinished } from 'vitest';
import { create } from '../databases/current.js';
import { loans } from '../evidence/book.js';
import { category, learner } from '../learning/set-up.js';

const monitorFacts = { sex: true, age: [25, 62] };

/** Under 25, one in two is declined; of the rest, one in ten. Every third approval defaults. */
async function lender(settings = {}) {
  const database = create();
  const made = learner(database.open(), { adverseOutcomes: ['defaulted'], monitorFacts, risk: false, ...settings });
  const runs = [];
  for (const [i, { facts }] of loans(44).entries()) {
    const age = i < 20 ? 22 : i < 40 ? 40 : 70;
    const decision = i % (age < 25 ? 2 : 10) === 0 ? 'Decline' : 'approve';
    const run = {
      runId: `r${i}`,
      subjectId: `s${i}`,
      userId: i % 11 === 5 ? 'u1' : undefined,
      policyVersion: i < 30 ? 'a' : 'b',
    };
    runs.push(await made.decide({ ...run, facts: { ...facts, Age: age, sex: 'xenon' } }, { decision }));
    if (decision === 'approve')
      await made.hindsight.recordOutcome({
        category,
        userId: run.userId,
        id: run.runId,
        label: i % 3 === 0 ? 'defaulted' : 'repaid',
      });
  }
  return { ...made, database, runs, report: (more = {}) => made.hindsight.monitor({ category, ...more }) };
}

describe('a report', () => {
  it('counts decisions and outcomes by policy and group, private runs too, and hides a small group', async () => {
    const { report, decide, history } = await lender();
    await decide({ runId: 'r1', subjectId: 's1', policyVersion: 'a', facts: { age: 22, sex: 'xenon' } });
    await history(3, () => ({ facts: { age: 22 }, outcome: { label: 'repaid' } }));
    const all = await report();
    expect(all).toMatchObject({
      runs: 44,
      decisions: { approve: 31, decline: 13 },
      outcomes: { repaid: 21, defaulted: 10 },
      acceptanceRate: 31 / 44,
    });
    expect(all.policies.map(({ policyVersion, runs }) => [policyVersion, runs]).sort()).toEqual([
      ['a', 30],
      ['b', 14],
    ]);
    expect(all.periods).toMatchObject([{ from: '2025-03-04T00:00:00.000Z', runs: 44 }]);
    expect(all.groups).toMatchObject([
      { fact: 'sex', value: 'xenon', runs: 44, ratio: 1 },
      { fact: 'age', value: '25 to under 62', runs: 20, accepted: 18, ratio: 1, underFourFifths: false },
      {
        fact: 'age',
        value: 'under 25',
        runs: 20,
        accepted: 10,
        ratio: 10 / 18,
        underFourFifths: true,
        adverseRate: 0.3,
      },
    ]);
    expect(all.hiddenGroups).toEqual([{ fact: 'age', cases: 4 }]);
    const empty = {
      runs: 0,
      decisions: {},
      outcomes: {},
      by: 'day',
      periods: [],
      policies: [],
      drift: [],
      groups: [],
      hiddenGroups: [],
      proxies: [],
      unmeasured: ['drift', 'fairness', 'fairness', 'quality'].map((part) => expect.objectContaining({ part })),
    };
    expect([await report({ since: '2030-01-01' }), await report({ tenantId: 'other' })]).toEqual([empty, empty]);
  });

  it('keeps a monitored fact from everything else, and loses it with its person', async () => {
    const { hindsight, database, runs, report } = await lender();
    const seen = [
      runs,
      await hindsight.recall({ category, request: 'boat' }),
      await hindsight.audit.explain({ runId: 'r9' }),
    ];
    expect(JSON.stringify(seen)).not.toMatch(/xenon|"Age"|Age=/);
    const kept = async () => (await database.records()).filter((record) => JSON.stringify(record).includes('xenon'));
    expect(await kept()).toHaveLength(44);
    await hindsight.forget({ subjectId: 's2' });
    expect(await kept()).toHaveLength(43);
    expect((await report()).groups[0].runs).toBe(43);
    expect((await hindsight.audit.verify()).problems).toEqual([]);
  });

  it('has a holdout whose runs get no memory, keep their arm on a retry, and record what they missed', async () => {
    const { hindsight, runs, decide, report } = await lender({ holdout: 0.3, judgeByOutcome: true });
    const held = runs.filter(({ heldOut }) => heldOut);
    expect(held.length).toBeGreaterThan(5);
    expect(held.length).toBeLessThan(22);
    for (const { context, result } of held)
      expect([context, result.context, result.memories, result.baseRate]).toEqual(['', '', [], undefined]);
    const { runId } = held.at(-1);
    expect(await hindsight.audit.explain({ runId })).toMatchObject({
      heldOut: true,
      context: expect.stringContaining('Past cases'),
    });
    const { holdout } = await report();
    expect(holdout).toMatchObject({ finding: 'too early to tell', acceptance: { without: { runs: held.length } } });
    expect([holdout.withMemory.runs + holdout.without.runs, holdout.withMemory.right + holdout.without.right]).toEqual([
      31, 21,
    ]);
    expect((await decide({ subjectId: runId.replace('r', 's') })).heldOut).toBe(true);
  });
});

describe('drift in a report', () => {
  it('is that of the last runs against an undated import, whatever is noted later', async () => {
    const { hindsight, history, decide } = learner(create().open(), { risk: false, monitorFacts: { sex: true } });
    await history(40, () => ({ facts: { verified: 1 } }));
    for (let i = 0; i < 30; i++) {
      const [sex, decision] = i < 10 ? [null, 'decline'] : ['f', 'approve'];
      await decide({ facts: { verified: i % 3 ? 0 : 1, sex }, limit: 0 }, { decision });
    }
    await history(1, () => ({ text: 'A later note' }));
    expect(await hindsight.monitor({ category })).toMatchObject({
      drift: [{ fact: 'verified', alarm: true, cases: 30, before: 40, since: '2025-03-04T00:00:00.000Z' }],
      groups: [
        { value: 'f', runs: 20, reference: true },
        { value: '(not given)', runs: 10, ratio: 0, alarm: true },
      ],
    });
  });
});

describe('maturity in a report', () => {
  it('leaves a young case that ended badly out of the rate', async () => {
    const settings = { adverseOutcomes: ['defaulted'], risk: false, matures: { afterDays: 30, as: 'repaid' } };
    const { hindsight, decide } = learner(create().open(), { ...settings, holdout: 0.5, judgeByOutcome: true });
    for (const runId of ['a', 'b', 'c']) await decide({ runId });
    await hindsight.recordOutcome({ category, id: 'a', label: 'defaulted' });
    const report = await hindsight.monitor({ category });
    expect(report).toMatchObject({ outcomes: { defaulted: 1 }, immature: 3, periods: [{ immature: 3 }] });
    expect([report.adverseRate, report.periods[0].adverseRate, report.holdout.difference]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect(report.holdout.withMemory.runs + report.holdout.without.runs).toBe(0);
  });

  it('is reckoned to the millisecond, and a case with two runs ends once', async () => {
    let now = Date.UTC(2025, 0, 1, 9);
    const credit = { adverseOutcomes: ['defaulted'], risk: false, matures: { afterDays: 30, as: 'repaid' } };
    const hindsight = createHindsight({ store: create().open(), now: () => new Date(now), categories: { credit } });
    onTestFinished(() => hindsight.close());
    for (const [hours, caseId] of [
      [0, 'a'],
      [1, 'b'],
      [2, 'twice'],
      [4, 'c'],
      [5, 'twice'],
      [72, 'd'],
    ]) {
      now = Date.UTC(2025, 0, 1, 9 + hours);
      await hindsight.run({ category, caseId, request: 'A loan' }, async () => ({ decision: 'approve' }));
    }
    const outcomesAt = async (time) => {
      now = time;
      return (await hindsight.monitor({ category })).outcomes;
    };
    expect(await outcomesAt(Date.UTC(2025, 0, 31, 13) - 1)).toEqual({ repaid: 2 });
    expect(await outcomesAt(Date.UTC(2025, 0, 31, 13))).toEqual({ repaid: 3 });
    expect(await outcomesAt(Date.UTC(2025, 5, 1))).toEqual({ repaid: 5 });
  });
});
