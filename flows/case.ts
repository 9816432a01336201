import { z } from 'genkit';
import type { Facts, HindsightFlowResult } from 'genkitx-hindsight';

/** One case, as a caller hands it to a flow's `decide` function. */
export interface Case {
  facts: Facts;
  /** Free text. Fact exclusion does not filter it. */
  text?: string;
  caseId?: string;
  /** To retry a run, its id. */
  runId?: string;
  /** The applicant or cardholder. Never a `userId`, which would keep the case from being precedent for others. */
  subjectId?: string;
  tenantId?: string;
  /** When it happened, where that is not now. Links count their windows from it. */
  at?: string;
  /** For a case from a history: hides its own recorded outcome. */
  blind?: boolean;
}

export const FactValue = z.union([z.string(), z.number(), z.boolean(), z.null(), z.array(z.string())]);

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
export interface Decider<Input, Result, Given = Case> {
  flow(input: Input): Promise<Result>;
  decide(given: Given): Promise<HindsightFlowResult<Result>>;
}
