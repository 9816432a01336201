import { z } from 'genkit';
import type { Finalized, HindsightFlowResult } from 'genkitx-hindsight';
import type { App } from './app.js';
import { assess } from './assess.js';
import { type Case, CaseInput, Confidence, type Decider, FactValue, Provenance } from './case.js';

export const FRAUD_REQUEST = 'Payment';

const TASK = `You are a payment fraud analyst. Score one transaction.
Compare it with the account's habits: the amount against the usual amount, the country, the device, the pace of recent
payments, failed attempts, and goods that are easy to turn into cash. Linked history, if given, shows bursts, and
devices or terminals that are shared with fraud. One oddity is common; several together are not.
Blocking an honest customer has a cost too. Allow a low risk, block a high one, and send the rest to a person for review.
When you block, list only signs of fraud, and none that speak for the payment.`;

const Transaction = z
  .object({
    amount: z.number().nullish(),
    usual_amount: z.number().nonnegative().nullish().describe("The account's typical payment"),
  })
  .catchall(FactValue);

const Assessment = z.object({
  fraud_score: z.number().min(0).max(100).describe('From 0 to 100; higher is more suspicious'),
  risk_category: z.enum(['low', 'medium', 'high']),
  action: z.enum(['allow', 'review', 'block']),
  indicators: z
    .array(z.string())
    .describe('Up to four signs for or against fraud, the weightiest first. For a block, only signs of fraud'),
  explanation: z.string().describe('One or two sentences'),
  confidence_score: Confidence,
});

const FraudResult = Assessment.merge(Provenance);
export type FraudResult = z.infer<typeof FraudResult>;

const Input = CaseInput.extend({ facts: Transaction });

export function defineFraud(app: App): Decider<z.infer<typeof Input>, FraudResult> {
  const { ai, hindsight } = app;

  const fraud = ai.defineFlow(
    { name: 'fraud', inputSchema: Input, outputSchema: FraudResult },
    (input, { abortSignal }): Promise<FraudResult> =>
      assess(app, input, { category: 'fraud', task: TASK, schema: Assessment, signal: abortSignal }),
  );

  function decideFraud({ text, ...transaction }: Case): Promise<HindsightFlowResult<FraudResult>> {
    const request = text || FRAUD_REQUEST;
    return hindsight.run(
      { ...transaction, category: 'fraud', request },
      async (context, { facts, evidenceMissing }): Promise<FraudResult> => {
        const result = await fraud({ request, facts, hindsight_context: context });
        if (!evidenceMissing || result.action !== 'allow') return result;
        return { ...result, action: 'review', explanation: `Referred to a person. ${evidenceMissing}` };
      },
      finalizeFraud,
    );
  }

  return { flow: fraud, decide: decideFraud };
}

export function finalizeFraud(result: FraudResult): Finalized {
  return {
    response: result.explanation,
    decision: result.action,
    reasons: result.indicators,
    confidenceScore: result.confidence_score,
    metadata: { model: result.model, fraud_score: result.fraud_score },
  };
}
