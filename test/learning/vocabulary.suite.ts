import { createHindsight } from 'genkitx-hindsight';
import { describe, expect, it } from 'vitest';
import { create, open } from '../databases/current.js';
import { codesOf } from '../run/set-up.js';
import { category, learner, request, times } from './set-up.js';

const lending = { adverseOutcomes: ['charged off'], openOutcomes: ['current', 'late'] };
const maturing = { ...lending, matures: { afterDays: 30, as: 'repaid' }, judgeByOutcome: true };
const longAgo = new Date(Date.UTC(2024, 0, 1));
const facts = { amount: 1000 };
const labelled = (label: string) => ({ facts, at: longAgo, outcome: { label, at: longAgo } });
const refused = (text: RegExp) => ({ code: 'invalid_argument', message: expect.stringMatching(text) });

describe('labels', () => {
  it('are refused where a decision category has not declared them, and nothing is stored', async () => {
    const { hindsight, history } = learner(open(), lending);
    const cure = refused(/"Defaulted".*adverseOutcomes \(now "charged off"\), goodOutcomes.*openOutcomes/);
    await expect(history(2, (i) => labelled(i === 0 ? 'Fully Paid' : 'Defaulted'))).rejects.toMatchObject(cure);
    expect(await hindsight.recall({ category, request })).toEqual([]);
    await history(1, () => ({ id: 'a' }));
    const outcome = { category, id: 'a', label: 'Defaulted' };
    await expect(hindsight.recordOutcome(outcome)).rejects.toMatchObject(cure);
    expect(await hindsight.recordOutcomes([outcome])).toMatchObject([{ ok: false, error: cure }]);
    const other = await hindsight.retain({ category: 'support', text: 'A ticket', outcome: { label: 'anything' } });
    expect(other.outcome?.label).toBe('anything');
  });

  it('cannot have two meanings', () => {
    const opening = (credit: object) => () => createHindsight({ store: open(), categories: { credit } });
    expect(opening({ ...lending, goodOutcomes: ['Late '] })).toThrow(/"late" in goodOutcomes and openOutcomes/);
    expect(opening({ acceptDecisions: ['hold'], referDecisions: ['hold'] })).toThrow(/"hold" in acceptDecisions/);
    expect(opening({ ...lending, matures: { afterDays: 1, as: 'current' } })).toThrow(/Name an ending/);
  });

  it('end nothing while they are open, even past maturity, and can still be looked up', async () => {
    const { hindsight, history, peek } = learner(open(), maturing);
    await history(10, (i) => labelled(i < 2 ? 'Charged Off' : 'Fully Paid'));
    await history(10, (i) => ({ id: `open${i}`, ...labelled('Current') }));
    const { baseRate, context } = await peek({ facts });
    expect(baseRate).toMatchObject({ cases: 10, adverse: 2, open: 10 });
    expect(context).toContain('overall, 20% of 10');
    const current = await hindsight.recall({ category, where: { outcome: 'current' }, limit: 40 });
    expect(current.map(({ outcome }) => [outcome?.label, outcome?.correct])).toEqual(
      times(10, () => ['Current', undefined]),
    );
    await hindsight.recordOutcome({ category, id: 'open0', label: 'charged off' });
    expect((await peek({ facts })).baseRate).toMatchObject({ cases: 11, adverse: 3, open: 9 });
  });

  it('count as open where they were stored undeclared, and flag each run that can see them', async () => {
    const database = await create();
    const before = learner(database.open());
    await before.history(9, (i) => labelled(['charged off', 'repaid', 'Written Off'][i % 3]));
    await before.history(1, () => ({ userId: 'ann', ...labelled('my secret') }));
    const { decide, peek, lessons } = learner(database.open(), maturing);
    const { baseRate, reflection } = await decide({ facts });
    expect(baseRate).toMatchObject({ cases: 6, adverse: 3, open: 3 });
    const messages = (issues = reflection.issues) => issues.map(({ code, message }) => `${code}: ${message}`).join();
    expect(messages()).toMatch(/evidence_missing: .*undeclared: "Written Off"\. Add it to adverseOutcomes/);
    expect(messages((await peek({ facts, userId: 'bob' })).reflection.issues)).not.toContain('secret');
    expect(messages((await peek({ facts, userId: 'ann' })).reflection.issues)).toContain('my secret');
    expect((await lessons()).filter(({ source }) => source === 'reflection')).toEqual([]);

    const declared = learner(database.open(), { ...maturing, adverseOutcomes: ['charged off', 'written off'] });
    const after = await declared.peek({ facts });
    expect(after.baseRate).toMatchObject({ cases: 9, adverse: 6 });
    expect(messages(after.reflection.issues)).not.toContain('undeclared');
  });
});

describe('an undeclared decision', () => {
  it('is stored and flagged, is neither accepted nor refused, and never matures', async () => {
    let time = longAgo.getTime();
    const hindsight = createHindsight({ store: open(), now: () => new Date(time), categories: { credit: maturing } });
    const decisions = ['approve', 'decline', 'not approved', 'manual_review', 'DECLINED_FRAUD', undefined];
    const flagged = [];
    for (const [amount, decision] of decisions.entries()) {
      const answer = { response: 'Done.', decision, confidenceScore: 0.9 };
      const run = await hindsight.run(
        { category, request, facts: { amount } },
        async () => 0,
        () => answer,
      );
      flagged.push(codesOf(run).includes('unknown_decision'));
    }
    expect(flagged).toEqual([false, false, true, true, true, false]);
    time += 100 * 86_400_000;
    const memories = await hindsight.recall({ category, request, facts, limit: 10 });
    expect(memories).toHaveLength(6);
    expect(memories.filter(({ outcome }) => outcome).map(({ decision }) => decision)).toEqual(['approve']);
    const report = await hindsight.monitor({ category });
    expect([report.acceptanceRate, report.outcomes]).toEqual([0.5, { repaid: 1 }]);
    expect((await hindsight.calibration({ category })).verdicts).toBe(1);
    await hindsight.close();
  });
});

describe('an outcome counts once', () => {
  it.each([undefined, new Date(Date.UTC(2025, 2, 5))])('when three instances send it at once, at %s', async (at) => {
    const database = await create();
    const senders = times(3, () => learner(database.open(), lending));
    const [{ decide, hindsight }] = senders;
    const { runId } = await decide({ caseId: 'L-1' }, { confidenceScore: 0.9 });
    const outcome = { category, caseId: 'L-1', label: 'charged off', correct: false, at };
    const receipts = await Promise.all(senders.map((each) => each.hindsight.recordOutcome(outcome)));
    expect(receipts.map(({ stored }) => stored).sort()).toEqual(['primary', 'repeated', 'repeated']);
    expect((await hindsight.audit.explain({ runId }))?.outcomes).toHaveLength(1);
    expect((await hindsight.calibration({ category })).verdicts).toBe(1);
    expect((await hindsight.audit.verify({})).problems).toEqual([]);
  });

  it.each(['caseId', 'id'])('when its case was decided twice, and it comes by %s', async (by) => {
    const { decide, hindsight, history, peek } = learner(open(), { ...lending, judgeByOutcome: true });
    await history(4, () => labelled('repaid'));
    for (const runId of ['a', 'b']) await decide({ runId, caseId: 'L-1', facts }, { confidenceScore: 0.9 });
    for (const target of by === 'id' ? [{ id: 'a' }, { id: 'b' }] : [{ caseId: 'L-1' }])
      await hindsight.recordOutcome({ category, ...target, label: 'charged off' });
    const report = await hindsight.monitor({ category });
    expect([report.runs, report.outcomes]).toEqual([2, { 'charged off': 1 }]);
    expect((await hindsight.calibration({ category })).verdicts).toBe(1);
    expect((await peek({ facts })).context).toContain('overall, 20% of 5');
  });

  it('when a case that was decided twice matures, and by its last decision', async () => {
    let time = longAgo.getTime();
    const hindsight = createHindsight({ store: open(), now: () => new Date(time++), categories: { credit: maturing } });
    const cases = { twice: ['approve', 'approve'], reversed: ['approve', 'decline'] };
    for (const [caseId, decisions] of Object.entries(cases)) {
      for (const decision of decisions) {
        const answer = { response: 'Done.', decision, confidenceScore: 0.9 };
        await hindsight.run(
          { category, request, caseId, facts },
          async () => 0,
          () => answer,
        );
      }
    }
    time += 100 * 86_400_000;
    expect((await hindsight.monitor({ category })).outcomes).toEqual({ repaid: 1 });
    expect((await hindsight.calibration({ category })).verdicts).toBe(1);
    await hindsight.recordOutcome({ category, caseId: 'twice', label: 'charged off' });
    expect((await hindsight.calibration({ category })).bins[9]).toMatchObject({ verdicts: 1, right: 0 });
    await hindsight.close();
  });
});
