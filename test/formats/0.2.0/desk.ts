// What release 0.2.0 was given, and what it was asked. The fixtures in this folder depend on both.
import { categories as cardCategories, threeFrauds } from '../../audit/cards.js';
import { DAY_MS, WRITTEN_AT } from '../settings.js';

export const SECRET = 'the fixtures are signed with this';
export const ASKED_AT = WRITTEN_AT + DAY_MS;
const HOUR_MS = DAY_MS / 24;

export const tenantId = 'acme';
export const credit = { tenantId, category: 'credit' };
export const payments = { tenantId, category: 'payments' };

export const categories = {
  ...cardCategories,
  credit: { adverseOutcomes: ['defaulted'], judgeByOutcome: true, monitorFacts: { sex: true, age: [40] } },
  payments: {
    adverseOutcomes: ['fraud'],
    links: ['card', 'terminal'],
    amountFact: 'amount',
    matures: { afterDays: 30, as: 'fine' },
  },
};

export const pay = (hindsight, runId, facts, decision = 'allow') =>
  hindsight.run(
    { ...payments, runId, subjectId: `holder-${facts.card}`, request: 'A card payment', facts },
    async () => decision,
    () => ({ response: 'As usual', decision }),
  );

async function lend(hindsight, i) {
  const overdrawn = i % 3 === 0;
  const decision = i % 10 === 9 ? 'decline' : 'approve';
  const facts = { account: overdrawn ? 'overdrawn' : 'sound', months: 12 + (i % 4) * 12 };
  await hindsight.run(
    {
      ...credit,
      runId: `loan-${i}`,
      caseId: `case-${i}`,
      subjectId: `person-${i}`,
      policyVersion: i < 6 ? 'v1' : 'v2',
      request: 'A car loan',
      facts: { ...facts, sex: i % 2 ? 'female' : 'male', age: 20 + i },
    },
    async () => decision,
    () => ({ response: 'By the policy', decision, confidenceScore: overdrawn ? 0.65 : 0.85, reasons: ['account'] }),
  );
  if (decision === 'approve' && i < 40)
    await hindsight.recordOutcome({ ...credit, caseId: `case-${i}`, label: overdrawn ? 'defaulted' : 'repaid' });
}

/** `history` is how many imported payments come first. Over 1,024 seal a block of the index. */
export async function fill(hindsight, clock, history) {
  await hindsight.retainMany(
    Array.from({ length: history }, (_, i) => ({
      ...payments,
      id: `old-${i}`,
      text: 'A card payment',
      facts: { card: `C${i % 20}`, terminal: `T${i % 7}`, amount: 10 + (i % 5) * 10 },
      at: new Date(WRITTEN_AT - 100 * DAY_MS + i * HOUR_MS),
    })),
  );

  clock.time = WRITTEN_AT - 42 * DAY_MS;
  await hindsight.lessons.add({ ...credit, policyVersion: 'v2', text: 'Ask for two payslips.', pinned: true });
  for (let i = 0; i < 42; i++, clock.time += DAY_MS) {
    await lend(hindsight, i);
    if (i % 4 > 0) continue;
    await pay(hindsight, `pay-${i}`, { card: `C${i % 3}`, terminal: `T${i % 5}`, amount: 20 + i });
    if (i % 5 === 0) await hindsight.recordOutcome({ ...payments, id: `pay-${i}`, label: 'fraud' });
  }
  await pay(hindsight, 'blocked', { card: 'C1', terminal: 'T0', amount: 900 }, 'block');
  await pay(hindsight, 'stranger', { card: 'C99', terminal: 'T0', amount: 5 });
  await hindsight.recordOutcome({ ...credit, id: 'loan-19', correct: false, by: 'risk desk', reason: 'Steady income' });
  await hindsight.recordOutcome({ ...credit, caseId: 'case-12', label: 'repaid' });
  const learned = (await hindsight.lessons.list({ ...credit, policyVersion: 'v2' })).at(-1);
  await hindsight.lessons.pin({ ...credit, policyVersion: 'v2', id: learned.id });
  await threeFrauds(hindsight);

  await hindsight.audit.hold({ tenantId, subjectId: 'person-7', reason: 'matter 7' });
  for (const subjectId of ['person-7', 'person-15', 'holder-C99']) await hindsight.forget({ tenantId, subjectId });
  // An erasure drops the tenant's fits, so this comes last.
  await hindsight.assess({ ...credit, facts: { account: 'sound' } });
  await hindsight.flush();
}

/** While the store is down. */
export async function fillOutbox(hindsight) {
  await pay(hindsight, 'waiting', { card: 'C1', terminal: 'T0', amount: 70 });
  await hindsight.recordOutcome({ ...credit, id: 'loan-40', label: 'defaulted' });
  await hindsight.forget({ tenantId, subjectId: 'person-20' });
}

/** 0.2.0's rate counted two frauds among payments too young to have matured. Of the four that have, one was fraud. */
export const withoutYoung = (then) => ({ ...then, payments: { ...then.payments, adverseRate: 1 / 4 } });

const totals = ({ runs, decisions, outcomes, acceptanceRate, adverseRate }) => ({
  runs,
  decisions,
  outcomes,
  acceptanceRate,
  adverseRate,
});

export async function answers(hindsight) {
  const links = async (card, terminal) => (await hindsight.assess({ ...payments, facts: { card, terminal } })).links;
  const { risk } = await hindsight.assess({ ...credit, facts: { account: 'overdrawn', months: 24 } });
  const monitored = await hindsight.monitor({ ...credit, by: 'month' });
  const lessons = await hindsight.lessons.list({ ...credit, policyVersion: 'v2' });
  const explained = (runId) =>
    hindsight.audit.explain({ tenantId, runId }).then(
      ({ verified, decision, outcome }) => ({ verified, decision, label: outcome?.label }),
      (error) => error.code,
    );
  const found = {
    links: [await links('C1', 'T0'), await links('C99', 'T3')],
    risk: { cases: risk.cases, overall: risk.overall, strongest: risk.factors[0].fact },
    credit: totals(monitored),
    periods: monitored.periods.map((period) => ({ from: period.from, ...totals(period) })),
    policies: Object.fromEntries(monitored.policies.map((policy) => [policy.policyVersion, totals(policy)])),
    groups: Object.fromEntries(monitored.groups.map((g) => [`${g.fact} ${g.value}`, `${g.accepted} of ${g.runs}`])),
    payments: totals(await hindsight.monitor(payments)),
    lessons: lessons.map(({ text, status, helped, didNotHelp }) => ({ text, status, helped, didNotHelp })),
    calibration: (await hindsight.calibration(credit)).bins.filter(({ verdicts }) => verdicts > 0),
    corrected: await explained('loan-12'),
    held: await explained('loan-7'),
    erased: await explained('loan-15'),
  };
  return JSON.parse(JSON.stringify(found));
}
