import { z } from 'genkit';
import type { Facts, HindsightFlowResult } from 'genkitx-hindsight';
import type { HindsightFlowOutput } from 'genkitx-hindsight/genkit';

export const FactValue = z.union([z.string(), z.number(), z.boolean(), z.null(), z.array(z.string())]);

/** One case, as a caller hands it to a flow's `decide`. */
export const Case = z.object({
  facts: z.record(FactValue),
  text: z.string().optional().describe('Free text. Fact exclusion does not filter it'),
  caseId: z.string().optional(),
  runId: z.string().optional().describe('To retry a run, its id'),
  // Never a `userId`, which would keep the case from being precedent for others.
  subjectId: z.string().optional().describe('The applicant or cardholder'),
  tenantId: z.string().optional().describe("Only where the caller's sign-in names none"),
  at: z.string().optional().describe('When it happened, where that is not now'),
  blind: z.boolean().optional().describe('For a case from a history: hides its own recorded outcome'),
});
export type Case = Omit<z.infer<typeof Case>, 'facts'> & { facts: Facts };

type Keys = Omit<Case, 'facts' | 'text'>;

/** Where `defineHindsightFlow` finds a run's options in a `Case`. */
export const FROM_CASE: { [Name in keyof Keys]-?: (input: Keys) => Keys[Name] } = {
  caseId: ({ caseId }) => caseId,
  runId: ({ runId }) => runId,
  subjectId: ({ subjectId }) => subjectId,
  tenantId: ({ tenantId }) => tenantId,
  at: ({ at }) => at,
  blind: ({ blind }) => blind,
};

export const CaseInput = z.object({
  request: z.string().optional(),
  hindsight_context: z.string().optional().describe('Past cases, as runWithHindsight supplies them'),
});

export const Confidence = z.number().min(0).max(1).describe('How likely the decision is to be right, from 0 to 1');

/** Added by code, so that a model cannot misreport it. */
export const Provenance = z.object({ model: z.string(), facts_seen: z.array(z.string()) });

export function text(longest: number): z.ZodString {
  return z.string().max(longest).regex(/\S/, 'must not be blank');
}

/** A flow by itself, and the same through memory. */
export interface Decider<Input, Result, Given = Case, Run = HindsightFlowResult<Result>> {
  flow(input: Input): Promise<Result>;
  decide(given: Given): Promise<Run>;
}

/** What a flow with rules returns. It has no `result` where a rule decided before the model. */
export type Ruled<Result> = HindsightFlowOutput<Result, true, true>;
