import { randomUUID } from 'node:crypto';
import type { ModelCall } from '../../../core/domain/model-call.js';
import { DAY_MS } from '../../../core/time.js';
import { createHindsight, type Hindsight } from '../../../instance/instance.js';
import type { OutcomeReport } from '../../../memory/learning/outcomes.js';
import { logWrites } from '../../../routing/log.js';
import { processStore } from '../../../stores/memory/process-store.js';
import { dice, loan, type MadeUp, payment } from './cases.js';

const DAYS = 180;
const LOANS = { imported: 600, aDay: 4 };
const PAYMENTS = { days: 60, aDay: 3 };
const KINDS = {
  credit: { request: 'Loan application', yes: 'approve', no: 'decline', good: 'repaid', bad: 'defaulted', lagDays: 45 },
  fraud: { request: 'Card payment', yes: 'allow', no: 'block', good: 'genuine', bad: 'fraud', lagDays: 5 },
};

/** A lender's last half year, in memory. A cut-off on the risk estimate stands in for a model, and outcomes come late. */
export async function madeUpDesk(): Promise<Hindsight> {
  const today = Date.now();
  let now = today - DAYS * DAY_MS;
  const hindsight = createHindsight({
    store: processStore(),
    secret: randomUUID(),
    deadlineMs: 30_000,
    now: () => new Date(now),
    categories: {
      credit: {
        adverseOutcomes: ['defaulted'],
        judgeByOutcome: true,
        holdout: 0.2,
        monitorFacts: { sex: true, age: [25, 45] },
      },
      fraud: { adverseOutcomes: ['fraud'], judgeByOutcome: true, links: ['card', 'device'], amountFact: 'amount' },
    },
  });
  const history = Array.from({ length: LOANS.imported }, (_, i) => {
    const [id, at] = [`L-${1000 + i}`, new Date(now - (700 - i) * DAY_MS)];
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
    const cases = Array.from(
      { length: LOANS.aDay },
      (_, i) => ['credit', `L-${2000 + day * LOANS.aDay + i}`] as [keyof typeof KINDS, string],
    );
    for (let i = 0; day >= DAYS - PAYMENTS.days && i < PAYMENTS.aDay; i++)
      cases.push(['fraud', `P-${day * PAYMENTS.aDay + i}`]);
    await hindsight.recordOutcomes(due[day] ?? []);
    for (const [i, [category, id]] of cases.entries()) {
      now = today - (DAYS - day - i / cases.length) * DAY_MS;
      const label = await decide(
        hindsight,
        category,
        id,
        category === 'credit' ? loan(id, day >= DAYS - 30) : payment(id),
        now,
      );
      const known = day + KINDS[category].lagDays;
      if (label) due[known] = [...(due[known] ?? []), { category, caseId: id, label }];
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
    await hindsight.retain({
      ...who,
      text: `My loan was approved ${user + 2} days ago, and the money has not come.`,
      at: new Date(today - 2 * DAY_MS),
    });
    await hindsight.incidents.report({ ...who, kind: 'payout_delayed' });
  }
  return hindsight;
}

/** Returns how the case will end, if it was accepted. */
async function decide(
  hindsight: Hindsight,
  category: keyof typeof KINDS,
  caseId: string,
  { facts, endsBadly }: MadeUp,
  now: number,
): Promise<string | undefined> {
  const { request, yes, no, good, bad } = KINDS[category];
  const [whim = 0, doubt = 0] = dice(`decided ${caseId}`);
  const small = { model: 'made-up/small', tier: 'small', success: doubt > 0.15, cost: 0.0004, latencyMs: 400 };
  const large = { model: 'made-up/large', tier: 'large', success: true, cost: 0.006, latencyMs: 1900 };
  const attempts: ModelCall[] = small.success ? [small] : [{ ...small, escalation: 'low_confidence' }, large];
  const { result, runId } = await hindsight.run(
    { category, caseId, request, facts, subjectId: category === 'credit' ? `applicant-${caseId.slice(2)}` : undefined },
    async (_, { risk, links, recordCall }) => {
      attempts.forEach(recordCall);
      const known = links?.some(({ fact, adverse }) => fact === 'device' && adverse > 2) ? 0.9 : 0;
      const chance = Math.max(
        known,
        (risk?.probability ?? (category === 'credit' ? 0.4 * whim : 0)) + 0.1 * (whim - 0.5),
      );
      const decision = chance > 0.3 ? no : yes;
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
  return result.decision === yes ? (endsBadly ? bad : good) : undefined;
}
