import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { madeUpLoans } from '../../flows/made-up-loans.js';
import { approved, backOffice, call, deliver, firestore, model, newLender, ORIGIN, signature } from './set-up.js';

const late = { category: 'credit', caseId: 'L-1', label: 'late', at: new Date(Date.now() - 2000).toISOString() };
const repaid = { ...late, label: 'repaid', at: new Date(Date.now() - 1000).toISOString() };
const explain = (tenantId) => backOffice.audit.explain({ tenantId, runId: 'L-1' });

async function lenderWithLoan() {
  const tenantId = randomUUID();
  await approved(tenantId, 'L-1');
  return tenantId;
}

describe('the webhook', () => {
  it('stores an outcome once, and keeps the latest in force, however they arrive', async () => {
    const tenantId = await lenderWithLoan();
    const stored = [];
    for (const outcome of [repaid, late, repaid, late]) stored.push((await deliver(tenantId, outcome)).stored);
    expect(stored).toEqual(['primary', 'primary', 'repeated', 'repeated']);
    expect((await explain(tenantId)).outcome).toMatchObject({ label: 'repaid', by: 'webhook' });
  });

  it('asks for a retry until the case is there', async () => {
    const tenantId = randomUUID();
    expect(await deliver(tenantId, late)).toMatchObject({ status: 503, retryAfter: '60' });
    await approved(tenantId, 'L-1');
    expect(await deliver(tenantId, late)).toMatchObject({ status: 200, stored: 'primary' });
  });

  it("refuses no signature, another body's and another tenant's", async () => {
    const tenantId = await lenderWithLoan();
    for (const signed of ['', signature(tenantId, '{}'), signature('other', JSON.stringify(late, null, 1))])
      expect((await deliver(tenantId, late, signed)).status).toBe(401);
    expect((await explain(tenantId)).outcome).toBeUndefined();
  });

  it.each([
    ['at', { ...late, at: undefined }],
    ['category', { ...late, category: 'chat' }],
    ['defualted', { ...late, label: 'defualted' }],
  ])('refuses for good what no retry can mend: %s', async (named, outcome) => {
    const answer = await deliver(await lenderWithLoan(), outcome);
    expect(answer).toEqual({ status: 400, retryAfter: null, error: expect.stringContaining(named) });
  });
});

it("records a new document's outcome in its tenant, dated by the document where it has no time", async () => {
  const [ours, theirs] = [await lenderWithLoan(), await lenderWithLoan()];
  const outcomes = firestore.collection(`tenants/${ours}/outcomes`);
  const outcome = async () => (await explain(ours)).outcome;
  await outcomes.add({ ...late, at: new Date(late.at), tenantId: theirs });
  await expect.poll(outcome, { timeout: 90_000, interval: 500 }).toMatchObject({ label: 'late', at: late.at });
  await outcomes.add({ label: 'no case' });
  const { createTime } = await (await outcomes.add({ category: 'credit', caseId: 'L-1', label: 'defaulted' })).get();
  await expect.poll(outcome, { timeout: 90_000, interval: 500 }).toMatchObject({ label: 'defaulted', by: 'firestore' });
  expect(Math.abs(Date.parse((await outcome()).at) - createTime.toMillis())).toBeLessThanOrEqual(1);
  expect((await explain(theirs)).outcome).toBeUndefined();
});

it('fits an estimate on schedule, which the next call has', async () => {
  const lender = newLender();
  const scope = { tenantId: lender.tenantId, category: 'credit' };
  const loans = madeUpLoans(301);
  const { facts } = loans.pop();
  await backOffice.retainMany(
    loans.map(({ facts, defaults }, i) => ({
      ...scope,
      text: `Loan ${i}`,
      facts,
      outcome: { label: defaults ? 'defaulted' : 'repaid' },
    })),
  );
  const decide = async () => (await call(lender, { applicantId: randomUUID(), text: randomUUID(), facts })).result;
  // An estimate is due and missing, so a rule refers the case.
  expect(await decide()).toMatchObject({ recorded: true, decision: 'review', decidedBy: 'rule' });

  // The emulators have no scheduler. Cloud Scheduler, too, starts the function with a POST.
  const trigger = `${ORIGIN}/functions/projects/demo-hindsight/triggers/us-central1-maintain-0`;
  expect((await fetch(trigger, { method: 'POST' })).status).toBe(200);
  expect(await decide()).toMatchObject({ recorded: true, decidedBy: 'model' });
  expect(model.requests.at(-1).prompt).toMatch(/Risk estimate: \d+%/);
});
