import { aucOf } from '../../evidence/risk/model/auc.js';
import { costOf } from '../comparison/score.js';
import type { Call } from './arms.js';

const CONFIDENCE_BINS = 10;

/** Each is absent where the cases cannot give it. */
export interface Measures {
  accuracy?: number;
  /** The chance that a bad case was given a higher risk than a good one. */
  auc?: number;
  /** The mean cost of errors for a case. */
  cost?: number;
  /** Expected calibration error, over the decided cases that state a confidence. */
  calibrationError?: number;
}

export type Scored = Call & { bad: boolean };

/** `weights` says how many times each case counts, so that a resample needs no new sort. */
export function measurer(cases: readonly Scored[]): (weights?: Uint32Array) => Measures {
  const byRisk = cases.map((scored, index) => ({ scored, index })).sort((a, b) => a.scored.risk - b.scored.risk);
  return (weights?: Uint32Array): Measures => {
    const gaps = new Array<number>(CONFIDENCE_BINS).fill(0);
    const sum = { all: 0, right: 0, cost: 0, stated: 0 };
    for (const { scored, index } of byRisk) {
      const { bad, declined, undecided, confidence } = scored;
      const weight = weights?.[index] ?? 1;
      const right = declined === bad;
      sum.all += weight;
      if (right) sum.right += weight;
      sum.cost += weight * costOf(scored);

      if (undecided || confidence === undefined) continue;
      const bin = Math.min(CONFIDENCE_BINS - 1, Math.floor(confidence * CONFIDENCE_BINS));
      gaps[bin] = (gaps[bin] ?? 0) + weight * (confidence - Number(right));
      sum.stated += weight;
    }
    const gap = gaps.reduce((total, each) => total + Math.abs(each), 0);
    const auc = aucOf(byRisk, ({ scored, index }) => ({
      score: scored.risk,
      adverse: scored.bad,
      weight: weights?.[index],
    }));
    return {
      accuracy: ratio(sum.right, sum.all),
      auc: Number.isNaN(auc) ? undefined : auc,
      cost: ratio(sum.cost, sum.all),
      calibrationError: ratio(gap, sum.stated),
    };
  };
}

export function ratio(part: number, whole: number): number | undefined {
  return whole > 0 ? part / whole : undefined;
}
