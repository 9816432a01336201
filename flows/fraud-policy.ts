import { z } from 'genkit';
import type { CategoryOptions } from 'genkitx-hindsight';
import { FactValue } from './case.js';

export const Transaction = z
  .object({
    amount: z.number().nullish(),
    usual_amount: z.number().nonnegative().nullish().describe("The account's typical payment"),
    reported_stolen: z.boolean().nullish().describe('Whether the holder has reported the card lost or stolen'),
  })
  .catchall(FactValue);

export const FRAUD: CategoryOptions<typeof Transaction> = {
  facts: Transaction,
  adverseOutcomes: ['fraud'],
  acceptDecisions: ['allow'],
  referDecisions: ['review', 'refer'],
  adverseDecisions: ['block'],
  links: ['customer', 'card', 'device', 'terminal'],
  amountFact: 'amount',
  costs: { acceptedBad: 10, declinedGood: 1 },
  rules: [
    {
      id: 'stolen',
      when: ({ facts }): boolean => facts.reported_stolen === true,
      decision: 'block',
      reason: 'The card was reported lost or stolen',
    },
    // After the model, so that plain fraud is still blocked in an outage.
    {
      id: 'no-evidence',
      after: true,
      when: ({ evidenceMissing, answer }): boolean => evidenceMissing !== undefined && answer.decision === 'allow',
      decision: 'review',
      reason: "The payment could not be checked against the account's history",
    },
  ],
};
