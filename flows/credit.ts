import { z } from 'genkit';
import type { Finalized, HindsightFlowResult, PreparedRun } from 'genkitx-hindsight';
import type { App } from './app.js';
import { assess } from './assess.js';
import { type Case, CaseInput, Confidence, type Decider, FactValue, Provenance } from './case.js';
import { originOf, reusable } from './reuse.js';

export const CREDIT_REQUEST = 'Loan application';

const TASK = `You are a credit underwriter. Assess one loan application.
Weigh the ability to repay (income against liabilities and the amount asked), the repayment history, the stability of
employment, savings and security. Lenders record different facts: use those given.
Approve a low risk, decline a high one, and send the rest to a person for review.
Never use or infer sex, age, race, religion, nationality, marital status or disability.
Write each factor so that it could be given to the applicant as a reason, with no detail of anyone else's case.
When you decline, list only factors that count against the applicant, and none in their favour.`;

export const Application = z
  .object({
    income: z.number().nonnegative().nullish().describe('Yearly'),
    liabilities: z.number().nonnegative().nullish().describe('Total owed'),
    repayment_history: FactValue.optional(),
  })
  .catchall(FactValue);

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

const CreditResult = Assessment.merge(Provenance).extend({
  reused_from: z.string().optional().describe('The run whose decision this repeats, with no model call'),
});
export type CreditResult = z.infer<typeof CreditResult>;

const Input = CaseInput.extend({ facts: Application });

export function defineCredit(app: App): Decider<z.infer<typeof Input>, CreditResult> & {
  assess(request: string, context: string, run: PreparedRun): Promise<CreditResult>;
} {
  const { ai, hindsight } = app;

  const credit = ai.defineFlow(
    { name: 'credit', inputSchema: Input, outputSchema: CreditResult },
    (input, { abortSignal }): Promise<CreditResult> =>
      assess(app, input, { category: 'credit', task: TASK, schema: Assessment, signal: abortSignal }),
  );

  /** It is the `credit` category, in app.ts, that keeps the protected attributes out. */
  function decideCredit({ text, ...application }: Case): Promise<HindsightFlowResult<CreditResult>> {
    const request = text || CREDIT_REQUEST;
    return hindsight.run(
      { ...application, category: 'credit', request },
      (context, run): Promise<CreditResult> => assessCredit(request, context, run),
      finalizeCredit,
    );
  }

  async function assessCredit(request: string, context: string, run: PreparedRun): Promise<CreditResult> {
    // run.facts, unlike the application's own, has had the excluded attributes taken out.
    const result =
      reused(request, run, app.provider.model) ??
      (await credit({ request, facts: run.facts, hindsight_context: context }));
    if (!run.evidenceMissing || result.approval_decision !== 'approve') return result;
    return { ...result, approval_decision: 'review', explanation: `Referred to a person. ${run.evidenceMissing}` };
  }

  return { flow: credit, decide: decideCredit, assess: assessCredit };
}

export function finalizeCredit(result: CreditResult): Finalized {
  const { model, risk_score, risk_category, reused_from } = result;
  return {
    response: result.explanation,
    decision: result.approval_decision,
    reasons: result.key_factors,
    confidenceScore: result.confidence_score,
    metadata: { model, risk_score, risk_category, ...(reused_from && { reused_from }) },
  };
}

/** Nothing, too, where the earlier run was another flow's and lacks one of these fields. */
function reused(request: string, run: PreparedRun, model: string): CreditResult | undefined {
  const previous = reusable(run, request, model);
  if (!previous) return undefined;
  return CreditResult.safeParse({
    ...previous.metadata,
    approval_decision: previous.decision,
    key_factors: previous.reasons,
    explanation: previous.response,
    confidence_score: previous.confidenceScore,
    facts_seen: Object.keys(run.facts),
    reused_from: originOf(previous),
  }).data;
}
