import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, test } from 'vitest';
import { holdoutArm } from '../../src/decide/holdout.js';
import { triage } from '../../src/decide/rules/triage.js';

const base = { adverseOutcomes: ['defaulted'], costs: { acceptedBad: 3, declinedGood: 1 }, triage: { sample: 0 } };
const RISK = { probability: 0.02, overall: 0.3, cases: 1000, auc: 0.8, unusual: [], reasons: ['debt is 9'] };

function triaged({ settings, risk, own, heldOut, runId = 'r', ...input } = {}) {
  const attempt = {
    category: { ...base, ...settings },
    runId,
    case: { tenantId: 'default', category: 'credit', ...own },
    monitored: { arm: { heldOut } },
  };
  return triage(attempt, { facts: { amount: 9 }, risk: { ...RISK, ...risk }, ...input });
}

test("the model gets the cases whose odds are within three times the cut-off's", () => {
  const at = (probability, settings) => triaged({ risk: { probability }, settings }).trace.decision;
  expect([0.099, 0.101, 0.499, 0.501].map((each) => at(each))).toEqual(['approve', undefined, undefined, 'decline']);
  expect(at(0.15, { triage: { acceptBelow: 0.2 }, acceptDecisions: ['Allow'] })).toBe('Allow');
  expect(at(0.3, { costs: ({ amount }) => ({ acceptedBad: amount, declinedGood: 1 }) })).toBe('decline');
  expect([0.02, 0.9].map((probability) => triaged({ risk: { probability } }).reasons)).toEqual([[], ['debt is 9']]);
});

test.each([
  ['unlike', { risk: { unusual: ['debt'] } }],
  ['missing', { evidenceMissing: 'No links.' }],
  ['attachments', { own: { inputs: 'digest' } }],
  ['held out', { heldOut: true }],
  ['shadow', { settings: { shadow: true } }],
  ['no reason', { risk: { probability: 0.9, reasons: [] } }],
  ['too few', { risk: { cases: 99 } }],
  ['too few', { risk: { probability: 0.0001 }, settings: { costs: { acceptedBad: 500, declinedGood: 1 } } }],
  ['of one kind', { risk: { overall: 0.01 } }],
  ['chance', { risk: { auc: 0.62 } }],
  ['person', { previous: { decidedBy: 'person', decision: 'decline' } }],
  ['costs', { settings: { costs: (facts) => facts.no.such } }],
  ['costs', { settings: { costs: () => ({ acceptedBad: 0, declinedGood: 1 }) } }],
  ['costs', { settings: { costs: () => Promise.reject(new Error('late')) } }],
])('it passes a case on, and says "%s"', (why, how) => {
  expect(triaged(how).trace).toEqual({ step: 'triage', found: 'passed', note: expect.stringContaining(why) });
});

test('the sample goes by the case, and not by its run or the holdout', () => {
  const cases = Array.from({ length: 2000 }, (_, i) => ({ tenantId: 'default', category: 'credit', caseId: `L${i}` }));
  const sample = (runId) =>
    cases.filter((own) => triaged({ own, runId, settings: { triage: true } }).trace.found === 'sampled');
  const first = sample('a');
  expect(sample('b')).toEqual(first);
  expect(first.length / cases.length).toBeCloseTo(0.05, 1.6);
  expect(first.filter((own) => holdoutArm(own, 'a', 0.5).heldOut).length / first.length).toBeCloseTo(0.5, 0.5);
});

test.each([
  ['needs a cut-off', { costs: undefined, triage: { acceptBelow: 0.1 } }],
  ['adverseOutcomes', { adverseOutcomes: undefined }],
  ['risk: false', { risk: false }],
  ['above declineAbove', { triage: { acceptBelow: 0.4, declineAbove: 0.3 } }],
  ['above declineAbove', { triage: { acceptBelow: 0.6 } }],
])('settings are refused with "%s"', (why, settings) => {
  const categories = { credit: { ...base, ...settings } };
  expect(() => createHindsight({ store: memoryStore(), categories })).toThrow(why);
});

test('a run of a clear case calls no model, and a sampled one records what triage would have said', async () => {
  const store = memoryStore();
  const open = (sample) =>
    createHindsight({ store, categories: { credit: { ...base, allowFacts: ['debt'], triage: { sample } } } });
  const [hindsight, sampling] = [open(0), open(1)];
  const category = 'credit';
  await hindsight.retainMany(
    Array.from({ length: 200 }, (_, i) => {
      const label = i % 10 > 6 !== (i % 47 === 0) ? 'defaulted' : 'repaid';
      return { category, text: 'Loan', facts: { debt: i % 10 }, outcome: { label } };
    }),
  );
  await hindsight.assess({ category, facts: { debt: 1 } });
  const decide = (on, debt, more) =>
    on.run(
      { category, request: 'Loan', facts: { debt }, ...more },
      async () => 'refer',
      (decision) => ({ response: decision, decision }),
    );
  const declined = await decide(hindsight, 9);
  expect(declined).toMatchObject({ decidedBy: 'estimate', decision: 'decline', reasons: ['debt is 9'] });
  expect(declined).not.toHaveProperty('result');
  expect(await decide(hindsight, 1)).toMatchObject({ decidedBy: 'estimate', decision: 'approve' });
  expect(await decide(hindsight, 1, { attachments: ['payslip.pdf'] })).toMatchObject({ decidedBy: 'model' });
  await decide(sampling, 2, { request: 'Yacht' });
  const [sampled] = await hindsight.recall({ category, request: 'Yacht' });
  expect(sampled).toMatchObject({ decision: 'refer', triageWould: 'approve' });
  await Promise.all([hindsight.close(), sampling.close()]);
});
