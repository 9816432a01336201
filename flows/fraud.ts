import { z } from 'genkit';
import type { Finalized } from 'genkitx-hindsight';
import { defineHindsightFlow } from 'genkitx-hindsight/genkit';
import type { App } from './app.js';
import { assess } from './assess.js';
import { Case, CaseInput, Confidence, type Decider, FROM_CASE, Provenance, type Ruled } from './case.js';
import { Transaction } from './fraud-policy.js';

export const FRAUD_REQUEST = 'Payment';

const TASK = `You are a payment fraud analyst. Score one transaction.
Compare it with the account's habits: the amount against the usual amount, the country, the device, the pace of recent
payments, failed attempts, and goods that are easy to turn into cash. Linked history, if given, shows bursts, and
devices or terminals that are shared with fraud. One oddity is common; several together are not.
Blocking an honest customer has a cost too. Allow a low risk, block a high one, and send the rest to a person for review.
When you block, list only signs of fraud, and none that speak for the payment.`;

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

export function defineFraud(app: App): Decider<z.infer<typeof Input>, FraudResult, Case, Ruled<FraudResult>> {
  const { ai, hindsight } = app;

  const fraud = ai.defineFlow(
    { name: 'fraud', inputSchema: Input, outputSchema: FraudResult },
    (input, { abortSignal }): Promise<FraudResult> =>
      assess(app, input, { category: 'fraud', task: TASK, schema: Assessment, signal: abortSignal }),
  );

  /** The rules and the schema are the category's, in fraud-policy.ts. */
  const decide = defineHindsightFlow(
    ai,
    {
      name: 'fraudWithHindsight',
      hindsight,
      category: 'fraud',
      shared: true,
      inputSchema: Case.extend({ facts: Transaction }),
      outputSchema: FraudResult,
      ...FROM_CASE,
      request: ({ text }) => text || FRAUD_REQUEST,
      facts: ({ facts }) => facts,
      returnMemories: true,
      finalize: finalizeFraud,
    },
    ({ text }, { facts, context, signal }): Promise<FraudResult> =>
      fraud({ request: text || FRAUD_REQUEST, facts, hindsight_context: context }, { abortSignal: signal }),
  );

  return { flow: fraud, decide };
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
