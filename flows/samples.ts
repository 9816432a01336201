/** Made-up cases go here, so that they are never precedents for real ones. */
export const DEMO_TENANT = 'demo';

/** Also a customer of the demo shop. */
export const DEV_USER = 'customer-1';

const CASES = {
  credit: { facts: { income: 95_000, liabilities: 12_000, repayment_history: 'five clean years' } },
  fraud: { facts: { amount: 1900, usual_amount: 60, merchant: 'gift cards', new_device: true } },
  aml: {
    facts: { occupation: 'student' },
    transfers: [9500, 9800, 9700].map((amount, day) => ({ date: `2026-03-0${day + 2}`, amount, direction: 'in' })),
  },
  expenses: { facts: { monthly_income: 4000, rent: 1400, dining: 450, subscriptions: 140 } },
  market: { facts: { ticker: 'ACME', headline: 'Acme beats estimates and raises its outlook' } },
};
const ADVICE = { request: 'Where do I keep the money for my house deposit?' };
const MARCH = { entity: 'Acme', period: '2026-03' };
const REVENUE = { metric: 'recurring revenue', reported: 420_000, ledger: 385_000 };
const LEDGER = { entity: 'Acme', document: 'revenue ledger' };

/** Each flow's sample input in the Dev UI. */
export const SAMPLES: Record<string, object> = {
  ...CASES,
  ...Object.fromEntries(Object.entries(CASES).map(([name, sample]) => [`${name}WithHindsight`, sample])),
  advisor: ADVICE,
  advisorWithHindsight: ADVICE,
  diligence: { ...MARCH, figures: [REVENUE] },
  diligenceDecision: { ...MARCH, ...REVENUE, decision: 'settled', reason: 'The reported figure was a projection.' },
  diligenceRequest: LEDGER,
  diligenceInsufficient: { ...LEDGER, missing: 'the Nordic region' },
  diligenceChat: { entity: 'Acme', question: 'Why was recurring revenue settled?' },
  support: { customerId: DEV_USER, message: 'Where is my teapot?' },
  copilot: { request: 'Can I afford a new laptop?' },
  copilotNote: { kind: 'goal', text: 'Save 3,000 for a trip by June' },
  copilotReceipt: { merchant: 'Corner Deli' },
  copilotCorrection: { merchant: 'Corner Deli', category: 'Food' },
};
