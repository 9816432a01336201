import type { Facts } from 'genkitx-hindsight';

export interface MadeUpLoan {
  facts: Facts;
  defaults: boolean;
}

/** Loans that are the same at every start. Their risk follows a few of their facts, by a rule that no flow is told. */
export function madeUpLoans(count: number): MadeUpLoan[] {
  let state = 2025;
  const random = (): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const oneOf = (...values: string[]): string => values[Math.floor(random() * values.length)] as string;
  return Array.from({ length: count }, (): MadeUpLoan => {
    const income = 1000 * Math.round(18 + 90 * random() ** 2);
    const facts = {
      income,
      amount: 500 * Math.round(2 + 50 * random() ** 2),
      months: Number(oneOf('12', '24', '36', '48', '60')),
      card_use: Math.round(100 * random()),
      missed_payments: Math.floor(4 * random() ** 4),
      housing: oneOf('owns', 'rents', 'rents', 'family'),
      purpose: oneOf('car', 'home', 'study', 'debts'),
    };
    const strain = (2.5 * facts.amount) / income + facts.card_use / 28 + 0.9 * facts.missed_payments;
    const logOdds = strain + (facts.purpose === 'debts' ? 0.9 : 0) - (facts.housing === 'owns' ? 0.7 : 0) - 4.6;
    return { facts, defaults: random() < 1 / (1 + Math.exp(-logOdds)) };
  });
}
