import { expect, it } from 'vitest';
import { z } from 'zod';
import { category, DAY, secret, site } from '../audit/site.js';
import { create } from '../databases/current.js';

const credit = { adverseOutcomes: ['defaulted'] };
const START = Date.UTC(2024, 0, 1);
const always = (decision) => async () => ({ decision });

/** Every fourth loan is large and defaults, which is known a day later. */
function loans(count, more = (_n) => ({})) {
  return Array.from({ length: count }, (_, n) => ({
    category,
    id: `loan-${n}`,
    caseId: `loan-${n}`,
    text: `boat loan ${n}`,
    facts: { amount: (n % 4 === 0 ? 9000 : 1000) + n },
    at: new Date(START + n * DAY),
    outcome: { label: n % 4 === 0 ? 'defaulted' : 'repaid', at: new Date(START + (n + 1) * DAY - 5) },
    ...more(n),
  }));
}

function lender(settings = {}) {
  const at = site(create(), { secret, categories: { credit: { ...credit, ...settings } } });
  return {
    ...at,
    hindsight: at.start(),
    under: (other) => at.start({ categories: { credit: { ...credit, ...other } } }),
  };
}

it('tells what changes by meaning, scores only known endings, and writes nothing', async () => {
  const { hindsight, database } = lender({ costs: ({ amount }) => ({ acceptedBad: amount / 1000, declinedGood: 1 }) });
  await hindsight.retainMany(loans(4));
  const decide = (id, decision, caseId = id) => hindsight.decide(id, { caseId, facts: { amount: 1 } }, { decision });
  await decide('same', 'Approved');
  await decide('refused', 'decline');
  await decide('first', 'refer', 'twice');
  await decide('second', 'refer', 'twice');
  await hindsight.override({ category, caseId: 'twice', decision: 'approve', reasons: ['Payslips'], by: 'ann' });
  await hindsight.flush();
  const before = await database.records();

  const answers = { 'loan-0': 'decline', 'loan-1': 'review' };
  const report = await hindsight.compare({ category }, async (_, { caseId }) => ({
    decision: answers[caseId] ?? 'approve',
  }));
  expect(report).toMatchObject({ cases: 7, changed: 3, unknown: 1, scored: 4, better: 1, worse: 1, failed: [] });
  expect(report.cost).toMatchObject({ recorded: 9 / 4, candidate: 1 / 4 });
  expect(report.directions.map(({ from, to }) => `${from}>${to}`)).toEqual([
    'accept>adverse',
    'accept>refer',
    'adverse>accept',
  ]);
  expect(report.changes.map(({ request }) => request)).toEqual(['boat loan 0', 'boat loan 1', 'boat loan refused']);
  expect(report.recorded.decidedBy).toMatchObject({ model: 2, person: 1 });
  expect(report.candidate).toMatchObject({ referred: 1, accepted: 5 / 7 });
  expect(report.candidate.model.cost).toBeUndefined();
  expect(await database.records()).toEqual(before);
  expect((await hindsight.compare({ category, since: '2025-01-01' }, always('approve'))).cost).toBeUndefined();
});

it('shows each case only what was known before it, with an estimate once there could be one', async () => {
  const { hindsight } = lender();
  // A fact that told every ending would be left out as a leak.
  await hindsight.retainMany(loans(130, (n) => (n % 12 < 2 ? { facts: { amount: (n % 12 ? 9000 : 1000) + n } } : {})));
  await hindsight.decide('odd', { caseId: 'loan-130', facts: { sum: 1 } });
  const risks = new Map();
  const report = await hindsight.compare({ category }, async (_, { caseId, memories, risk }) => {
    for (const { id } of memories) expect(Number(id.slice(5))).toBeLessThan(Number(caseId.slice(5)));
    risks.set(caseId, risk?.probability);
    return { decision: risk?.probability > 0.5 ? 'decline' : 'approve' };
  });
  expect(report).toMatchObject({ cases: 131, failed: [], candidate: { flags: { evidence_missing: 1 } } });
  expect(risks.get('loan-20')).toBeUndefined();
  expect(risks.get('loan-128')).toBeGreaterThan(0.5);
});

it.each([true, false])('decides an undated import by the other cases alone (with ids: %s)', async (hasIds) => {
  const { hindsight } = lender();
  const stored = { tenantId: 'default', kind: 'note', trust: 'person', at: new Date(START), undated: true };
  const undated = (n) => ({ ...stored, outcome: { label: n % 4 ? 'repaid' : 'defaulted', at: stored.at } });
  await hindsight.retainMany(loans(60, (n) => ({ ...undated(n), ...(!hasIds && { caseId: undefined }) })));
  const report = await hindsight.compare({ category, sample: 6 }, async (_, { request, memories, risk }) => {
    expect(memories.length).toBeGreaterThan(0);
    expect(memories.filter(({ text, outcome }) => text === request && outcome)).toEqual([]);
    expect(risk.cases).toBeLessThan(60);
    return { decision: 'approve' };
  });
  expect(report).toMatchObject({ cases: 6, failed: [], caveats: [expect.stringContaining('no date')] });
});

it("applies today's rules, and keeps what a rule found in a fact that was never stored", async () => {
  const facts = z.object({ applicant: z.object({ age: z.number(), since: z.date() }), amount: z.number() });
  const minor = { id: 'minor', when: ({ facts }) => facts.applicant.age < 18, decision: 'decline', reason: 'Age' };
  const large = { id: 'large', when: ({ facts }) => facts.amount > 50, decision: 'refer', reason: 'Size' };
  const settings = { facts, excludeFacts: ['applicant.age'] };
  const { hindsight, under } = lender({ ...settings, rules: [minor] });
  const since = new Date(START);
  for (const [id, age, amount] of [
    ['child', 16, 1],
    ['small', 40, 2],
    ['large', 40, 99],
  ])
    await hindsight.decide(id, { facts: { applicant: { age, since }, amount } }, { decision: 'approve' });
  const seen = [];
  const report = await under({ ...settings, rules: [minor, large] }).compare({ category }, async (_, run) => {
    seen.push(run.facts);
    return { decision: 'approve' };
  });
  expect(report.changes).toMatchObject([{ id: 'large', candidate: { meaning: 'refer', decidedBy: 'rule' } }]);
  expect(seen).toEqual([{ applicant: { since }, amount: 2 }]);
  expect(report.caveats).toContainEqual(expect.stringMatching(/In 3 .*"minor"/));
});

it('leaves out erased and private cases and other tenants, and hides small groups', async () => {
  const { hindsight } = lender({ monitorFacts: { sex: true } });
  for (let n = 0; n < 13; n++)
    await hindsight.decide(`r${n}`, { subjectId: `s${n}`, facts: { sex: n < 11 ? 'f' : 'm', amount: n } });
  await hindsight.decide('private', { userId: 'ann', attachments: ['payslip.pdf'] });
  await hindsight.decide('abroad', { tenantId: 'other' });
  await hindsight.forget({ subjectId: 's0' });
  const report = await hindsight.compare({ category }, always('approve'));
  expect(report).toMatchObject({ cases: 12, unknown: 12, caveats: [expect.stringContaining('private')] });
  expect(report.groups).toEqual([
    { fact: 'sex', groups: [{ group: 'f', cases: 10, recorded: 0, candidate: 1 }], hidden: 1 },
  ]);
  expect(await hindsight.compare({ category, userId: 'ann' }, always('approve'))).toMatchObject({
    changes: [{ id: 'private' }],
    caveats: [expect.stringContaining('attachments')],
  });
});

it('counts the model calls of a flow that makes its own run', async () => {
  const { hindsight } = lender();
  await hindsight.retainMany(loans(3));
  const flow = ({ request, facts }) =>
    hindsight.run({ category, request, facts }, async (_, { recordCall, memories }) => {
      recordCall({ model: 'large', success: true, cost: 0.5 });
      return { decision: memories.some(({ text }) => text === request) ? 'decline' : 'approve' };
    });
  const report = await hindsight.compare({ category, maxCost: 5 }, async (_, run) => (await flow(run)).result);
  expect(report).toMatchObject({ cases: 3, changed: 0, candidate: { model: { calls: 3, cost: 1.5 } } });
});

it('changes nothing with the same flow, whoever had the last word, and in a holdout', async () => {
  const when = ({ answer }) => !(answer.confidenceScore > 0.8);
  const rules = [{ id: 'unsure', after: true, when, decision: 'refer', reason: 'Unsure' }];
  const { hindsight } = lender({ holdout: 0.5, rules });
  const flow = (_, { request, facts }) =>
    hindsight.run(
      { category, request, facts },
      async (_, { memories }) => ({ decision: memories.length > 0 ? 'approve' : 'decline', reasons: ['Income'] }),
      (answer) => ({ response: '', ...answer, confidenceScore: facts.amount % 4 ? 0.9 : 0.1 }),
    );
  const ids = [];
  for (let amount = 0; amount < 16; amount++)
    ids.push((await flow('', { request: 'boat loan', facts: { amount } })).runId);
  await hindsight.override({ category, runId: ids[4], decision: 'approve', by: 'ann' });
  await hindsight.recordOutcome({ category, id: ids[4], label: 'repaid' });

  const report = await hindsight.compare({ category }, flow);
  expect(report).toMatchObject({ cases: 16, changed: 0, scored: 1, cost: { recorded: 0, candidate: 0 } });
  expect(report.candidate).toEqual(report.recorded);
  expect(report.candidate.decidedBy).toMatchObject({ rule: 3, person: 1 });
  expect(report.caveats).toContainEqual(expect.stringMatching(/In 1 .*a person replaced/));
  const strict = await hindsight.compare({ category }, async () => ({ decision: 'decline', confidenceScore: 1 }));
  expect(strict).toMatchObject({ worse: 1, cost: { recorded: 0, candidate: 1 } });
});

it('scores a declined case whose ending a book gives anyway', async () => {
  const { hindsight } = lender();
  await hindsight.retainMany(loans(4, (n) => ({ decision: 'decline', ...(n === 3 && { outcome: undefined }) })));
  const report = await hindsight.compare({ category }, always('approve'));
  expect(report).toMatchObject({ changed: 4, unknown: 1, better: 2, worse: 1 });
  expect(report.cost).toMatchObject({ recorded: 2 / 3, candidate: 1 / 3 });
});

it("gives the candidate the earlier turns, and neither the old prompt nor the run's own", async () => {
  const { hindsight } = lender();
  const turns = ['system', 'user', 'model'].map((role) => ({ role, text: `Said by the ${role}` }));
  await hindsight.run({ category, request: 'And for a boat?', history: turns }, async (_, { recordTurn }) => {
    for (const role of ['model', 'tool']) recordTurn({ role, text: 'It looks bad' });
    return { decision: 'decline' };
  });
  const seen = [];
  await hindsight.compare({ category }, async (_, { history }) => seen.push(history));
  expect(seen).toEqual([turns.slice(1)]);
});

it('keeps failed cases apart, and stops after five in a row', async () => {
  const { hindsight } = lender();
  await hindsight.retainMany(loans(8));
  const report = await hindsight.compare({ category }, async (_, { caseId }) => {
    if (caseId === 'loan-0') throw new Error('quota');
    return { decision: caseId === 'loan-1' ? 'perhaps' : 'decline' };
  });
  expect(report).toMatchObject({ cases: 6, scored: 6, bad: 1, notTried: 0 });
  expect(report.failed).toMatchObject([
    { id: 'loan-0', reason: 'quota' },
    { reason: expect.stringMatching(/perhaps/) },
  ]);
  const silent = await hindsight.compare({ category, concurrency: 1 }, async () => 'Hello');
  expect(silent).toMatchObject({ cases: 0, notTried: 3, stopped: 'failures' });
  await expect(hindsight.compare({ category, sample: 0.5 }, always('approve'))).rejects.toThrow(/sample/);
});

it('stops at the limit on spending, or where it cannot be held, and resumes to the same report', async () => {
  const { hindsight } = lender();
  await hindsight.retainMany(loans(10));
  let calls = 0;
  const paid = async (_, { recordCall }) => {
    calls++;
    recordCall({ model: 'large', success: true, tokens: { input: 500_000 }, latencyMs: 10 });
    return { decision: 'decline' };
  };
  const options = { category, sample: 6, concurrency: 1, prices: { large: { input: 2, output: 8 } } };
  const resume = [];
  const onCase = (each) => resume.push(JSON.parse(JSON.stringify(each)));
  const part = await hindsight.compare({ ...options, maxCost: 2, onCase }, paid);
  expect(part).toMatchObject({ cases: 2, notTried: 4, stopped: 'maxCost' });
  const rest = await hindsight.compare({ ...options, resume }, paid);
  expect(calls).toBe(6);
  expect(rest.candidate.model).toEqual({ calls: 6, cost: 6, latencyMs: 60 });
  expect(rest).toEqual(await hindsight.compare({ ...options, concurrency: 3 }, paid));

  const unpriced = await hindsight.compare({ ...options, prices: {}, maxCost: 100 }, paid);
  expect(unpriced).toMatchObject({ cases: 1, stopped: 'unpriced' });
  const stop = new AbortController();
  const newest = { category, limit: 3, concurrency: 1, signal: stop.signal, onProgress: () => stop.abort() };
  expect(await hindsight.compare(newest, paid)).toMatchObject({ changes: [{ id: 'loan-7' }], stopped: 'signal' });
});
