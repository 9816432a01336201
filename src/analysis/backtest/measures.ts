import type { Costs } from '../../core/domain/decision.js';
import { aucOf } from '../../evidence/risk/model/auc.js';
import { errorCost } from '../comparison/score.js';
import type { ArmVerdict } from './arms.js';

const CONFIDENCE_BINS = 10;
/** The share of cases that a team is taken to review. */
const REVIEWED = 0.01;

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

export type Scored = ArmVerdict & { bad: boolean; costs: Costs };

/** `weights` says how many times each case counts, so that a resample needs no new sort. */
export function measurer(cases: readonly Scored[]): (weights?: Uint32Array) => Measures {
  const byRisk = cases.map((scored, index) => ({ scored, index })).sort((a, b) => a.scored.risk - b.scored.risk);
  return (weights?: Uint32Array): Measures => {
    const gaps = new Array<number>(CONFIDENCE_BINS).fill(0);
    const sum = { all: 0, right: 0, cost: 0, stated: 0 };
    for (const { scored, index } of byRisk) {
      const { bad, declined, meaning, confidence } = scored;
      const weight = weights?.[index] ?? 1;
      const right = declined === bad;
      sum.all += weight;
      if (right) sum.right += weight;
      sum.cost += weight * errorCost(scored);

      if (meaning === 'refer' || confidence === undefined) continue;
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

/** The mean cost of errors for a case, had those been declined that `declines` picks. */
export function meanCost<Case extends Scored>(
  cases: readonly Case[],
  declines: (each: Case) => boolean,
): number | undefined {
  const total = cases.reduce((sum, each) => sum + errorCost({ ...each, declined: declines(each) }), 0);
  return ratio(total, cases.length);
}

function ratio(part: number, whole: number): number | undefined {
  return whole > 0 ? part / whole : undefined;
}

/** How well a risk puts rare bad cases first. Each is absent where no case is bad. */
export interface Ranked {
  averagePrecision?: number;
  /** The share of the bad cases that are among the riskiest 1% of all. */
  caughtInTopPercent?: number;
}

/** Cases of equal risk count as one group, so that their order makes no difference. */
export function rankingMetrics(cases: readonly { risk: number; bad: boolean }[]): Ranked {
  const groups = new Map<number, { all: number; bad: number }>();
  for (const { risk, bad } of cases) {
    const group = groups.get(risk) ?? { all: 0, bad: 0 };
    groups.set(risk, { all: group.all + 1, bad: group.bad + Number(bad) });
  }
  let [seen, found, precision, caught] = [0, 0, 0, 0];
  for (const [, { all, bad }] of [...groups].sort(([a], [b]) => b - a)) {
    caught += (bad * Math.max(0, Math.min(all, Math.ceil(cases.length * REVIEWED) - seen))) / all;
    [seen, found] = [seen + all, found + bad];
    precision += (bad * found) / seen;
  }
  return found === 0 ? {} : { averagePrecision: precision / found, caughtInTopPercent: caught / found };
}
