import { expect, test } from 'vitest';
import { scratchFile } from '../support/scratch.js';
import { loadFlows } from './load-flows.js';
import { modelServer } from './model-server.js';

const facts = { income: 95000, liabilities: 12000, repayment_history: 'five clean years' };
const category = 'credit';

test('the same applicant gets the same decision and reasons with no second model call, until it proves wrong', async () => {
  const { decideCredit, offline, hindsight } = await loadFlows();
  const { decision, reasons, runId } = await decideCredit({ facts });
  for (const _again of [1, 2])
    expect(await decideCredit({ facts })).toMatchObject({ decision, reasons, decidedBy: 'rule' });
  expect(offline.calls).toHaveLength(1);
  await hindsight.recordOutcome({ category, id: runId, label: 'defaulted' });
  expect((await decideCredit({ facts })).decidedBy).toBe('model');
});

test('a minor is declined with no model call, and that does not answer for an adult', async () => {
  const { decideCredit, offline } = await loadFlows();
  expect(await decideCredit({ facts: { ...facts, age: 17 } })).toMatchObject({
    decision: 'decline',
    decidedBy: 'rule',
  });
  expect(offline.calls).toEqual([]);
  expect(await decideCredit({ facts: { ...facts, age: 18 } })).toMatchObject({
    decision: 'approve',
    decidedBy: 'model',
  });
});

test("a person's decision on a referral is repeated, but not for other facts or another applicant", async () => {
  const { decideCredit, hindsight } = await loadFlows();
  const large = { caseId: 'L-1', subjectId: 'ann', facts: { ...facts, amount: 96000 } };
  expect(await decideCredit(large)).toMatchObject({ decision: 'review', result: { approval_decision: 'approve' } });
  const given = { decision: 'approve', reasons: ['Her house is security'] };
  await hindsight.override({ category, caseId: 'L-1', ...given, by: 'a.smith' });
  expect(await decideCredit({ ...large, caseId: 'L-2' })).toMatchObject(given);
  for (const other of [{ caseId: 'L-3', subjectId: 'bob' }, { facts: { ...facts, amount: 97000 } }])
    expect((await decideCredit({ ...large, ...other })).result).toBeDefined();
});

test("the offline baseline's decision does not answer for a language model", async () => {
  const HINDSIGHT_STORE = scratchFile();
  await (await loadFlows({ HINDSIGHT_STORE })).decideCredit({ facts });
  const { url } = await modelServer();
  const { decideCredit } = await loadFlows({ HINDSIGHT_STORE, OLLAMA_MODEL: 'any', OLLAMA_BASE_URL: url });
  expect((await decideCredit({ facts })).decidedBy).toBe('model');
});

test('a loan with no facts, where past ones had them, is referred by a rule', async () => {
  const { decideCredit, hindsight, offline } = await loadFlows();
  const past = (n) => ({ facts: { income: 1000 * n }, outcome: { label: n < 25 ? 'defaulted' : 'repaid' } });
  await hindsight.retainMany(Array.from({ length: 60 }, (_, n) => ({ category, text: 'Loan', ...past(n) })));
  expect(await decideCredit({ facts: {} })).toMatchObject({ decision: 'review', decidedBy: 'rule' });
  expect(offline.calls).toEqual([]);
});

test('a stolen card is blocked with no model call', async () => {
  const { decideFraud, offline } = await loadFlows();
  const decided = await decideFraud({ facts: { amount: 30, usual_amount: 40, reported_stolen: true } });
  expect(decided).toMatchObject({ decision: 'block', decidedBy: 'rule' });
  expect(offline.calls).toEqual([]);
});
