import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { BLOCK, backOffice, call, deliver, firestore, model, newLender, router, secrets } from './set-up.js';

const FACTS = { income: 61_000, liabilities: 4000, repayment_history: 'on time' };
const first = { applicantId: 'a-1', text: 'Van loan for a beekeeper in Tromso', facts: FACTS };
const second = { applicantId: 'a-2', text: 'Van loan for a beekeeper in Bergen', facts: { ...FACTS, income: 63_000 } };

async function decide(claims, data, options?) {
  const { result, error } = await call(claims, data, options);
  expect(error).toBeUndefined();
  expect(result.degraded).toEqual([]);
  return result;
}

const records = async (query) => (await backOffice.audit.list(query)).records;
const lastPrompt = () => model.requests.at(-1).prompt;
async function everythingStored() {
  const { docs } = await firestore.collection('hindsight/store/hindsightRecords').get();
  return docs.map((doc) => doc.get('body')).join('\n');
}

const payment = { customerId: 'c-1', facts: { amount: 1900, usual_amount: 60 } };
const fraud = { name: 'fraud' };

describe('who may call', () => {
  it.each([
    ['a caller who is not signed in', undefined],
    ['a user who is not staff', { tenantId: 'refused' }],
    ['a user whose staff claim is false', { staff: false, tenantId: 'refused' }],
    ['a user whose staff claim is the text "false"', { staff: 'false', tenantId: 'refused' }],
    ['staff of no lender', { staff: true }],
  ])('refuses %s, before the model or the store is used', async (_, claims) => {
    expect((await call(claims, first)).error.status).toBe('PERMISSION_DENIED');
    expect((await call(claims, payment, fraud)).error.status).toBe('PERMISSION_DENIED');
    expect(model.requests).toEqual([]);
    expect([...(await records({ tenantId: 'refused' })), ...(await records({}))]).toEqual([]);
  });

  it("takes Identity Platform's tenant where there is no custom claim", async () => {
    const tenant = randomUUID();
    const { runId } = await decide({ staff: true, firebase: { tenant } }, first);
    expect(await records({ tenantId: tenant })).toMatchObject([{ runId }]);
  });
});

describe('a decision', () => {
  it("is in Firestore with the applicant as subject, made and signed with the function's secrets", async () => {
    const { tenantId } = newLender();
    const { runId, result, decision, decidedBy } = await decide({ staff: true, tenantId }, first);
    expect([result.approval_decision, decision, decidedBy]).toEqual(['approve', 'approve', 'model']);
    expect(model.requests.map(({ key }) => key)).toEqual([secrets.GEMINI_API_KEY]);
    expect(await records({ tenantId, subjectId: 'a-1' })).toMatchObject([
      { runId, decision: 'approve', calls: [{ model: result.model }] },
    ]);
    expect(await backOffice.audit.verify({ tenantId })).toMatchObject({ ok: true, checked: 1 });
  });

  it("is a rule's, where that overrules the model", async () => {
    const decided = await decide(newLender(), { ...first, facts: { ...FACTS, amount: 90_000 } });
    expect(decided).toMatchObject({ decision: 'review', decidedBy: 'rule', result: { approval_decision: 'approve' } });
  });

  it("is a precedent for a like applicant, in another officer's hands", async () => {
    const lender = newLender();
    const { runId } = await decide(lender, first);
    expect((await decide(lender, second, { stream: true })).precedents).toEqual([runId]);
    expect(lastPrompt()).toContain('Tromso');
  });

  it('is seen by no other lender', async () => {
    const [ours, theirs] = [newLender(), newLender()];
    const { runId } = await decide(ours, first);
    expect((await decide(theirs, second)).precedents).toEqual([]);
    expect(lastPrompt()).not.toContain('Tromso');
    expect((await decide(ours, { ...second, text: 'Van loan for a beekeeper' })).precedents).toEqual([runId]);
    expect(lastPrompt()).not.toContain('Bergen');
  });

  it('keeps protected attributes from the model and from Firestore', async () => {
    await decide(newLender(), { ...first, facts: { ...FACTS, religion: 'Zoroastrian', employer: 'Fjordhonning' } });
    for (const seen of [lastPrompt(), await everythingStored()]) {
      expect(seen).toContain('Fjordhonning');
      expect(seen).not.toContain('Zoroastrian');
    }
  });

  it('is erased by forget, from Firestore and from the running function', async () => {
    const lender = newLender();
    const { tenantId } = lender;
    const { runId } = await decide(lender, { ...first, text: 'Van loan for a beekeeper in Hammerfest' });
    const quoting = await decide(lender, second);
    expect(quoting.precedents).toEqual([runId]);
    expect(await everythingStored()).toContain('Hammerfest');
    const routingLog = async () => JSON.stringify(await router.log({ tenantId }));
    expect(await routingLog()).toContain(runId);

    expect(await backOffice.forget({ tenantId, subjectId: 'a-1' })).toMatchObject({ erased: 1, held: 0, pending: 0 });
    expect(await everythingStored()).not.toContain('Hammerfest');
    expect(await routingLog()).not.toContain(runId);
    expect(await records({ tenantId, subjectId: 'a-1' })).toEqual([]);
    const third = { ...second, applicantId: 'a-3', facts: { ...FACTS, income: 62_000 } };
    expect((await decide(lender, third)).precedents).toEqual([quoting.runId]);
    expect(lastPrompt()).not.toContain('Hammerfest');
  });

  it("is 'unavailable' when the model fails, without the provider's words", async () => {
    model.status = 400;
    const { error } = await call(newLender(), first);
    expect(error).toEqual({ status: 'UNAVAILABLE', message: expect.stringContaining('no usable answer') });
    expect(error.message).not.toContain('Invalid key');
  });
});

describe.each([false, true])('invalid input (streaming: %s)', (stream) => {
  it.each([
    ['applicantId', { ...first, applicantId: undefined }],
    ['applicantId', { ...first, applicantId: ' ' }],
    ['facts.income', { ...first, facts: { income: -1 } }],
    ['facts.address', { ...first, facts: { address: { city: 'Oslo' } } }],
    ['facts', { ...first, facts: Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`f${n}`, n])) }],
    ['tenantId', { ...first, tenantId: 'another-lender' }],
    ['data', null],
  ])('names %s, and leaves no record', async (field, data) => {
    const lender = newLender();
    const { error } = await call(lender, data, { stream });
    expect(error).toEqual({ status: 'INVALID_ARGUMENT', message: expect.stringContaining(field) });
    expect(model.requests).toEqual([]);
    expect(await records({ tenantId: lender.tenantId })).toEqual([]);
  });
});

describe('a payment', () => {
  it("is recorded, and linked to the customer's next one", async () => {
    const lender = newLender();
    const { runId, result, recorded } = await decide(lender, payment, fraud);
    expect([result.action, recorded]).toEqual(['block', true]);
    expect(await records({ tenantId: lender.tenantId, subjectId: 'c-1' })).toMatchObject([
      { runId, category: 'fraud' },
    ]);
    expect(lastPrompt()).not.toMatch(/1 in the last hour/i);
    await decide(lender, { ...payment, facts: { amount: 20 } }, fraud);
    expect(lastPrompt()).toMatch(/1 in the last hour/i);
  });

  it('is refused with a bad amount, or under the runId of a loan', async () => {
    const lender = newLender();
    const { error } = await call(lender, { ...payment, facts: { amount: 'much' } }, fraud);
    expect(error).toEqual({ status: 'INVALID_ARGUMENT', message: expect.stringContaining('facts.amount') });
    const { runId } = await decide(lender, first);
    expect((await call(lender, { ...payment, runId }, fraud)).error.status).toBe('ALREADY_EXISTS');
  });
});

it('in an outage withholds a loan, answers a payment and puts off an outcome; all can be sent again', async () => {
  const lender = newLender();
  const { tenantId } = lender;
  const { caseId } = await decide(lender, second);
  const outcome = { category: 'credit', caseId, label: 'repaid', at: new Date().toISOString() };
  // Reading a collection in a transaction locks it, so the functions' writes wait past their deadline.
  const [loan, paid, delivery] = await firestore.runTransaction(async (transaction) => {
    await transaction.get(firestore.collection('hindsight/store/hindsightRecords'));
    return Promise.all([call(lender, first), call(lender, payment, fraud), deliver(tenantId, outcome)]);
  });
  const ids = { runId: expect.any(String), caseId: expect.any(String) };
  expect(loan).toEqual({
    error: { status: 'UNAVAILABLE', message: expect.stringContaining('not be recorded'), details: ids },
  });
  expect(paid.result).toMatchObject({ ...ids, decision: 'block', result: BLOCK, recorded: false, needsReview: true });
  expect(delivery).toMatchObject({ status: 503, retryAfter: '60' });

  const patiently = { timeout: 90_000, interval: 1000 };
  const again = async (data, { runId }, options?) => (await call(lender, { ...data, runId }, options)).result?.recorded;
  await Promise.all([
    expect.poll(() => again(first, loan.error.details), patiently).toBe(true),
    expect.poll(() => again(payment, paid.result, fraud), patiently).toBe(true),
    expect.poll(() => deliver(tenantId, outcome), patiently).toMatchObject({ status: 200 }),
  ]);
  // The back office was in the outage too, and may not have seen it end.
  const runs = async () => new Set((await records({ tenantId })).map(({ runId }) => runId));
  await expect.poll(runs, patiently).toEqual(new Set([caseId, loan.error.details.runId, paid.result.runId]));
  expect(await backOffice.audit.verify({ tenantId })).toMatchObject({ ok: true });
});
