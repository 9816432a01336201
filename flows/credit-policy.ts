import { isDeepStrictEqual } from 'node:util';
import { z } from 'genkit';
import type { CategoryOptions, Memory, Rule, RuleInput } from 'genkitx-hindsight';
import { FactValue } from './case.js';

export const Application = z
  .object({
    income: z.number().nonnegative().nullish().describe('Yearly'),
    liabilities: z.number().nonnegative().nullish().describe('Total owed'),
    amount: z.number().nonnegative().nullish().describe('Asked for'),
    repayment_history: FactValue.optional(),
    age: FactValue.optional().describe('In years, or a band. Only the rules see it'),
  })
  .catchall(FactValue);
type Application = z.infer<typeof Application>;

export const NO_EVIDENCE: Rule<object> = {
  id: 'no-evidence',
  when: ({ evidenceMissing }): boolean => evidenceMissing !== undefined,
  decision: 'review',
  reason: 'The application could not be assessed automatically',
};

export const CREDIT: CategoryOptions<typeof Application> = {
  facts: Application,
  adverseOutcomes: ['defaulted'],
  referDecisions: ['review', 'refer'],
  requireReasons: true,
  costs: { acceptedBad: 3, declinedGood: 1 },
  rules: [
    {
      id: 'minor',
      when: ({ facts: { age } }): boolean => typeof age === 'number' && age < 18,
      decision: 'decline',
      reason: 'The applicant is under 18',
    },
    ...['approve', 'review', 'decline'].map(repeating),
    NO_EVIDENCE,
    {
      id: 'over-income',
      after: true,
      when: ({ facts: { amount, income }, answer }): boolean =>
        answer.decision === 'approve' && (amount ?? 0) > (income ?? Infinity),
      decision: 'review',
      reason: "The amount is more than a year's income",
    },
  ],
};

/** The same application gets the same answer, with no model call. */
function repeating(decision: string): Rule<Application> {
  return {
    id: `repeat-${decision}`,
    when: (input): boolean => input.previous?.decision === decision && stillStands(input),
    decision,
    reason: ({ previous }): string[] => previous?.reasons ?? [],
  };
}

function stillStands({ current, previous, memories }: RuleInput<Application>): boolean {
  if (!previous || isInDoubt(previous)) return false;
  const same = (name: keyof typeof current): boolean => isDeepStrictEqual(previous[name], current[name]);
  if (!same('facts') || !same('request') || !same('policyVersion')) return false;
  // A person knows more than the facts say, and their reasons are for that applicant alone.
  if (previous.decidedBy === 'person') return same('subjectId');
  // Another rule may have gone by an outage, or by a fact that is not stored, such as the age.
  if (previous.decidedBy === 'rule' && !/^(repeat-|over-income)/.test(previous.by ?? '')) return false;
  const isCopy = ({ facts, decision }: Memory): boolean =>
    decision === previous.decision && isDeepStrictEqual(facts, previous.facts);
  return !memories.some((memory) => isCopy(memory) && isInDoubt(memory));
}

/** An outcome may come as a label alone, with no verdict on the decision. The model then weighs that news. */
function isInDoubt({ outcome }: Memory): boolean {
  return outcome !== undefined && outcome.correct !== true;
}
