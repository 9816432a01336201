import type { Facts, Note } from 'genkitx-hindsight';
import { readCsv } from './data.js';

const PROTECTED = ['sex_and_status', 'age', 'foreign_worker', 'sex', 'marriage'];

export const CREDIT = { category: 'credit', request: 'Loan application' };

export interface Loan {
  facts: Facts;
  defaulted: boolean;
}

/** The loans of a file, without their protected attributes. */
export function loansFrom(folder: string | undefined, file: string): Loan[] {
  if (!folder) throw new Error(`This benchmark needs ${file}. Pass --data.`);
  return readCsv<Facts>(folder, file).map(({ id: _, outcome, ...facts }) => ({
    facts: Object.fromEntries(Object.entries(facts).filter(([name]) => !PROTECTED.includes(name))),
    defaulted: outcome === 'defaulted',
  }));
}

export function labelOf({ defaulted }: Loan): string {
  return defaulted ? 'defaulted' : 'repaid';
}

/** As `import` stores it. */
export function noteOf(loan: Loan): Note {
  return { category: CREDIT.category, text: 'Case', facts: loan.facts, outcome: { label: labelOf(loan) } };
}
