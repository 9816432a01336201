import type { App } from '../app.js';
import type { Case } from '../case.js';
import { FLOWS, type ReferenceFlow } from '../catalog.js';
import { burstAndRing } from './links.js';
import { newTenant, recalledBy, type Step } from './step.js';

type Told = Case & { said: string; transfers?: object[] };

/** One close call, decided with an empty memory, and again once a like case's outcome is known. */
async function* beforeAndAfter(
  app: App,
  flow: ReferenceFlow,
  close: Told,
  like: Told,
  label: string,
): AsyncGenerator<Step> {
  const decide = async (title: string, { said, ...input }: Told, tenantId: string): Promise<Step> => {
    const { decision, reasons, result, memories, ...run } = await flow.decide({ ...input, tenantId });
    const shown = {
      recalled: recalledBy({ ...run, recalled: memories.map(({ id }) => id) }),
      decision: [decision, reasons.join('; ')].filter(Boolean).join(': '),
      ...(result && { confidence: result.confidence_score.toFixed(2), model: result.model }),
    };
    return { title, said, shown };
  };
  const tenantId = newTenant();
  yield decide('A close call, with an empty memory', close, newTenant());
  const earlier = await decide('A like case, whose outcome is then recorded', { ...like, caseId: 'like' }, tenantId);
  await app.hindsight.recordOutcome({ tenantId, category: flow.category, caseId: 'like', label });
  yield { ...earlier, shown: { ...earlier.shown, outcome: label } };
  yield decide('The close call, with that in memory', close, tenantId);
}

export async function* aml(app: App): AsyncGenerator<Step> {
  const account = (first: number, second: number, out: number): Told => ({
    said: `${first} and ${second} come in on two days running, and ${out} goes out`,
    facts: {},
    transfers: [
      { date: '2026-03-02', amount: first, direction: 'in' },
      { date: '2026-03-03', amount: second, direction: 'in' },
      { date: '2026-03-05', amount: out, direction: 'out' },
    ],
  });
  const flow = FLOWS.aml(app);
  yield* beforeAndAfter(app, flow, account(9500, 9800, 8000), account(9400, 9900, 8500), 'laundering');
  yield* burstAndRing(app, flow);
}

export function expenses(app: App): AsyncGenerator<Step> {
  const month = (monthly_income: number, rent: number, dining: number, subscriptions: number): Told => ({
    said: `income ${monthly_income}, rent ${rent}, dining ${dining}, subscriptions ${subscriptions}`,
    facts: { monthly_income, rent, dining, subscriptions },
  });
  return beforeAndAfter(
    app,
    FLOWS.expenses(app),
    month(4000, 1400, 450, 60),
    month(3900, 1350, 480, 65),
    'late with bills',
  );
}

export function market(app: App): AsyncGenerator<Step> {
  const headline = 'Acme beats estimates but cuts its outlook';
  const news = (price_change: number): Told => ({
    said: `How is ACME looking? "${headline}", price +${price_change}%`,
    text: 'How is ACME looking?',
    facts: { ticker: 'ACME', headline, price_change },
  });
  return beforeAndAfter(app, FLOWS.market(app), news(3), news(3.4), 'rose');
}
