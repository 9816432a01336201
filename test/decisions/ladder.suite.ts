import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it, onTestFinished } from 'vitest';
import { serveApi } from '../../src/interfaces/servers/api.js';
import { category, secret, site, sound } from '../audit/site.js';
import { create } from '../databases/current.js';
import { behindFallback } from '../databases/fallback.js';
import { down } from '../stores/fallback/set-up.js';

const credit = {
  adverseOutcomes: ['defaulted'],
  goodOutcomes: ['repaid'],
  costs: { acceptedBad: 3, declinedGood: 1 },
  rules: [
    { id: 'bankrupt', when: ({ facts }) => facts.bankrupt, decision: 'decline', reason: 'A recent bankruptcy' },
    { id: 'bureau', when: ({ facts }) => facts.debt === 2 && facts.no.such, decision: 'decline', reason: 'Arrears' },
  ],
};
const approval = { category, decision: 'approve', reasons: ['Discharged in zanzibar'], by: 'a.smith' };
const lender = (settings = {}) => site(create(), { secret, categories: { credit: { ...credit, ...settings } } });
const apply = (hindsight, caseId, facts, runId = `run of ${caseId}`) =>
  hindsight.run({ category, runId, caseId, facts, request: 'Loan' }, async () => ({ decision: 'approve' }));

it("gives a rule's and the estimate's decisions by every way in, and settles nothing past a rule that threw", async () => {
  const categories = { credit: { ...credit, allowFacts: ['debt'], triage: { sample: 0 } } };
  const hindsight = createHindsight({ store: create().open(), secret, deadlineMs: 50_000, categories });
  onTestFinished(hindsight.close);
  await hindsight.retainMany(
    Array.from({ length: 200 }, (_, i) => {
      const label = i % 10 > 6 !== (i % 47 === 0) ? 'defaulted' : 'repaid';
      return { category, text: 'Loan', facts: { debt: i % 10 }, outcome: { label } };
    }),
  );
  await hindsight.assess({ category, facts: { debt: 1 } });
  for (const [caseId, facts, decidedBy, reason] of [
    ['L-1', { debt: 1, bankrupt: true }, 'rule', 'A recent bankruptcy'],
    ['L-2', { debt: 9 }, 'estimate', 'debt is 9'],
  ]) {
    const final = { decision: 'decline', reasons: [reason], decidedBy };
    expect(await apply(hindsight, caseId, facts)).toMatchObject(final);
    expect(await hindsight.finalDecision({ category, caseId })).toMatchObject(final);
    expect((await hindsight.audit.list({ decidedBy })).records).toMatchObject([{ caseId, ...final }]);
    expect(await hindsight.notice({ category, caseId })).toContain(`- ${reason}`);
  }
  expect(await apply(hindsight, 'L-3', { debt: 2 })).toMatchObject({ decision: 'refer', decidedBy: 'rule' });
  expect((await hindsight.reviewQueue()).runs).toMatchObject([{ caseId: 'L-3' }]);

  const options = { tenantId: 'default', write: true, version: '', host: '127.0.0.1', port: 0, keys: [], rate: 99 };
  const served = await serveApi({ hindsight, ...options });
  onTestFinished(served.close);
  const body = JSON.stringify({ category, request: 'Loan', facts: { debt: 1 } });
  const headers = { 'content-type': 'application/json' };
  const answer = await (await fetch(`${served.url}v1/briefing`, { method: 'POST', headers, body })).json();
  expect(answer).toMatchObject({ decision: 'approve', decidedBy: 'estimate', stored: 'primary' });
  expect(await hindsight.audit.verify()).toMatchObject(sound);
});

it("keeps a person's decision over a rule's under a legal hold, and erases it after", async () => {
  const { start, database } = lender();
  const [hindsight, caseId] = [start(), 'L-1'];
  await apply(hindsight, caseId, { bankrupt: true });
  await hindsight.override({ ...approval, caseId });
  expect(await apply(hindsight, caseId, { bankrupt: true }, 'again')).toMatchObject({ decidedBy: 'person' });
  expect(await hindsight.notice({ category, caseId })).not.toMatch(/bankruptcy|smith/);
  await hindsight.audit.hold({ caseId, reason: 'matter 7' });
  await hindsight.forget({ caseId });
  expect((await hindsight.audit.list({ decidedBy: 'person' })).records).toMatchObject([{ ...approval, held: true }]);
  expect(await hindsight.audit.verify()).toMatchObject(sound);
  await hindsight.audit.release({ caseId });
  expect(JSON.stringify(await database.records())).not.toMatch(/zanzibar|a\.smith/);
  expect((await hindsight.reviewQueue()).runs).toEqual([]);
  expect(await hindsight.audit.verify()).toMatchObject(sound);
});

it('applies rules in an outage, and queues their referral once it is over', async () => {
  const primary = memoryStore();
  const hindsight = lender().start({ store: behindFallback(primary) });
  await apply(hindsight, 'L-0', { debt: 1 });
  primary.fault = down;
  expect(await apply(hindsight, 'L-1', { bankrupt: true })).toMatchObject({ decision: 'decline', stored: 'outbox' });
  expect(await apply(hindsight, 'L-2', { debt: 2 })).toMatchObject({ decision: 'refer', stored: 'outbox' });
  primary.fault = undefined;
  await hindsight.flush();
  expect(await hindsight.finalDecision({ category, caseId: 'L-1' })).toMatchObject({ by: 'bankrupt' });
  expect((await hindsight.reviewQueue()).runs.filter(({ referred }) => referred)).toMatchObject([{ caseId: 'L-2' }]);
});

it('judges a case once where a person decides a run that came after its outcome', async () => {
  const { start, clock } = lender({ judgeByOutcome: true, matures: { afterDays: 30, as: 'repaid' } });
  const [hindsight, caseId] = [start(), 'L-1'];
  const run = (runId) =>
    hindsight.decide(runId, { caseId, facts: { debt: 1 } }, { decision: 'approve', confidenceScore: 0.9 });
  await run('a');
  await hindsight.recordOutcome({ category, caseId, label: 'defaulted' });
  await run('b');
  await hindsight.override({ ...approval, caseId });
  clock.time += 99 * 86_400_000;
  expect(await hindsight.calibration({ category })).toMatchObject({ verdicts: 1 });
});
