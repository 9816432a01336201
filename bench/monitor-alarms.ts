import { sampledRuns } from '../src/analysis/monitoring/counts.js';
import { measureDrift } from '../src/analysis/monitoring/drift.js';
import { measureFairness } from '../src/analysis/monitoring/fairness.js';
import { watchRisk } from '../src/analysis/monitoring/risk-watch.js';
import type { StoredCaseRow } from '../src/core/ports/cases.js';
import type { Category } from '../src/core/runtime.js';
import { DAY_MS } from '../src/core/time.js';
import { seeded } from './data.js';

/** What differs in the recent cases. */
export interface Change {
  verified?: number;
  incomeShift?: number;
  womenAccepted?: number;
  riskFactor?: number;
}

export const CHANGES = {
  none: {},
  'a flag falls from 95% to 30%': { verified: 0.3 },
  'a number moves by 1 standard deviation': { incomeShift: 1 },
  'half of the applicants are accepted 40% of the time, and not 70%': { womenAccepted: 0.4 },
  'the true risk is twice the estimate': { riskFactor: 2 },
} satisfies Record<string, Change>;

/** All that a report reads of a category. */
export const LENDER = {
  adverseOutcomes: ['defaulted'],
  monitorFacts: { sex: true, area: true },
  allows: (_: string): boolean => true,
} as unknown as Category;

/** Cases spread over four weeks from the day `from`, with ten facts, a running id and a month. */
export function book(random: () => number, size: number, from: number, change: Change = {}): StoredCaseRow[] {
  const { verified = 0.95, incomeShift = 0, womenAccepted = 0.7, riskFactor = 1 } = change;
  const normal = (): number => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
  const skewed = (kinds: number): number => Math.floor(kinds * random() ** 3);
  return Array.from({ length: size }, (_, i): StoredCaseRow => {
    const at = Math.round((from + (28 * i) / size) * DAY_MS);
    const [key, sex, risk] = [String(at), random() < 0.5 ? 'f' : 'm', 0.05 + 0.4 * random()];
    const isAccepted = random() < (sex === 'f' ? womenAccepted : 0.7);
    const facts = {
      verified: Number(random() < verified),
      income: normal() + incomeShift,
      amount: Math.round(5000 * Math.exp(normal())),
      score: Math.round(650 + 50 * normal()),
      debt: random() < 0.2 ? null : random(),
      delays: skewed(6),
      term: random() < 0.7 ? 36 : 60,
      owner: random() < 0.4,
      purpose: `purpose ${skewed(8)}`,
      state: `state ${skewed(25)}`,
      loan: Math.floor(at / 60_000),
      issue_month: new Date(at).getUTCMonth() + 1,
    };
    return {
      ...{ key, caseKey: key, revision: key, category: '', partition: '', kind: 'run', undated: false, subjects: [] },
      ...{ at, facts, risk, decision: isAccepted ? 'approve' : 'decline', groups: { sex, area: `area ${skewed(5)}` } },
      outcomes: isAccepted ? [{ at, label: random() < risk * riskFactor ? 'defaulted' : 'repaid' }] : [],
    };
  });
}

/** The share of simulated reports with any alarm: of drift, of a group, or of calibration. */
export function alarmRate(change: Change, [before, recent]: [number, number], reports: number): number {
  const random = seeded(20_251_001);
  let alarms = 0;
  for (let i = 0; i < reports; i++) {
    const runs = sampledRuns(book(random, recent, 32, change), LENDER, 0);
    const { facts, risk } = measureDrift(book(random, before, 4), runs, LENDER);
    const parts = [
      ...facts,
      risk,
      ...measureFairness(LENDER, runs, runs, 'week').groups,
      watchRisk(runs, risk, LENDER),
    ];
    if (parts.some((part) => part?.alarm)) alarms++;
  }
  return alarms / reports;
}
