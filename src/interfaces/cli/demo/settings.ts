import type { CategoryOptions } from '../../../core/domain/category.js';

export const CATEGORIES: Record<string, CategoryOptions> = {
  credit: {
    adverseOutcomes: ['defaulted'],
    judgeByOutcome: true,
    holdout: 0.2,
    monitorFacts: { sex: true, age: [25, 45] },
    amountFact: 'amount',
    costs: { acceptedBad: 7, declinedGood: 3 },
    triage: { acceptBelow: 0.08, declineAbove: 0.6, sample: 0.15 },
    rules: [
      {
        id: 'arrears',
        when: ({ facts }) => Number(facts.missed_payments) >= 3,
        decision: 'decline',
        reason: 'Three or more missed payments',
      },
      {
        id: 'large',
        after: true,
        when: ({ facts, answer }) => answer.decision === 'approve' && Number(facts.amount) > 17_000,
        decision: 'refer',
        reason: 'Over the limit for automatic approval',
      },
    ],
  },
  fraud: {
    adverseOutcomes: ['fraud'],
    judgeByOutcome: true,
    links: ['customer', 'device', 'terminal'],
    amountFact: 'amount',
  },
};
