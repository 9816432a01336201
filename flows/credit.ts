import { z } from 'genkit';
import type { Finalized } from 'genkitx-hindsight';
import { defineHindsightFlow } from 'genkitx-hindsight/genkit';
import type { App } from './app.js';
import { assess } from './assess.js';
import { Case, CaseInput, Confidence, type Decider, FROM_CASE, Provenance, type Ruled } from './case.js';
import { Application } from './credit-policy.js';
import { OFFLINE_MODEL } from './models/offline/plugin.js';

/** Change it with the task or the rules: a decision is repeated only under the policy that made it. */
const POLICY = '1';

export const CREDIT_REQUEST = 'Loan application';

const TASK = `You are a credit underwriter. Assess one loan application.
Weigh the ability to repay (income against liabilities and the amount asked), the repayment history, the stability of
employment, savings and security. Lenders record different facts: use those given.
Approve a low risk, decline a high one, and send the rest to a person for review.
Never use or infer sex, age, race, religion, nationality, marital status or disability.
Write each factor so that it could be given to the applicant as a reason, with no detail of anyone else's case.
When you decline, list only factors that count against the applicant, and none in their favour.`;

const Assessment = z.object({
  risk_score: z.number().min(0).max(100).describe('From 0 to 100; higher is safer'),
  risk_category: z.enum(['low', 'medium', 'high']),
  approval_decision: z.enum(['approve', 'review', 'decline']),
  key_factors: z
    .array(z.string())
    .describe('Up to four factors, the weightiest first. For a decline, only those against the applicant'),
  explanation: z.string().describe('One or two sentences'),
  confidence_score: Confidence,
});

const CreditResult = Assessment.merge(Provenance);
export type CreditResult = z.infer<typeof CreditResult>;

const Input = CaseInput.extend({ facts: Application });

export function defineCredit(app: App): Decider<z.infer<typeof Input>, CreditResult, Case, Ruled<CreditResult>> {
  const { ai, hindsight, provider } = app;

  const credit = ai.defineFlow(
    { name: 'credit', inputSchema: Input, outputSchema: CreditResult },
    (input, { abortSignal }): Promise<CreditResult> =>
      assess(app, input, { category: 'credit', task: TASK, schema: Assessment, signal: abortSignal }),
  );

  /** The rules and the schema are the category's, in credit-policy.ts. */
  const decide = defineHindsightFlow(
    ai,
    {
      name: 'creditWithHindsight',
      hindsight,
      category: 'credit',
      shared: true,
      inputSchema: Case.extend({ facts: Application }),
      outputSchema: CreditResult,
      ...FROM_CASE,
      request: ({ text }) => text || CREDIT_REQUEST,
      facts: ({ facts }) => facts,
      // A demo's decision must not answer for a language model.
      policyVersion: provider.model === OFFLINE_MODEL ? `${POLICY}-demo` : POLICY,
      returnMemories: true,
      finalize: finalizeCredit,
    },
    // These facts, unlike the application's own, have had the protected attributes taken out.
    ({ text }, { facts, context, signal }): Promise<CreditResult> =>
      credit({ request: text || CREDIT_REQUEST, facts, hindsight_context: context }, { abortSignal: signal }),
  );

  return { flow: credit, decide };
}

export function finalizeCredit(result: CreditResult): Finalized {
  const { model, risk_score, risk_category } = result;
  return {
    response: result.explanation,
    decision: result.approval_decision,
    reasons: result.key_factors,
    confidenceScore: result.confidence_score,
    metadata: { model, risk_score, risk_category },
  };
}
