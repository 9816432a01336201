import { randomUUID } from 'node:crypto';
import type { ModelCall } from '../../../core/domain/model-call.js';
import { DAY_MS } from '../../../core/time.js';
import { createHindsight, type Hindsight } from '../../../instance/instance.js';
import type { OutcomeReport } from '../../../memory/learning/outcomes.js';
import { logWrites } from '../../../routing/log.js';
import { processStore } from '../../../stores/memory/process-store.js';
import { dice, loan, type MadeUp, payment, ringPayment } from './cases.js';
import { CATEGORIES } from './settings.js';

const DAYS = 180;
const LOANS = { imported: 500, aDay: 4, aQuietDay: 2, busyDays: 30 };
const PAYMENTS = { days: 40, aDay: 3 };
/** One payment a day, on the last days. */
const RING_PAYMENTS = 13;
/** The referrals of these last days still wait for a person. */
const BACKLOG_DAYS = 21;
const REVIEW_MS = DAY_MS / 24;
const REFIT_DAYS = 60;
const KINDS = {
  credit: { request: 'Loan application', yes: 'approve', no: 'decline', good: 'repaid', bad: 'defaulted', lagDays: 45 },
  fraud: { request: 'Card payment', yes: 'allow', no: 'block', good: 'genuine', bad: 'fraud', lagDays: 5 },
};

type DemoCase = MadeUp & { category: keyof typeof KINDS; caseId: string };

/** A lender's last half year, in memory. A cut-off on the risk estimate replaces the model, and outcomes come late. */
export async function madeUpDesk(): Promise<Hindsight> {
  const today = Date.now();
  let now = today - DAYS * DAY_MS;
  const hindsight = createHindsight({
    store: processStore(),
    secret: randomUUID(),
    deadlineMs: 30_000,
    now: () => new Date(now),
    categories: CATEGORIES,
  });
  const history = Array.from({ length: LOANS.imported }, (_, i) => {
    const [id, at] = [`L-${1000 + i}`, new Date(now - (LOANS.imported + 100 - i) * DAY_MS)];
    const { facts, endsBadly } = loan(id, false);
    return {
      category: 'credit',
      id,
      caseId: id,
      text: 'Loan application',
      facts,
      at,
      outcome: { label: endsBadly ? 'defaulted' : 'repaid', at },
    };
  });
  await hindsight.retainMany(history);
  const due: OutcomeReport[][] = [];
  for (let day = 0; day < DAYS; day++) {
    const cases = casesOf(day);
    await hindsight.recordOutcomes(due[day] ?? []);
    if (day % REFIT_DAYS === 0) await hindsight.flush();
    for (const [i, each] of cases.entries()) {
      const { category, caseId, endsBadly } = each;
      const { yes, good, bad, lagDays } = KINDS[category];
      now = today - (DAYS - day - i / cases.length) * DAY_MS;
      let decision = await decide(hindsight, each, now);
      now += REVIEW_MS;
      if (category === 'credit' && day < DAYS - BACKLOG_DAYS) decision = await underwrite(hindsight, each, decision);
      if (decision !== yes) continue;
      due[day + lagDays] = [...(due[day + lagDays] ?? []), { category, caseId, label: endsBadly ? bad : good }];
    }
  }
  now = today;
  await hindsight.lessons.add({
    category: 'credit',
    text: 'For a business loan, ask for last year’s accounts.',
    pinned: true,
    by: 'demo',
  });
  for (let user = 1; user <= 6; user++) {
    const who = { category: 'support', userId: `customer-${user}` };
    const text = `My loan was approved ${user + 2} days ago, and the money has not come.`;
    await hindsight.retain({ ...who, text, at: new Date(today - 2 * DAY_MS) });
    await hindsight.incidents.report({ ...who, kind: 'payout_delayed', text });
  }
  return hindsight;
}

function casesOf(day: number): DemoCase[] {
  const cases: DemoCase[] = [];
  const isLate = day >= DAYS - LOANS.busyDays;
  for (let i = 0; i < (isLate ? LOANS.aDay : LOANS.aQuietDay); i++) {
    const caseId = `L-${2000 + day * LOANS.aDay + i}`;
    cases.push({ category: 'credit', caseId, ...loan(caseId, isLate) });
  }
  for (let i = 0; day >= DAYS - PAYMENTS.days && i < PAYMENTS.aDay; i++) {
    const [caseId, nth] = [`P-${day * PAYMENTS.aDay + i}`, day - (DAYS - RING_PAYMENTS)];
    cases.push({ category: 'fraud', caseId, ...(i === 0 && nth >= 0 ? ringPayment(caseId, nth) : payment(caseId)) });
  }
  return cases;
}

/** A person decides each referral, and now and then overturns a decline. Returns the final decision. */
async function underwrite(hindsight: Hindsight, each: DemoCase, given?: string): Promise<string | undefined> {
  const { category, caseId, endsBadly } = each;
  const [insight = 0, appeal = 0, desk = 0] = dice(`underwritten ${caseId}`);
  if (given !== 'refer' && !(given === 'decline' && appeal < 0.04)) return given;
  const declines = given === 'refer' && insight < (endsBadly ? 0.6 : 0.2);
  const decision = declines ? 'decline' : 'approve';
  const reasons = [declines ? 'The income could not be verified' : 'Bank statements show room for the instalments'];
  await hindsight.override({ category, caseId, decision, reasons, by: `underwriter-${desk < 0.5 ? 1 : 2}` });
  return decision;
}

async function decide(
  hindsight: Hindsight,
  { category, caseId, facts }: DemoCase,
  now: number,
): Promise<string | undefined> {
  const { request, yes, no } = KINDS[category];
  const [whim = 0, doubt = 0] = dice(`decided ${caseId}`);
  const small = { model: 'made-up/small', tier: 'small', success: doubt > 0.15, cost: 0.0004, latencyMs: 400 };
  const large = { model: 'made-up/large', tier: 'large', success: true, cost: 0.006, latencyMs: 1900 };
  const attempts: ModelCall[] = small.success ? [small] : [{ ...small, escalation: 'low_confidence' }, large];
  const { decision, result, runId } = await hindsight.run(
    { category, caseId, request, facts, subjectId: category === 'credit' ? `applicant-${caseId.slice(2)}` : undefined },
    async (_, { risk, links, recordCall }) => {
      attempts.forEach(recordCall);
      const known = links?.some(({ fact, adverse }) => fact === 'device' && adverse > 2) ? 0.9 : 0;
      const chance = Math.max(
        known,
        (risk?.probability ?? (category === 'credit' ? 0.4 * whim : 0)) + 0.1 * (whim - 0.5),
      );
      const isClose = category === 'credit' && Math.abs(chance - 0.3) < 0.04;
      const clear = chance > 0.3 ? no : yes;
      const decision = isClose ? 'refer' : clear;
      const reasons =
        decision === no ? [...(risk?.reasons ?? []), 'The amount is high for the case'].slice(0, 3) : undefined;
      return {
        decision,
        reasons,
        confidenceScore: Math.min(0.98, Math.round(51 + 160 * Math.abs(chance - 0.3)) / 100),
      };
    },
    (answer) => ({ ...answer, response: `By the made-up rule: ${answer.decision}.` }),
  );
  if (!result) return decision;
  const cost = attempts.reduce((sum, each) => sum + (each.cost ?? 0), 0);
  const call = {
    runId,
    category,
    at: new Date(now).toISOString(),
    attempts,
    success: true,
    cost,
    topTierCost: large.cost,
  };
  await hindsight.store.apply(logWrites('default', [], { ...call, complexity: 'SIMPLE', reason: 'rules' }));
  return decision;
}
