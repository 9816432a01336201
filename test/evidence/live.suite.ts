import { describe, expect, it } from 'vitest';
import { isRemote, open } from '../databases/current.js';
import { category, learner, times } from '../learning/set-up.js';
import { DAY, loans } from './book.js';

const adverseOutcomes = ['defaulted'];
const labelsOf = ({ memories }) => memories.map(({ outcome }) => outcome?.label);

async function lender(settings = {}, resolved = 150) {
  const made = learner(open(), { adverseOutcomes, ...settings });
  const book = loans(resolved);
  await made.history(resolved, (i) => book[i]);
  return made;
}

describe('with open runs piled up', () => {
  it('most places go to resolved cases, of both endings, while recall keeps its order', async () => {
    const { hindsight, decide, peek } = await lender();
    for (const { facts } of loans(isRemote ? 25 : 120, 8)) await decide({ facts });
    let [mixed, openInRecall] = [0, 0];
    for (const { facts } of loans(12, 9)) {
      const run = await peek({ facts });
      expect(run.memories).toHaveLength(4);
      expect(labelsOf(run).filter(Boolean).length).toBeGreaterThanOrEqual(3);
      if (Object.keys(run.baseRate.outcomes).length === 2 && ++mixed)
        expect(labelsOf(run)).toEqual(expect.arrayContaining(['defaulted', 'repaid']));
      const recalled = await hindsight.recall({ category, request: 'boat loan', facts });
      if (recalled.filter(({ outcome }) => !outcome).length > 1) openInRecall++;
    }
    expect(Math.min(mixed, openInRecall)).toBeGreaterThan(5);
  });

  it('the same case comes first, and a near twin is shown however many resolved runs share the request', async () => {
    const { history, decide, peek } = await lender({}, 40);
    const facts = { debt: 50, account: 'none', amount: 5000, purpose: 'car', region: 'east' };
    await history(1, () => ({
      id: 'twin',
      text: 'Case',
      facts: { ...facts, amount: 5050 },
      outcome: { label: 'repaid' },
    }));
    await history(40, (i) => ({
      facts: { ...facts, debt: 51 + (i % 3), region: 'west' },
      outcome: { label: 'repaid' },
    }));
    await decide({ runId: 'before', facts });
    const ids = (await peek({ facts })).memories.map(({ id }) => id);
    expect(ids[0]).toBe('before');
    expect(ids).toContain('twin');
  });

  it("a note keeps its place, and an old policy's resolved runs take none", async () => {
    const { hindsight, decide, peek } = learner(open(), { adverseOutcomes });
    for (const i of [1, 2, 3, 4]) {
      await decide({ runId: `old${i}`, policyVersion: '1', facts: { debt: i } });
      await hindsight.recordOutcome({ category, id: `old${i}`, label: 'repaid' });
    }
    await hindsight.retainMany(times(5, (i) => ({ category, text: `boat loan ${i}`, outcome: { label: 'repaid' } })));
    await hindsight.retain({ category, id: 'rule', text: 'A boat loan needs a survey' });
    const ids = (await peek({ request: 'boat loan survey', policyVersion: '2' })).memories.map(({ id }) => id);
    expect(ids).toContain('rule');
    expect(ids.join()).not.toContain('old');
  });
});

describe("a subject's own cases", () => {
  const unlike = { debt: 99, account: 'overdrawn', amount: 777_777, purpose: 'marina', region: 'abroad' };
  const [{ facts }] = loans(1, 3);
  async function returning(settings = {}) {
    const made = await lender(settings, 40);
    await made.decide(
      { runId: 'first', caseId: 'L1', subjectId: 's1', facts: unlike, policyVersion: '1' },
      { response: 'Owns a yacht.' },
    );
    await made.hindsight.recordOutcome({ category, id: 'first', label: 'defaulted' });
    return made;
  }

  it('are shown however unlike they are, under any policy, and behind any number of later ones', async () => {
    const { history, peek } = await returning();
    await history(8, (i) => ({ subjectId: 's1', facts: { ...facts, debt: i } }));
    const { context, memories } = await peek({ subjectId: ['s9', 's1'], facts, policyVersion: '1' });
    expect(memories.map(({ id }) => id)).toContain('first');
    expect(context).toMatch(/earlier cases \(9 in all, of which 1 ended badly\):\n\* .*marina.*defaulted/);
    expect((await peek({ subjectId: 's1', facts, policyVersion: '2' })).context).toMatch(/marina.*defaulted/);
    expect((await peek({ subjectId: 's2', facts, policyVersion: '2' })).context).not.toContain('marina');
  });

  it('follow freeText, blind, asOf, privacy and erasure, and are in the decision record', async () => {
    const { hindsight, decide, peek } = await returning({ freeText: false });
    const own = { subjectId: 's1', facts };
    await decide({ ...own, userId: 'u1', facts: { ...unlike, purpose: 'private' } });
    const { context, runId } = await decide({ ...own, subjectId: ['s1'] });
    expect(context).toContain('marina');
    expect(context).not.toMatch(/yacht|private/);
    expect((await hindsight.audit.explain({ runId })).context).toBe(context);
    expect((await peek({ ...own, caseId: 'L1', blind: true })).context).not.toMatch(/marina.*defaulted/);
    expect((await peek({ ...own, asOf: '2025-01-01' })).context).toBe('');
    await hindsight.forget({ subjectId: 's1' });
    expect((await peek(own)).context).not.toContain('marina');
  });

  it('can be listed with no request, and by outcome', async () => {
    const { hindsight, history } = await returning();
    await history(1, () => ({ id: 'second', subjectId: 's1', facts }));
    const ids = async (where) => (await hindsight.recall({ category, where, limit: 100 })).map(({ id }) => id);
    expect(await ids({ subjectId: 's1' })).toEqual(['second', 'first']);
    expect(await ids({ subjectId: 's1', outcome: 'Defaulted' })).toEqual(['first']);
    const defaults = loans(40).filter(({ outcome }) => outcome.label === 'defaulted');
    expect(await ids({ outcome: 'defaulted' })).toHaveLength(defaults.length + 1);
    await expect(hindsight.recall({ category })).rejects.toThrow('request');
  });
});

describe('where only bad endings are reported', () => {
  const start = Date.UTC(2025, 0, 1);
  const matures = { afterDays: 30, as: 'repaid' };
  async function payments(settings = {}) {
    const made = learner(open(), { adverseOutcomes, ...settings });
    const at = new Date(start);
    const lost = { label: 'defaulted', at: new Date(start + DAY) };
    await made.history(100, (i) => ({
      id: `p${i}`,
      at,
      facts: { amount: 100 + i },
      outcome: i % 10 === 0 ? lost : undefined,
    }));
    await made.history(1, () => ({ id: 'declined', at, facts: { amount: 150.5 }, decision: 'decline' }));
    return made;
  }

  it('the base rate counts the unlabelled, and gives the overall rate', async () => {
    const { context, baseRate } = await (await payments()).peek({ facts: { amount: 150 } });
    expect(baseRate).toMatchObject({ cases: 10, adverse: 10, open: 90, declined: 1 });
    expect(context).toContain('10 of the 100 closest cases are known to have ended "defaulted"; overall, 10% of 100.');
  });

  it('no news becomes good news once a case has matured, and not before', async () => {
    const { hindsight, peek } = await payments({ matures });
    const rateAt = (days) =>
      hindsight.baseRate({ category, request: '', facts: { amount: 150 }, asOf: new Date(start + days * DAY) });
    expect((await rateAt(30)).outcomes).toEqual({ repaid: 22, defaulted: 3 });
    expect((await rateAt(29)).outcomes).toEqual({ defaulted: 10 });
    const { context } = await peek({ facts: { amount: 151 } });
    expect(context).toMatch(/overall, 10% of 100.*outcome: "repaid" \(no news in time\)/s);
    const matured = await hindsight.recall({ category, where: { outcome: 'repaid' }, limit: 200 });
    expect(matured).toHaveLength(90);
    expect(matured[0].outcome).toEqual({
      label: 'repaid',
      at: new Date(start + 30 * DAY).toISOString(),
      presumed: true,
    });
  });

  it('a case that was accepted and then declined does not mature', async () => {
    const { hindsight, history } = await payments({ matures });
    await history(2, (i) => ({
      caseId: 'c',
      at: new Date(start),
      facts: { amount: 7 },
      decision: ['approve', 'decline'][i],
    }));
    const found = await hindsight.recall({ category, where: { facts: { amount: 7 } } });
    expect(found.map(({ outcome }) => outcome)).toEqual([undefined, undefined]);
  });

  it('late news overrules that, also for a second run of the case', async () => {
    const { hindsight, history } = await payments({ matures });
    await history(2, (i) => ({ id: `twice${i}`, caseId: 'c', at: new Date(start), facts: { amount: 7 } }));
    await hindsight.recordOutcome({ category, id: 'twice0', label: 'defaulted' });
    const found = await hindsight.recall({ category, where: { facts: { amount: 7 } } });
    expect(found.map(({ outcome }) => outcome?.label).sort()).toEqual(['defaulted', undefined]);
  });
});

describe('judgeByOutcome', () => {
  const judging = (more = {}) => learner(open(), { adverseOutcomes, judgeByOutcome: true, ...more });
  const verdictsOf = async ({ hindsight }, asOf) => {
    const { bins } = await hindsight.calibration({ category, asOf });
    return [bins[9].right, bins[9].verdicts];
  };
  const sure = { confidenceScore: 0.95 };

  it('feeds calibration, lessons and warnings from labels, and leaves declined cases unjudged', async () => {
    const made = judging();
    const { hindsight, decide, lessons, peek } = made;
    const cases = [
      ['approve', 'defaulted'],
      ['approve', 'defaulted'],
      ['approve', 'repaid'],
      ['decline', 'repaid'],
      ['review', 'defaulted'],
    ];
    for (const [i, [decision, label]] of cases.entries()) {
      await decide({ runId: `r${i}`, facts: { debt: i } }, { ...sure, decision });
      await hindsight.recordOutcome({ category, id: `r${i}`, label });
    }
    expect(await verdictsOf(made)).toEqual([1, 3]);
    expect(await lessons()).toMatchObject([{ text: expect.stringContaining('wrong in 2 of 3') }]);
    expect((await peek({ facts: { debt: 0 } })).context).toContain('proved wrong');
    await hindsight.recordOutcome({ category, id: 'r0', correct: true });
    await hindsight.recordOutcome({ category, id: 'r3', correct: false });
    expect(await verdictsOf(made)).toEqual([2, 4]);
  });

  it('counts a matured case as right from that day, with no job, until news says otherwise', async () => {
    const made = judging({ matures: { afterDays: 30, as: 'repaid' } });
    const { hindsight, decide, now } = made;
    for (const runId of ['quiet', 'early', 'late', 'retried']) await decide({ runId, facts: { runId } }, sure);
    await decide({ runId: 'retried', facts: { runId: 'retried' } }, { ...sure, decision: 'decline' });
    const later = (days) => new Date(now().getTime() + days * DAY);
    expect(await verdictsOf(made)).toEqual([0, 0]);
    await hindsight.recordOutcome({ category, id: 'early', label: 'defaulted' });
    await hindsight.recordOutcome({ category, id: 'late', label: 'defaulted', at: later(40) });
    expect(await verdictsOf(made, later(50))).toEqual([1, 3]);
    expect(await verdictsOf(made, later(35))).toEqual([2, 3]);
    expect(await verdictsOf(made)).toEqual([0, 1]);
  });

  it('lets a mistaken label be withdrawn, with the verdict that came of it, and keeps the history', async () => {
    const made = judging();
    const { hindsight, decide, now } = made;
    await decide({ runId: 'r', caseId: 'c', facts: { debt: 1 } }, sure);
    await hindsight.recordOutcome({ category, id: 'r', label: 'defaulted' });
    const before = now();
    await hindsight.recordOutcome({ category, caseId: 'c', label: null, by: 'ops' });
    expect((await hindsight.recordOutcome({ category, caseId: 'c', label: null, by: 'ops' })).stored).toBe('repeated');
    const defaults = (asOf) => hindsight.recall({ category, where: { outcome: 'defaulted' }, asOf });
    expect([await defaults(), await defaults(before)]).toMatchObject([[], [{ id: 'r' }]]);
    expect((await hindsight.recall({ category, request: 'boat' }))[0].outcome).toBeUndefined();
    expect([await verdictsOf(made), await verdictsOf(made, before)]).toEqual([
      [0, 0],
      [0, 1],
    ]);
    expect(await hindsight.audit.explain({ runId: 'r' })).toMatchObject({
      outcome: undefined,
      outcomes: [{ label: 'defaulted' }, { withdrawn: ['label'] }],
    });
    expect((await hindsight.audit.verify()).problems).toEqual([]);
  });
});
