import type { CategoryOptions } from '../../core/domain/category.js';
import { costsOf } from '../../core/domain/cut-off.js';
import type { Costs } from '../../core/domain/decision.js';
import { HindsightError } from '../../core/errors.js';
import type { Comparison } from './types.js';

const DRAWS = 2000;
const DEAREST_OF = 5;
export const EVEN_COSTS: Costs = { acceptedBad: 1, declinedGood: 1 };

/** A case whose outcome is known, and whether each side turned it down. */
export interface Judged {
  bad: boolean;
  costs: Costs;
  recorded: boolean;
  candidate: boolean;
}

/** The prices of one case's errors: those in `costs`, or else the category's, or else 1. */
export function pricesOf(
  { settings, costs }: { settings: CategoryOptions; costs?: Partial<Costs> },
  facts: unknown,
): Costs {
  const own = settings.costs ? costsOf(settings, facts) : EVEN_COSTS;
  const { acceptedBad = own?.acceptedBad, declinedGood = own?.declinedGood } = costs ?? {};
  if (acceptedBad !== undefined && declinedGood !== undefined) return { acceptedBad, declinedGood };
  const message =
    "The category's costs (settings.costs in a backtest) threw, or gave no two prices above 0, for this case's facts. Correct it.";
  throw new HindsightError('invalid_argument', message);
}

export function errorCost({ bad, declined, costs }: Pick<Judged, 'bad' | 'costs'> & { declined: boolean }): number {
  if (declined === bad) return 0;
  return bad ? costs.acceptedBad : costs.declinedGood;
}

export function scoreOf(cases: readonly Judged[]): Pick<Comparison, 'scored' | 'bad' | 'better' | 'worse' | 'cost'> {
  const turned = cases.filter(({ recorded, candidate }) => recorded !== candidate);
  const better = turned.filter(({ candidate, bad }) => candidate === bad).length;
  const mean = (side: 'recorded' | 'candidate'): number =>
    cases.reduce((sum, each) => sum + errorCost({ ...each, declined: each[side] }), 0) / cases.length;
  return {
    scored: cases.length,
    bad: cases.filter(({ bad }) => bad).length,
    better,
    worse: turned.length - better,
    ...(cases.length > 0 && {
      cost: { recorded: mean('recorded'), candidate: mean('candidate'), ...bootstrapInterval(cases, turned) },
    }),
  };
}

/** A seeded generator of numbers between 0 and 1, so that a report is reproducible. */
export function seededRandom(): () => number {
  let state = 20_011;
  return (): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** What the other decision would have added to a case's cost. */
function costOfFlipping({ bad, costs, recorded }: Omit<Judged, 'candidate'>): number {
  return errorCost({ bad, costs, declined: !recorded }) - errorCost({ bad, costs, declined: recorded });
}

/**
 * A paired Bayesian bootstrap. A plain one is overconfident where few cases changed, since it cannot draw a costly kind
 * of change that has not been seen yet. So half of the draws have one more flipped case that ends well, and half one
 * that ends badly, as in a mid-p interval.
 */
function bootstrapInterval(cases: readonly Judged[], turned: readonly Judged[]): { low: number; high: number } {
  const random = seededRandom();
  const normal = (): number => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
  // The costliest of a few draws, since where prices vary a costly case moves the mean.
  const unseen = (bad: boolean): number => {
    let dearest = 0;
    for (let i = 0; i < DEAREST_OF; i++) {
      const { costs, recorded } = cases[Math.floor(random() * cases.length)] as Judged;
      const difference = costOfFlipping({ bad, costs, recorded });
      if (Math.abs(difference) > Math.abs(dearest)) dearest = difference;
    }
    return dearest;
  };
  const differences = turned.map(costOfFlipping);
  const same = cases.length - turned.length;
  const means = Float64Array.from({ length: DRAWS }, (): number => {
    // Wilson and Hilferty's form of the sum of the unchanged cases' weights.
    let all = same && same * Math.max(0, 1 - 1 / (9 * same) + normal() / Math.sqrt(9 * same)) ** 3;
    let sum = 0;
    const add = (difference: number, weight: number): void => {
      sum += weight * difference;
      all += weight;
    };
    for (const difference of differences) add(difference, -Math.log(random()));
    for (const bad of [false, true]) if (random() < 0.5) add(unseen(bad), -Math.log(random()));
    return sum / all;
  }).sort();
  const tail = DRAWS * 0.025;
  return { low: means[tail] as number, high: means[DRAWS - 1 - tail] as number };
}
