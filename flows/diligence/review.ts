import { z } from 'genkit';
import type { Facts, Hindsight, Memory } from 'genkitx-hindsight';
import { callerOf, defineHindsightFlow, type HindsightFlowOutput } from 'genkitx-hindsight/genkit';
import type { App } from '../app.js';
import { ask } from '../ask.js';
import type { Callable } from '../callable.js';
import { text } from '../case.js';
import { CATEGORY, Entity, key, Message } from './deals.js';

const TASK = `You are a due diligence analyst. Open lists where a company's reported figures differ from its ledger.
Say in a few sentences which matter most and what to check. Raise nothing that is not in Open.`;

const Period = Entity.extend({ period: text(40).describe('Such as 2026-03') });
const Figure = z.object({ metric: text(200), reported: z.number(), ledger: z.number() });
type Figure = z.infer<typeof Figure>;
type Discrepancy = z.infer<typeof Period> & Figure;

const Decision = Period.merge(Figure).extend({
  decision: z.enum(['settled', 'flagged']),
  reason: text(2000),
  at: z.string().date().optional().describe('Today when absent'),
});

const Review = z.object({
  raised: z.array(Figure),
  settled: z.array(Figure.extend({ decisionId: z.string(), decidedAt: z.string(), reason: z.string() })),
  summary: z.string(),
});
type Review = z.infer<typeof Review>;

const Ledger = Period.extend({ figures: z.array(Figure).min(1).max(200) });

export interface Reviews {
  diligenceDecision: Callable<typeof Decision, { id: string }>;
  diligence: Callable<typeof Ledger, HindsightFlowOutput<Review>>;
}

export function defineReview(app: App, deals: Hindsight): Reviews {
  const { ai } = app;

  /** Keeps an analyst's decision on a discrepancy, with its reason. */
  const diligenceDecision = ai.defineFlow(
    { name: 'diligenceDecision', inputSchema: Decision, outputSchema: z.object({ id: z.string() }) },
    async ({ decision, reason, at, ...found }): Promise<{ id: string }> => {
      const { tenantId, userId } = callerOf(ai);
      const { id } = await deals.retain({
        tenantId,
        category: CATEGORY,
        kind: 'decision',
        text: `${found.entity}, ${found.period}: ${found.metric} was ${decision}. ${reason}`,
        decision,
        facts: fieldsOf(found),
        metadata: { reason, analyst: userId },
        at,
      });
      return { id };
    },
  );

  /** The change review. Code decides what is raised, so a model can neither hide a discrepancy nor reopen one. */
  const diligence = defineHindsightFlow(
    ai,
    {
      name: 'diligence',
      hindsight: deals,
      shared: true,
      inputSchema: Ledger,
      outputSchema: Review,
      request: ({ entity, period }) => `Change review of ${entity}, ${period}`,
      facts: ({ entity, period }) => ({ entity: key(entity), period: key(period) }),
      finalize: ({ raised, settled, summary }) => ({
        response: summary,
        metadata: { raised: raised.length, cited: settled.map(({ decisionId }) => decisionId) },
      }),
    },
    async ({ figures, ...period }, { context, signal }): Promise<Review> => {
      const review: Review = { raised: [], settled: [], summary: 'Nothing to raise.' };
      for (const figure of figures.filter(({ reported, ledger }) => reported !== ledger)) {
        const last = await lastDecision(deals, callerOf(ai).tenantId, { ...period, ...figure });
        if (last?.decision !== 'settled') review.raised.push(figure);
        else
          review.settled.push({
            ...figure,
            decisionId: last.id,
            decidedAt: last.at,
            reason: `${last.metadata?.reason}`,
          });
      }
      if (review.raised.length === 0) return review;
      const data = { Open: review.raised.map(inWords) };
      const { message } = await ask(app, { task: TASK, context, data, schema: Message, signal });
      return { ...review, summary: message };
    },
  );

  return { diligenceDecision, diligence };
}

/** The figures are among the fields, so a decision does not cover a gap that has since changed. */
function fieldsOf({ entity, period, metric, reported, ledger }: Discrepancy): Facts {
  return { entity: key(entity), period: key(period), metric: key(metric), reported, ledger };
}

async function lastDecision(
  deals: Hindsight,
  tenantId: string | undefined,
  found: Discrepancy,
): Promise<Memory | undefined> {
  const facts = fieldsOf(found);
  const where = { kind: 'decision', facts };
  const decisions = await deals.recall({
    tenantId,
    category: CATEGORY,
    request: found.metric,
    facts,
    where,
    limit: 50,
  });
  // Two decisions dated the same day have no order, and to raise a gap again is the safer mistake.
  const settles = ({ decision }: Memory): number => Number(decision === 'settled');
  return decisions.sort((a, b) => b.at.localeCompare(a.at) || settles(a) - settles(b))[0];
}

export function inWords({ metric, reported, ledger }: Figure): string {
  return `${metric} is ${reported} as reported and ${ledger} in the ledger`;
}
