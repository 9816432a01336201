import { z } from 'genkit';
import type { HindsightFlowResult } from 'genkitx-hindsight';
import type { App } from './app.js';
import { assess } from './assess.js';
import { type Case, CaseInput, Confidence, type Decider, FactValue, Provenance } from './case.js';

const TASK = `You are an equity analyst. Rate the sentiment of the news on one stock.
Weigh results against expectations, the outlook, legal trouble and how the price moved. Use only the news given, and
give no advice to buy or sell.`;

const News = z
  .object({
    ticker: z.string().nullish(),
    headline: z.string().max(4000).nullish(),
    price_change: z.number().nullish().describe('In per cent, since the news'),
  })
  .catchall(FactValue);

const Assessment = z.object({
  sentiment_score: z.number().min(0).max(100).describe('From 0 to 100; higher is better news'),
  sentiment: z.enum(['positive', 'neutral', 'negative']),
  drivers: z.array(z.string()).describe('Up to four, the weightiest first'),
  explanation: z.string().describe('One or two sentences'),
  confidence_score: Confidence,
});

const MarketResult = Assessment.merge(Provenance);
export type MarketResult = z.infer<typeof MarketResult>;

const Input = CaseInput.extend({ facts: News });

export function defineMarket(app: App): Decider<z.infer<typeof Input>, MarketResult> {
  const { ai, hindsight } = app;

  const market = ai.defineFlow(
    { name: 'market', inputSchema: Input, outputSchema: MarketResult },
    (input, { abortSignal }): Promise<MarketResult> =>
      assess(app, input, { category: 'market', task: TASK, schema: Assessment, signal: abortSignal }),
  );

  /** `text` is the user's question, by which the router picks the model. */
  function decideMarket({ text, ...news }: Case): Promise<HindsightFlowResult<MarketResult>> {
    const request = text || 'News on a stock';
    return hindsight.run(
      { ...news, category: 'market', request },
      (context, run): Promise<MarketResult> => market({ request, facts: run.facts, hindsight_context: context }),
      ({ explanation, sentiment, drivers, confidence_score, model, sentiment_score }) => ({
        response: explanation,
        decision: sentiment,
        reasons: drivers,
        confidenceScore: confidence_score,
        metadata: { model, sentiment_score },
      }),
    );
  }

  return { flow: market, decide: decideMarket };
}
