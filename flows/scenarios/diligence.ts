import type { App } from '../app.js';
import { openDeals } from '../diligence/deals.js';
import { defineDiligence } from '../diligence/index.js';
import { inWords } from '../diligence/review.js';
import { newTenant, recalledBy, type Step, signIn } from './step.js';

const MARCH = { entity: 'Acme', period: '2026-03' };
const REVENUE = { metric: 'recurring revenue', reported: 420_000, ledger: 385_000 };
const CHURN = { metric: 'churn', reported: 2.1, ledger: 3.4 };
const LEDGER = { entity: 'Acme', document: 'revenue ledger' };

export async function* scenario(app: App, store?: string): AsyncGenerator<Step> {
  const deals = openDeals(store);
  try {
    yield* steps(defineDiligence(app, deals));
  } finally {
    await deals.close();
  }
}

async function* steps(flows: ReturnType<typeof defineDiligence>): AsyncGenerator<Step> {
  const { diligence, diligenceChat, diligenceDecision, diligenceInsufficient, diligenceRequest } = flows;
  const analyst = signIn(newTenant(), 'analyst-1');
  const review = async (title: string, figures: (typeof REVENUE)[]): Promise<Step> => {
    const run = await diligence({ ...MARCH, figures }, analyst);
    const { raised, settled } = run.result;
    const shown = {
      recalled: recalledBy(run),
      raised: raised.map(({ metric }) => metric).join(', ') || 'nothing',
      settled: settled.map((each) => `${each.metric}, by ${each.decisionId}: ${each.reason}`).join(' ') || 'nothing',
    };
    return { title, said: figures.map(inWords).join('; '), shown };
  };
  const decide = async (figure: typeof REVENUE, decision: 'settled' | 'flagged', reason: string): Promise<Step> => {
    const { id } = await diligenceDecision({ ...MARCH, ...figure, decision, reason }, analyst);
    return { title: `An analyst marks ${figure.metric} as ${decision}`, said: reason, shown: { decision: id } };
  };
  const request = async (title: string): Promise<Step> => {
    const { message, must_include } = await diligenceRequest(LEDGER, analyst);
    return { title, said: LEDGER.document, shown: { 'asks for': must_include.join('; ') || 'nothing more', message } };
  };

  yield review("March's ledger arrives", [REVENUE]);
  yield decide(REVENUE, 'settled', "March's reported figure was a projection.");
  yield review('A new ledger arrives', [REVENUE, CHURN]);
  yield decide(CHURN, 'flagged', 'The reported rate leaves out customers who downgraded to the free plan.');

  yield request('A request for evidence');
  await diligenceInsufficient({ ...LEDGER, missing: 'the Nordic region' }, analyst);
  yield request('The next request, after the answer left out a region');

  const question = 'Why was churn flagged?';
  const { text, sources } = await diligenceChat({ entity: 'Acme', question }, analyst);
  yield { title: 'A question', said: question, shown: { answer: text, sources: sources.join(', ') } };
}
