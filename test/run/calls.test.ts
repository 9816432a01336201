import {
  configureHindsight,
  createHindsight,
  createRouter,
  finalizeHindsightInteraction,
  retrieveRelevantMemories,
} from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { codesOf, credit, setUp } from './set-up.js';

const lending = { categories: { credit: { adverseOutcomes: ['defaulted'] } } };
const refusal = (words: string) => ({ code: 'invalid_argument', message: expect.stringContaining(words) });

describe('a run without finalize', () => {
  it('reads the decision, confidence and reasons by field name', async () => {
    const { hindsight } = setUp();
    const run = await hindsight.run(credit, async () => ({
      decision: 'decline',
      confidence: 0.1,
      reason: 'High debt',
    }));
    expect(codesOf(run)).toEqual(['low_confidence']);
    expect(await hindsight.recall(credit)).toMatchObject([
      { decision: 'decline', confidenceScore: 0.1, reasons: ['High debt'] },
    ]);
  });

  it.each([false, 0, null, '', { approved: false }, 'x'.repeat(600)])(
    'flags odd decision %#, as one with finalize does',
    async (decision) => {
      const { hindsight, decide } = setUp(lending);
      expect(codesOf(await hindsight.run(credit, async () => ({ decision })))).toContain('unknown_decision');
      expect(codesOf(await decide({}, { decision }))).toContain('unknown_decision');
    },
  );
});

describe('a category that is nearly a configured one', () => {
  const categories = { credit: {}, 'card-fraud': {}, tier1: {}, 'loans-uk': {}, card: {}, policy: {}, plan_a: {} };

  it.each([
    'Credit',
    ' credit',
    'credits',
    'credt',
    'cerdit',
    'card_fraud',
    'cardFraud',
    'card-frud',
    'tier-1',
    'policies',
  ])('is refused: %j', async (category) => {
    await expect(setUp({ categories }).decide({ category })).rejects.toMatchObject(refusal('is nearly "'));
  });

  it.each(['credit-uk', 'tier2', 'tier10', 'loans-us', 'cart', 'plan_b', 'debit', '信用'])(
    'is not %j',
    async (category) => {
      expect((await setUp({ categories }).decide({ category })).stored).toBe('primary');
    },
  );

  it('is refused by each call, while audit and erasure reach what it holds', async () => {
    const scope = { category: 'Credit' };
    const before = setUp();
    await before.decide({ ...scope, subjectId: 'ann', runId: 'r' });
    const h = createHindsight({ store: before.store, categories });
    const calls = [
      () => h.retain({ ...scope, text: 'x' }),
      () => h.recall({ ...scope, request: 'x' }),
      () => h.baseRate({ ...scope, request: 'x' }),
      () => h.assess({ ...scope, facts: {} }),
      () => h.reflect({ ...scope, question: 'x' }),
      () => h.recordOutcome({ ...scope, id: 'r', label: 'repaid' }),
      () => h.corrections.lookup({ ...scope, key: 'x' }),
      () => h.incidents.report({ ...scope, userId: 'u', kind: 'late' }),
      () => h.lessons.add({ ...scope, text: 'x' }),
      () => h.calibration(scope),
      () => h.monitor(scope),
      () => h.stats(scope),
    ];
    for (const call of calls) await expect(call()).rejects.toMatchObject(refusal('nearly "credit"'));
    expect(JSON.stringify(await h.audit.list(scope))).toContain('boat loan');
    await h.forget({ subjectId: 'ann' });
    expect(await before.recalledIds(scope)).toEqual([]);
  });
});

describe('an option that would do nothing', () => {
  it('is refused, with the name that was meant', async () => {
    const { hindsight: h, decide } = setUp();
    const router = createRouter({ tiers: [{ name: 'a', model: 'a', price: { input: 1, output: 1 } }] });
    const { category } = credit;
    const calls = {
      '"loss"': () => h.recordOutcome({ category, id: 'r', label: 'defaulted', loss: 4200 }),
      'mean subjectId?': () => decide({ subject_id: 'ann' }),
      'mean tenantId?': () => h.recall({ ...credit, tenant: 'north' }),
      'mean pinned?': () => h.retainMany([{ category, text: 'x', pined: true }]),
      'mean reason?': () => h.retain({ category, text: 'x', outcome: { label: 'repaid', reasons: 'x' } }),
      '"where"': () => h.assess({ category, facts: {}, where: {} }),
      '"dryRun"': () => h.remove({ category, id: 'x', dryRun: true }),
      'mean userId?': () => router.choose({ prompt: 'x', userID: 'u' }),
      'Pass its caseId': () => decide({ blind: true }),
      'blind hides': () => h.assess({ category, facts: {}, blind: true }),
    };
    for (const [words, call] of Object.entries(calls)) await expect(call()).rejects.toMatchObject(refusal(words));
  });

  it('is not a field of a case, a memory or a result that is spread into the call', async () => {
    const { hindsight: h, decide } = setUp();
    const run = await decide({ id: 'L1', text: 'Boat', outcome: 'repaid', facts: { amount: 1 } });
    expect((await h.recordOutcome({ ...run, category: 'credit', id: run.runId, label: 'repaid' })).ids).toEqual([
      run.runId,
    ]);
    const [memory] = await h.recall(credit);
    expect((await h.retain({ ...memory, id: 'copy' })).id).toBe('copy');
    await expect(h.remove({ ...memory, dryRun: true })).rejects.toMatchObject(refusal('"dryRun"'));
    expect(await h.remove(memory)).toEqual({ removed: 1 });
  });
});

describe("a run's own time", () => {
  const at = (time: string) => `2025-03-03T${time}:00.000Z`;

  it('sets link windows, and leaves later cases out of them', async () => {
    const { hindsight, decide } = setUp({ categories: { credit: { links: ['card'] } } });
    const facts = { card: 'C1' };
    const seen = [];
    for (const time of ['08:00', '12:00', '12:30', '10:00']) {
      const [link] = (await decide({ facts, at: at(time) })).links;
      seen.push([link.cases.hour, link.total]);
    }
    expect(seen).toEqual([
      [0, 0],
      [0, 1],
      [1, 2],
      [0, 1],
    ]);
    expect((await hindsight.assess({ category: 'credit', facts, at: at('12:40') })).links[0].cases.hour).toBe(2);
  });

  it("keeps a subject's later cases out of their earlier ones", async () => {
    const { decide } = setUp();
    await decide({ subjectId: 'ann', request: 'car', at: at('12:00') });
    const peek = async (time) => (await decide({ subjectId: 'ann', at: at(time), readOnly: true })).context;
    expect(await peek('13:00')).toContain('earlier cases');
    expect(await peek('11:00')).not.toContain('earlier cases');
  });

  it('dates the memory, while the audit record says when it was decided', async () => {
    const { hindsight, decide } = setUp();
    const { runId } = await decide({ at: at('08:00') });
    expect(await hindsight.recall(credit)).toMatchObject([{ at: at('08:00') }]);
    expect(await hindsight.audit.explain({ runId })).toMatchObject({
      at: expect.stringMatching(/^2025-03-04/),
      caseAt: at('08:00'),
    });
    expect((await hindsight.audit.verify()).problems).toEqual([]);
    await expect(decide({ at: '2052-03-03' })).rejects.toMatchObject(refusal('over a day from now'));
  });

  it('is taken by the step functions', async () => {
    onTestFinished(configureHindsight({ store: memoryStore() }).close);
    const options = { ...credit, caseId: 'L1', at: at('08:00') };
    await finalizeHindsightInteraction({ ...options, response: 'Approved.' });
    expect(await retrieveRelevantMemories(options)).toMatchObject([{ at: at('08:00') }]);
  });
});
