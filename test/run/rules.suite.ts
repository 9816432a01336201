import { z } from 'genkit';
import { configureHindsight, createHindsight, finalizeHindsightInteraction } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { create } from '../databases/current.js';
import { loans } from '../evidence/book.js';
import { codesOf, errorWith, setUp } from './set-up.js';

const adverseOutcomes = ['defaulted'];
const facts = { amount: 60_000, children: 2, applicant: { age: 17, religion: 'Zoroastrian' } };
const loan = { category: 'credit', request: 'A loan for a van', facts };
const approval = { decision: 'approve', reasons: ['I am not sure about the income'], confidenceScore: 0.2 };
const rule = (id, when, decision = 'decline', more = {}) => ({ id, when, decision, reason: `Rule ${id}`, ...more });
const afterRule = (id, when, decision = 'refer') => rule(id, when, decision, { after: true });
const [always, never] = [() => true, () => false];
const broken = ({ facts: { applicant } }) => {
  throw new Error(`No table for a ${applicant.religion}`);
};

function lender(rules, settings = {}, options = {}) {
  const database = create();
  const categories = { credit: { adverseOutcomes, rules, ...settings } };
  const made = setUp({ store: database.open(), deadlineMs: 50_000, categories, ...options });
  const model = vi.fn(async () => approval);
  return {
    ...made,
    model,
    run: (more = {}, executor = model) => made.hindsight.run({ ...loan, ...more }, executor),
    explain: ({ runId }) => made.hindsight.audit.explain({ runId }),
    stored: async () => JSON.stringify(await database.records()),
  };
}

/** For what depends on no database. */
const inMemory = (rules, settings, options) => lender(rules, settings, { store: memoryStore(), ...options });

describe('rules', () => {
  it('let the first that holds decide, with no model, and the record says what each found', async () => {
    const minor = rule('minor', async ({ facts }) => facts.applicant.age < 18);
    const { run, model, explain, finished, hindsight } = lender([
      rule('a', never),
      minor,
      rule('b', always),
      afterRule('c', always),
    ]);
    const ruled = await run();
    expect(ruled).toMatchObject({ decision: 'decline', reasons: ['Rule minor'], decidedBy: 'rule', context: '' });
    expect(ruled).not.toHaveProperty('result');
    expect(model).not.toHaveBeenCalled();
    expect(ruled.reflection).toEqual({ issues: [], improvements: [], needsReview: false });
    expect(finished).toMatchObject([{ decision: 'decline', decidedBy: 'rule', failed: false }]);
    const record = await explain(ruled);
    expect(record).toMatchObject({ decidedBy: 'rule', by: 'minor', verified: true });
    expect(record.trace).toEqual([
      { step: 'rule', id: 'a', found: 'passed' },
      { step: 'rule', id: 'minor', found: 'decided', decision: 'decline' },
    ]);
    expect(await hindsight.audit.explain({ runId: ruled.runId, format: 'markdown' })).toMatch(
      /Decided by.*minor.*Rules and triage.*passed.*no model was called/s,
    );
    expect(await hindsight.audit.replay({ runId: ruled.runId }, model)).toMatchObject({
      comparedWith: 'rule',
      differences: [{ field: 'decision', recorded: 'decline', replayed: 'approve' }],
    });
  });

  it("overrule a model, keep its answer, and raise none of the model's flags", async () => {
    const { run, model, explain, hindsight } = lender([
      afterRule('large', ({ answer }) => answer.decision === 'approve'),
    ]);
    const ruled = await run();
    expect(ruled).toMatchObject({ decision: 'refer', reasons: ['Rule large'], decidedBy: 'rule' });
    expect(ruled.result).toBe(approval);
    expect(codesOf(ruled)).toEqual([]);
    expect(await explain(ruled)).toMatchObject({
      decision: 'refer',
      confidenceScore: 0.2,
      overruled: [{ decision: 'approve', reasons: approval.reasons, decidedBy: 'model' }],
      trace: [{ id: 'large', after: true, found: 'decided' }],
      verified: true,
    });
    const replayed = await hindsight.audit.replay({ runId: ruled.runId }, model);
    expect(replayed).toMatchObject({ comparedWith: 'model', differences: [] });
    expect(await run({}, async () => ({ decision: 'Approve ' }))).toMatchObject({ decision: 'refer' });
  });

  it('leave a case to the model where none holds, and are no standard for it', async () => {
    let holds = true;
    const { run } = inMemory([rule('a', () => holds), afterRule('b', never)]);
    await run();
    holds = false;
    const left = await run();
    expect(left).toMatchObject({ decision: 'approve', reasons: approval.reasons, decidedBy: 'model' });
    expect(codesOf(left)).toEqual(['low_confidence', 'hedging']);
  });

  it.each([{ shadow: true }, { holdout: 1 }])('see the evidence with %o', async (settings) => {
    const seen = [];
    const { run, model } = inMemory([rule('a', (input) => !seen.push(input))], { links: ['amount'], ...settings });
    const { runId } = await run();
    await run();
    expect(seen[1]).toMatchObject({ facts, previous: { id: runId }, links: [{ total: 1 }] });
    expect(model.mock.calls[1]).toMatchObject(['', { memories: [] }]);
  });

  it("get the schema's output, and neither they nor the executor can change what the other gets", async () => {
    const meddle = ({ facts, links }) => {
      facts.loan.months = 0;
      links.length = 0;
    };
    const isWhole = ({ facts, links }) => facts.loan.months === 12 && links.length === 1;
    const schema = z.object({ card: z.string(), loan: z.object({ months: z.number().default(12) }) });
    const { run } = inMemory([rule('a', meddle), afterRule('b', isWhole)], { facts: schema, links: ['card'] });
    const ruled = await run({ facts: { card: 'c1', loan: {} } }, async (_, given) => [isWhole(given), meddle(given)]);
    expect(ruled).toMatchObject({ result: [true, undefined], reasons: ['Rule b'] });
  });

  it('check what triage settled', async () => {
    const triage = { acceptBelow: 0.3, declineAbove: 0.9, sample: 0 };
    const { run, model, explain, hindsight } = inMemory([afterRule('large', ({ facts }) => facts.amount > 4000)], {
      triage,
    });
    await hindsight.retainMany(loans(200).map((each) => ({ ...each, category: 'credit', text: 'A loan' })));
    await hindsight.flush();
    const safe = { debt: 10, account: 'in credit', amount: 4000, purpose: 'car', region: 'east' };
    expect(await run({ facts: safe })).toMatchObject({ decision: 'approve', decidedBy: 'estimate' });
    expect(await explain(await run({ facts: { ...safe, amount: 4001 } }))).toMatchObject({
      decision: 'refer',
      overruled: [{ decision: 'approve', decidedBy: 'estimate' }],
      trace: [{ step: 'triage' }, { id: 'large' }],
    });
    expect(model).not.toHaveBeenCalled();
  });

  it('decide a read-only run too, in which they can store nothing', async () => {
    const made = lender([rule('a', () => made.hindsight.retain({ category: 'credit', text: 'A zebra' }))]);
    expect(await made.run({ readOnly: true })).toMatchObject({ decidedBy: 'rule', stored: 'none' });
    expect(await made.stored()).not.toMatch(/zebra|Rule a/);
  });

  it('put no excluded fact into the store by a reason', async () => {
    const reason = ({ facts: { amount, applicant } }) =>
      `A ${applicant.religion.toUpperCase()} of ${applicant.age} asks for ${amount}`;
    const { run, stored } = lender([rule('a', always, 'decline', { reason })]);
    expect((await run()).reasons).toEqual(['A [excluded] of [excluded] asks for 60000']);
    expect(await stored()).not.toMatch(/zoroastrian/i);
  });

  it.each([() => '2 late payments', 'Age: under 18'])('keep a reason that quotes no excluded fact', async (reason) => {
    const { run } = inMemory([rule('a', always, 'decline', { reason })], { excludeFacts: ['children'] });
    expect((await run()).reasons).toEqual([typeof reason === 'string' ? reason : reason()]);
  });

  it('give the final decision where no record can be kept', async () => {
    const store = memoryStore();
    const { run } = inMemory([afterRule('a', always)], {}, { store });
    const error = await run({}, async () => {
      store.fault = ({ writes }) => (writes ? Promise.reject(new Error('The disk is full')) : undefined);
      return approval;
    }).catch((thrown) => thrown);
    store.fault = undefined;
    expect([error.code, error.result, error.final.decision]).toEqual(['audit_failed', approval, 'refer']);
  });
});

describe('a rule that fails', () => {
  it('refers, flags and records the case, and its error is not stored', async () => {
    const { run, model, explain, stored, events, hindsight } = lender([
      rule('table', broken),
      rule('vip', always, 'approve'),
    ]);
    const referred = await run();
    expect(referred).toMatchObject({ decision: 'refer', decidedBy: 'rule', reflection: { needsReview: true } });
    expect(codesOf(referred)).toEqual(['rule_failed']);
    expect(model).not.toHaveBeenCalled();
    expect((await explain(referred)).trace).toMatchObject([{ id: 'table', found: 'failed' }, { found: 'passed' }]);
    expect((await hindsight.reviewQueue()).runs).toMatchObject([{ id: referred.runId }]);
    expect(events).toContainEqual(
      expect.objectContaining({ type: 'rule_failed', id: 'table', error: expect.any(Error) }),
    );
    expect(await stored()).not.toContain('Zoroastrian');
  });

  it('lets a later rule, or an answer, that declines stand', async () => {
    const later = await inMemory([rule('table', broken), rule('b', always)]).run();
    expect([later.decision, later.reasons, codesOf(later)]).toEqual(['decline', ['Rule b'], ['rule_failed']]);
    const declined = await inMemory([afterRule('table', broken)]).run({}, async () => ({ decision: 'decline' }));
    expect([declined.decision, declined.decidedBy, codesOf(declined)]).toEqual(['decline', 'model', ['rule_failed']]);
  });

  it.each([
    ['throws', afterRule('a', broken)],
    ['rejects', afterRule('a', async (input) => broken(input))],
    ['never settles', afterRule('a', () => new Promise(() => undefined))],
    ['has a reason that throws', { ...afterRule('a', always, 'decline'), reason: async (input) => broken(input) }],
    ['declines with no reason', { ...afterRule('a', always, 'decline'), reason: () => [] }],
  ])("still returns the executor's result where it %s", async (_, failing) => {
    const referred = await inMemory(
      [{ ...failing, decision: 'decline' }],
      { referDecisions: ['Manual'] },
      { deadlineMs: 200 },
    ).run();
    expect([referred.decision, codesOf(referred)]).toEqual(['Manual', ['rule_failed']]);
    expect(referred.result).toBe(approval);
  });

  it('is one that is still waiting when the run is aborted', async () => {
    const controller = new AbortController();
    const { run } = inMemory([rule('a', () => new Promise(() => controller.abort()))]);
    expect(await run({ signal: controller.signal })).toMatchObject({ decision: 'refer', stored: 'primary' });
  });

  it.each([{}, { shadow: true }])(
    'is one that would clear a case on evidence that is missing, with %o',
    async (settings) => {
      const decide = async (when, isDown) => {
        const store = memoryStore();
        const { run } = inMemory([rule('a', when)], { links: ['amount'], ...settings }, { store });
        store.fault = ({ method }) =>
          isDown && ['candidates', 'cases', 'countCases'].includes(method)
            ? Promise.reject(new Error('Down'))
            : undefined;
        return (await run()).decision;
      };
      for (const when of [
        ({ risk }) => risk?.probability > 0.3,
        ({ links }) => links?.[0].adverse,
        ({ previous }) => previous,
      ])
        expect([await decide(when, false), await decide(when, true)]).toEqual(['approve', 'refer']);
      expect(await decide(({ facts }) => facts.amount < 0, true)).toBe('approve');
    },
  );
});

describe('a category with rules', () => {
  it.each([
    [[rule('a', always, 'declne')], /"declne".*adverseDecisions/],
    [[rule('a', always), rule('a', never)], /twice/],
    [[rule('a', true)], /when/],
    [[rule('a', always, 'decline', { afer: true })], /afer/],
  ])('is checked as the instance is made', (rules, message) => {
    expect(() => createHindsight({ store: memoryStore(), categories: { credit: { adverseOutcomes, rules } } })).toThrow(
      message,
    );
  });

  it('is refused by the steps, which could not apply them', async () => {
    const hindsight = configureHindsight({
      store: memoryStore(),
      categories: { credit: { rules: [rule('a', always)] } },
    });
    onTestFinished(() => hindsight.close());
    await expect(finalizeHindsightInteraction({ ...loan, response: 'Approved' })).rejects.toMatchObject({
      ...errorWith('invalid_argument'),
      message: expect.stringContaining('runWithHindsight'),
    });
  });
});
