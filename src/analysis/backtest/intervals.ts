import { EVEN_COSTS, type Judged, scoreOf, seededRandom } from '../comparison/score.js';
import type { Comparison } from '../comparison/types.js';
import type { Measures } from './measures.js';

const RESAMPLES = 1000;
/** A bootstrap of fewer cases gives intervals that are far too narrow. */
const LEAST_CASES = 30;
const NAMES = ['accuracy', 'auc', 'cost', 'calibrationError'] as const;

/** Each measure with memory minus without, and its 95% interval. */
export type MeasureChanges = { [Name in keyof Measures]?: { by: number; interval?: [low: number, high: number] } };

type Measurer = (weights?: Uint32Array) => Measures;

/** Cost and accuracy have a comparison's interval. The others have a seeded bootstrap, with both arms on the same cases. */
export function measureChanges(
  before: Measurer,
  after: Measurer,
  judged: readonly Judged[],
  cost: Comparison['cost'],
): MeasureChanges {
  const cases = judged.length;
  const random = seededRandom();
  const resamples = Array.from({ length: cases < LEAST_CASES ? 0 : RESAMPLES }, (): [Measures, Measures] => {
    const weights = new Uint32Array(cases);
    for (let i = 0; i < cases; i++) {
      const drawn = Math.floor(random() * cases);
      weights[drawn] = (weights[drawn] ?? 0) + 1;
    }
    return [before(weights), after(weights)];
  });
  const whole: [Measures, Measures] = [before(), after()];
  const changes: MeasureChanges = {};
  for (const name of NAMES) {
    const change = ([a, b]: [Measures, Measures]): number => (b[name] ?? Number.NaN) - (a[name] ?? Number.NaN);
    if (Number.isNaN(change(whole))) continue;
    const spread = Float64Array.from(resamples.map(change).filter(Number.isFinite)).sort();
    const tail = Math.floor(spread.length * 0.025);
    const [low, high] = [spread[tail], spread.at(-1 - tail)];
    changes[name] = { by: change(whole), ...(low !== undefined && high !== undefined && { interval: [low, high] }) };
  }
  if (cases < LEAST_CASES) return changes;
  const { cost: errors } = scoreOf(judged.map((each) => ({ ...each, costs: EVEN_COSTS })));
  if (changes.cost && cost) changes.cost.interval = [cost.low, cost.high];
  if (changes.accuracy && errors) changes.accuracy.interval = [-errors.high, -errors.low];
  return changes;
}

/** McNemar's exact test, two-sided: how often coin tosses would split the flips at least this unevenly. */
export function signTest(better: number, worse: number): number {
  const flips = better + worse;
  // In logarithms, since 2 ** -flips is zero past about a thousand.
  let logChance = -flips * Math.LN2;
  let tail = 0;
  for (let k = 0; k <= Math.min(better, worse); k++) {
    tail += Math.exp(logChance);
    logChance += Math.log((flips - k) / (k + 1));
  }
  return Math.min(1, 2 * tail);
}
