import { describe, expect, it } from 'vitest';
import { open } from '../databases/current.js';
import { codesOf, errorWith } from '../run/set-up.js';
import { category, learner, request } from './set-up.js';

const adverse = { adverseOutcomes: ['defaulted'] };
const wrong = (reason?: string) => ({ label: 'defaulted', correct: false, reason });
/** Every third case rents, and those default. The paint says nothing. */
const loan = (i: number) => ({
  facts: { home: i % 3 === 0 ? 'rent' : 'own', paint: i % 2 === 0 ? 'red' : 'blue' },
  outcome: { label: i % 3 === 0 ? 'defaulted' : 'repaid' },
});

describe('learning in brief', () => {
  it('learns from outcomes, hides them before their time, and forgets them with the person', async () => {
    const store = open();
    const { hindsight, history, peek, now, decide, lastDecision } = learner(store, adverse);
    await history(6, (i) => ({ id: `n${i}`, subjectId: i === 5 ? 'ann' : undefined, outcome: { label: 'repaid' } }));
    const asOf = now();
    await hindsight.recordOutcome({ category, id: 'n0', ...wrong() });
    await hindsight.recordOutcome({ category, id: 'n5', ...wrong('gambling debts') });
    const { context, baseRate } = await decide({ limit: 1, facts: { amount: 1 } });
    expect(context).toContain('proved wrong in 2 of 2 judged cases. The latest reason given: "gambling debts"');
    expect(baseRate).toMatchObject({ cases: 6, adverse: 2 });
    expect((await peek({ asOf })).context).not.toMatch(/wrong|gambling/);

    const key = lastDecision()?.key ?? '';
    expect(JSON.stringify(await store.get([key]))).toContain('gambling');
    await hindsight.forget({ subjectId: 'ann' });
    const after = await peek();
    expect(after.context).not.toMatch(/gambling|judged/);
    expect(after.baseRate).toMatchObject({ cases: 5, adverse: 1 });
    expect(JSON.stringify(await store.get([key]))).not.toContain('gambling');
  });

  it('queues a flagged run until a reviewer gives a verdict', async () => {
    const { hindsight, decide } = learner(open());
    await decide({ runId: 'a' }, { confidenceScore: 0.2 });
    await decide({ runId: 'b', userId: 'ann' }, { confidenceScore: 0.2 });
    const first = await hindsight.reviewQueue({ category, limit: 1 });
    const second = await hindsight.reviewQueue({ category, after: first.next });
    expect([first, second].map(({ runs }) => runs.map(({ id }) => id))).toEqual([['a'], ['b']]);
    expect((await hindsight.reviewQueue({ tenantId: 'other' })).runs).toEqual([]);
    await hindsight.recordOutcome({ category, id: 'a', correct: true, by: 'reviewer' });
    expect((await hindsight.reviewQueue({ limit: 1 })).runs).toMatchObject([{ id: 'b' }]);
    expect(await hindsight.calibration({ category })).toMatchObject({ verdicts: 1, inUse: false });
    expect(await hindsight.calibration({ category, policyVersion: 'v2' })).toMatchObject({ verdicts: 1 });
  });
});

describe('outcomes', () => {
  it('answers a bulk delivery row by row, and counts a repeat once', async () => {
    const { hindsight, decide } = learner(open());
    await decide({ runId: 'a', caseId: 'L1' }, { confidenceScore: 0.9 });
    const row = { category, id: 'a', ...wrong() };
    const rows = [row, { ...row, id: 'x' }, row, { category, id: 'a' }, { category, caseId: 'L1', ...wrong() }];
    expect(await hindsight.recordOutcomes([...rows, null as never])).toMatchObject([
      { ok: true, ids: ['a'], stored: 'primary' },
      { ok: false, error: errorWith('not_found') },
      { ok: true, stored: 'repeated' },
      { ok: false, error: errorWith('invalid_argument') },
      { ok: true, ids: ['a'], stored: 'repeated' },
      { ok: false, error: errorWith('invalid_argument') },
    ]);
    await Promise.all([1, 2].map(() => hindsight.recordOutcome({ ...row, reason: 'sent twice at once' })));
    expect((await hindsight.calibration({ category })).verdicts).toBe(1);
  });

  it('takes back a changed verdict, with its reason and its place in the evidence', async () => {
    const { hindsight, history, lessons, now } = learner(open());
    await history(3, (i) => ({ id: `n${i}`, outcome: wrong(`reason ${i}`) }));
    const asOf = now();
    await hindsight.recordOutcome({ category, id: 'n2', correct: true });
    const [lesson] = await lessons();
    expect(lesson?.text).toMatch(/2 of 3 .*"reason 1"/);
    expect(lesson?.evidence).toEqual({ count: 2, ids: ['n1', 'n0'] });
    expect((await lessons({ asOf }))[0]?.text).toMatch(/3 of 3 .*"reason 2"/);
  });

  it("gives a case's verdict to its last decision, and not to another or to a later note", async () => {
    const { hindsight, decide } = learner(open());
    for (const [runId, decision] of Object.entries({ a: 'decline', b: 'Approve', c: 'approve' }))
      await decide({ runId, caseId: 'L1' }, { decision });
    await hindsight.retain({ category, caseId: 'L1', text: 'The customer rang.' });
    expect((await hindsight.recordOutcome({ category, caseId: 'L1', correct: false })).ids).toEqual(['b', 'c']);
  });

  it('tells apart a model, a person, a confirmation and a warning, which a later label leaves standing', async () => {
    const { hindsight, decide, peek } = learner(open());
    for (const runId of ['open', 'right', 'wrong']) await decide({ runId, request: `boat loan ${runId}` });
    await hindsight.retain({ category, text: 'boat loan memo' });
    await hindsight.recordOutcome({ category, id: 'right', label: 'repaid' });
    await hindsight.recordOutcome({ category, id: 'right', correct: true });
    await hindsight.recordOutcome({ category, id: 'wrong', correct: false });
    await hindsight.recordOutcome({ category, id: 'wrong', label: 'defaulted' });
    const { context } = await peek();
    expect(context).toMatch(/a model said \| request: "boat loan open"/);
    expect(context).toMatch(/a person said \| note: "boat loan memo"/);
    expect(context).toMatch(/outcome confirmed \| request: "boat loan right".*outcome: "repaid"/);
    expect(context).toMatch(/WARNING, not an example.*"boat loan wrong".*outcome: "defaulted"/);
  });

  it('keeps a frozen run the same through later outcomes, lessons, edits and verdicts', async () => {
    const { hindsight, history, peek, now, judged, lessons } = learner(open(), adverse);
    const at = now();
    await history(3, (i) => ({ id: `w${i}`, at, outcome: { ...wrong(`reason ${i}`), at } }));
    await history(18, (i) => ({ id: `n${i}`, ...loan(i) }));
    const { id } = await hindsight.lessons.add({ category, text: 'Ask for payslips.' });
    const frozen = { asOf: now(), facts: { home: 'rent', paint: 'red' }, runId: 'frozen' };
    const before = await peek(frozen, { confidenceScore: 0.9 });
    const known = await lessons();
    expect(before.context).toMatch(/Base rate.*payslips.*reason 2/s);

    await hindsight.recordOutcome({ category, id: 'w0', label: 'repaid', correct: true });
    await hindsight.recordOutcome({ category, id: 'n0', label: 'repaid' });
    await history(12, (i) => ({ ...loan(i), outcome: { label: i % 2 ? 'repaid' : 'defaulted' } }));
    await hindsight.lessons.retire({ category, id });
    await hindsight.lessons.add({ category, text: 'Ring the employer.', pinned: true });
    await hindsight.retain({ category, text: 'Be brief.', pinned: true });
    await judged(30, false, { confidenceScore: 0.9 });
    expect(await peek(frozen, { confidenceScore: 0.9 })).toEqual(before);
    expect(await lessons({ asOf: frozen.asOf })).toEqual(known);
    expect((await peek({ facts: frozen.facts }, { confidenceScore: 0.9 })).reflection.needsReview).toBe(true);
  });

  it("hides a blind case's outcome from precedents, the base rate and lessons", async () => {
    const { history, peek } = learner(open(), adverse);
    await history(6, (i) => ({ caseId: `L${i}`, outcome: wrong(`reason ${i}`) }));
    expect((await peek({ caseId: 'L5' })).context).toContain('reason 5');
    const { context, baseRate, memories } = await peek({ caseId: 'L5', blind: true, limit: 30 });
    expect(context).not.toContain('reason 5');
    expect(baseRate?.cases).toBe(5);
    expect(memories.find(({ caseId }) => caseId === 'L5')).not.toHaveProperty('outcome');
  });
});

describe('precedents', () => {
  it('ranks a match on a fact that predicts the outcome over a match on noise, once that is known', async () => {
    const { hindsight, history, now } = learner(open(), { ...adverse, allowFacts: ['home'] });
    const past = await history(36, (i) => ({ facts: loan(i).facts }));
    await history(1, () => ({ id: 'predictive', facts: { home: 'own', paint: 'green' } }));
    await history(1, () => ({ id: 'noise', facts: { home: 'boat', paint: 'red' } }));
    const asOf = now();
    await hindsight.recordOutcomes(past.map(({ id }, i) => ({ category, id, ...loan(i).outcome })));
    const order = async (asOf?: Date) =>
      (await hindsight.recall({ category, request, facts: { home: 'own', paint: 'red' }, limit: 99, asOf }))
        .map(({ id }) => id)
        .filter((id) => id === 'predictive' || id === 'noise');
    expect(await order()).toEqual(['predictive', 'noise']);
    expect(await order(asOf)).toEqual(['noise', 'predictive']);
  });

  it('gives a base rate as text and data, with each case counted once', async () => {
    const { hindsight, history, peek } = learner(open(), adverse);
    await history(4, () => ({ outcome: { label: 'Repaid' } }));
    expect(await hindsight.baseRate({ category, request })).toBeUndefined();
    await history(6, (i) => ({ caseId: `bad${i % 2}`, outcome: { label: 'defaulted' } }));
    await history(4, (i) => ({ caseId: `no${i % 3}`, decision: 'Declined' }));
    await history(2, () => ({ caseId: 'open' }));
    const rate = { cases: 6, adverse: 2, outcomes: { repaid: 4, defaulted: 2 }, declined: 3, open: 1 };
    const { context, baseRate, result } = await peek();
    expect([baseRate, result.baseRate, await hindsight.baseRate({ category, request })]).toEqual([rate, rate, rate]);
    expect(context).toMatch(/2 of the 6 closest cases .* ended "defaulted".* 3 declined, 1 open/);
    await history(30, () => ({ outcome: { label: 'repaid' } }));
    expect((await peek()).baseRate?.cases).toBe(25);
  });

  it('recalls the same case first, and flags another decision on it unless the first proved wrong', async () => {
    const { hindsight, decide, peek } = learner(open());
    await decide({ runId: 'first', request: 'other words', facts: { a: 1, b: 'x' } });
    await decide({ facts: { a: 2, b: 'x' } });
    const again = { runId: 'second', facts: { b: 'x', a: 1 } };
    const { memories, result, reflection } = await peek(again, { decision: 'decline' });
    expect([memories[0]?.id, result.previous?.id]).toEqual(['first', 'first']);
    expect(reflection.issues).toEqual([{ code: 'inconsistent', message: expect.stringMatching(/second.*first/) }]);
    expect(codesOf(await peek(again, { decision: 'Approve' }))).toEqual([]);
    await hindsight.recordOutcome({ category, id: 'first', correct: false });
    expect(codesOf(await peek(again, { decision: 'decline' }))).toEqual([]);
  });

  it("ends an old policy's precedents and lessons, and still counts its outcomes", async () => {
    const { hindsight, decide, peek } = learner(open(), adverse);
    for (let amount = 1; amount <= 5; amount++) {
      const { runId } = await decide({ policyVersion: 'v1', facts: { amount } });
      await hindsight.recordOutcome({ category, id: runId, ...wrong() });
    }
    expect((await peek({ policyVersion: 'v1' })).context).toContain('5 of 5 judged');
    const next = await peek({ policyVersion: 'v2', facts: { amount: 1 } }, { decision: 'decline' });
    expect([next.result.previous, next.memories, codesOf(next)]).toEqual([undefined, [], []]);
    expect(next.context).not.toContain('judged');
    expect(next.baseRate).toMatchObject({ cases: 5, adverse: 5 });
  });

  it("puts a pinned preference in each of its user's contexts, and in no one else's", async () => {
    const { hindsight, peek } = learner(open());
    await hindsight.retain({ category, userId: 'ann', text: 'Answer in Welsh.', pinned: true });
    expect((await peek({ userId: 'ann', limit: 0 })).context).toContain('Welsh');
    expect([(await peek({ userId: 'bob' })).context, (await peek()).context]).toEqual(['', '']);
  });

  it('records in shadow what it would have shown, and gives the executor none of it', async () => {
    const { history, decide, lastDecision } = learner(open(), { shadow: true });
    await history(5, () => ({ outcome: wrong() }));
    await decide();
    const { result, context, memories } = await decide();
    expect([context, result.context, result.memories]).toEqual(['', '', []]);
    expect([result.previous, result.baseRate]).toEqual([undefined, undefined]);
    expect(memories).not.toEqual([]);
    const decision = JSON.parse(lastDecision()?.body ?? '');
    expect([decision.shadow, decision.lessons]).toEqual([true, undefined]);
    expect(JSON.stringify(lastDecision()?.quotes)).toContain('Base rate');
  });

  it('names the learned state in each decision record', async () => {
    const { hindsight, history, decide, lastDecision, now } = learner(open(), adverse);
    const learned = async (asOf?: Date) => {
      await decide({ facts: { home: 'rent' }, asOf });
      return JSON.parse(lastDecision()?.body ?? '').learned;
    };
    await history(18, loan);
    const asOf = now();
    const first = await learned();
    await history(2, loan);
    await hindsight.lessons.add({ category, text: 'Ask for payslips.' });
    const second = await learned();
    expect(second.state).not.toBe(first.state);
    expect(second.weights).not.toBe(first.weights);
    expect(await learned(asOf)).toEqual({ ...first, asOf: asOf.toISOString() });
  });
});

describe('lessons and calibration', () => {
  it('merges wrong outcomes into a lesson, shown to the cases that have its fact', async () => {
    const { history, peek } = learner(open());
    await history(18, (i) => ({
      decision: i < 9 ? 'approve' : 'Approve',
      facts: loan(i).facts,
      outcome: { correct: i % 3 !== 0 },
    }));
    const renting = (await peek({ facts: { home: 'rent' }, limit: 0 })).context;
    expect(renting).toMatch(/where "home=rent" proved wrong in 6 of 6.*"approve" proved wrong in 6 of 18/s);
    expect((await peek({ facts: { home: 'own', paint: 'red' }, limit: 0 })).context).not.toContain('where');
  });

  it('counts when a lesson helped, and retires one that does not unless it is pinned', async () => {
    const { hindsight, decide, judged, lessons, peek } = learner(open());
    for (const amount of [1, 2]) await decide({ runId: `r${amount}`, facts: { amount } }, { response: 'Unclear.' });
    const hedging = async () => (await lessons()).find(({ id }) => id === 'hedging');
    await judged(2, true);
    await judged(7, false);
    const evidence = { count: 2, ids: ['r2', 'r1'] };
    expect(await hedging()).toMatchObject({ status: 'active', helped: 2, didNotHelp: 7, evidence });
    await judged(1, false);
    expect((await hedging())?.status).toBe('retired');
    expect((await peek()).context).not.toContain('hedged');
    await hindsight.lessons.pin({ category, id: 'hedging' });
    expect((await peek()).context).toContain('hedged');
  });

  it('lets a person add, pin and retire a lesson', async () => {
    const { hindsight, peek, lessons } = learner(open());
    const { id } = await hindsight.lessons.add({ category, text: 'Ask for payslips.' });
    for (const n of [1, 2, 3, 4, 4]) await hindsight.lessons.add({ category, text: `Rule ${n}.` });
    expect(await lessons()).toHaveLength(5);
    expect((await peek()).context).not.toContain('payslips');
    await hindsight.lessons.pin({ category, id });
    expect((await peek()).context).toContain('A person advises: "Ask for payslips."');
    expect((await peek({ tenantId: 'other' })).context).toBe('');
    await hindsight.lessons.retire({ category, id });
    expect((await peek()).context).not.toContain('payslips');
    await expect(hindsight.lessons.pin({ category, id: 'x' })).rejects.toMatchObject(errorWith('not_found'));
  });

  it.each([
    [0.95, false],
    [0.3, true],
  ])('goes by the record for a confidence of %s, from the thirtieth verdict', async (confidenceScore, correct) => {
    const { judged, peek } = learner(open());
    await judged(29, correct, { confidenceScore });
    expect((await peek({}, { confidenceScore })).reflection.needsReview).toBe(correct);
    await judged(1, correct, { confidenceScore });
    const { reflection } = await peek({}, { confidenceScore });
    expect(reflection.needsReview).toBe(!correct);
    expect(reflection.calibratedConfidence).toBeCloseTo(Number(correct), 0);
  });

  it('shares nothing of a private run but counts', async () => {
    const { hindsight, decide, peek, lessons, written } = learner(open(), { adverseOutcomes: ['secret'] });
    for (let i = 0; i < 6; i++) {
      const run = { userId: 'ann', runId: `secret${i}`, request: 'secret boat loan', facts: { secret: 'secret', i } };
      await decide(run, { response: 'Unclear secret.', decision: 'secret', confidenceScore: 0.2 });
      await hindsight.recordOutcome({ category, userId: 'ann', id: run.runId, ...wrong('secret'), label: 'secret' });
    }
    const others = [await peek({ userId: 'bob' }), await peek()];
    const ledger = written.filter(({ type }) => type === 'flag' || type === 'verdict');
    expect(ledger.length).toBeGreaterThan(0);
    expect(JSON.stringify([others, await lessons(), ledger])).not.toContain('secret');
    expect(others.map(({ baseRate }) => baseRate)).toEqual([undefined, undefined]);
    expect((await peek({ userId: 'ann' })).baseRate?.outcomes).toEqual({ secret: 6 });
    await hindsight.forget({ userId: 'ann' });
    expect([await lessons(), (await hindsight.calibration({ category })).verdicts]).toEqual([[], 0]);
  });
});
