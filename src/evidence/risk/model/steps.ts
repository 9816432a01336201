import type { Direction } from './model.js';

/** The learning rate. */
const RATE = 0.2;
/** L2 regularisation: added to a step's Hessian, to which one case adds at most a quarter. */
const PRIOR = { value: 30, number: 10, cut: 2 };
/** How much of a number's step is its best cut, and how stiff the curve that makes the rest. */
const CUT_SHARE = 1 / 3;
const STIFFNESS = 0.03;
/** No step moves the log odds by more than this, however sure it is. */
const LONGEST_STEP = 4;

/** By bin, the sums of the loss's slope (outcome less probability) and of its curvature. */
export interface GradientSums {
  slopes: Float64Array;
  curves: Float64Array;
}

/** Writes how far to move each bin's effect, which is now `effects`. */
export type BoostingStep = (sums: GradientSums, effects: Float64Array, into: Float64Array) => void;

function newton(slope: number, curve: number, prior: number): number {
  return Math.max(-LONGEST_STEP, Math.min(LONGEST_STEP, slope / (curve + prior)));
}

function total(values: Float64Array, from = 0): number {
  let sum = 0;
  for (let i = from; i < values.length; i++) sum += values[i]!;
  return sum;
}

/** Each value moves by its own evidence, and a rare one slowly. */
export const byValue: BoostingStep = ({ slopes, curves }: GradientSums, _: Float64Array, into: Float64Array): void => {
  for (let bin = 0; bin < into.length; bin++) into[bin] = RATE * newton(slopes[bin]!, curves[bin]!, PRIOR.value);
};

/** A number moves by a smooth curve, which suits a trend, and by its one best cut, which suits a threshold. */
export function byNumber(direction: Direction | undefined, codes: number): BoostingStep {
  return ({ slopes, curves }: GradientSums, effects: Float64Array, all: Float64Array): void => {
    // Special codes have the last bins. Like a missing value, each moves by itself.
    const end = all.length - codes;
    for (let bin = end; bin < all.length; bin++) all[bin] = RATE * newton(slopes[bin]!, curves[bin]!, PRIOR.number);
    const [sums, into] = [{ slopes: slopes.subarray(0, end), curves: curves.subarray(0, end) }, all.subarray(0, end)];
    smooth(sums, into);
    const cut = bestCut(sums, direction);
    for (let bin = 1; bin < into.length; bin++)
      into[bin] = RATE * ((1 - CUT_SHARE) * into[bin]! + CUT_SHARE * (bin < cut.at ? cut.below : cut.above));
    into[0] = RATE * newton(sums.slopes[0]!, sums.curves[0]!, PRIOR.number);
    if (direction) keepDirection(direction === 'up' ? 1 : -1, sums.curves, effects, into);
  };
}

/** A cut against the direction would only be undone, and take the place of one that counts. */
function bestCut(
  { slopes, curves }: GradientSums,
  direction?: Direction,
): { at: number; below: number; above: number } {
  const [slope, curve] = [total(slopes, 1), total(curves, 1)];
  const best = { gain: 0, at: 0, below: 0, above: 0 };
  for (let at = 2, left = 0, weight = 0; at < slopes.length; at++) {
    left += slopes[at - 1]!;
    weight += curves[at - 1]!;
    const gain = left ** 2 / (weight + PRIOR.cut) + (slope - left) ** 2 / (curve - weight + PRIOR.cut);
    if (gain <= best.gain) continue;
    const [below, above] = [newton(left, weight, PRIOR.cut), newton(slope - left, curve - weight, PRIOR.cut)];
    if (direction !== (above > below ? 'down' : 'up')) Object.assign(best, { gain, at, below, above });
  }
  return best;
}

/** Least squares with a penalty on the difference of neighbouring bins: a tridiagonal system. */
function smooth({ slopes, curves }: GradientSums, into: Float64Array): void {
  const last = into.length - 1;
  const stiffness = STIFFNESS * total(curves, 1) * last + PRIOR.number;
  const carried = new Float64Array(into.length);
  into[0] = 0;
  for (let bin = 1; bin <= last; bin++) {
    const neighbours = Number(bin > 1) + Number(bin < last);
    const pivot = curves[bin]! + PRIOR.number / last + stiffness * (neighbours - carried[bin - 1]!);
    carried[bin] = stiffness / pivot;
    into[bin] = (slopes[bin]! + stiffness * into[bin - 1]!) / pivot;
  }
  for (let bin = last - 1; bin >= 1; bin--) into[bin]! += carried[bin]! * into[bin + 1]!;
  for (let bin = 1; bin <= last; bin++) into[bin] = newton(into[bin]!, 1, 0);
}

/** Isotonic regression (pool adjacent violators): changes the step so that the effects stay monotonic. */
function keepDirection(sign: number, curves: Float64Array, effects: Float64Array, into: Float64Array): void {
  const pools: { from: number; weight: number; mean: number }[] = [];
  for (let bin = 1; bin < into.length; bin++) {
    let pool = { from: bin, weight: curves[bin]! + 1e-6, mean: sign * (effects[bin]! + into[bin]!) };
    for (let last = pools.at(-1); last && last.mean > pool.mean; last = pools.at(-1)) {
      const weight = last.weight + pool.weight;
      pool = { from: last.from, weight, mean: (last.mean * last.weight + pool.mean * pool.weight) / weight };
      pools.pop();
    }
    pools.push(pool);
  }
  for (const [i, { from, mean }] of pools.entries())
    for (let bin = from; bin < (pools[i + 1]?.from ?? into.length); bin++) into[bin] = sign * mean - effects[bin]!;
}

/** Each term of a pair is cut into this many groups. */
export const SIDE = 8;

/** The cross through a pair's grid that gains most beyond its two cuts alone, with the step for each quarter. */
export function bestCross({ slopes, curves }: GradientSums): {
  gain: number;
  row: number;
  column: number;
  steps: number[];
} {
  const [slope, curve] = [cumulative(slopes), cumulative(curves)];
  const best = { gain: 0, row: 0, column: 0, steps: [0, 0, 0, 0] };
  for (let row = 1; row < SIDE; row++) {
    for (let column = 1; column < SIDE; column++) {
      const [ups, weights] = [quarters(slope, row, column), quarters(curve, row, column)];
      let gain = 0;
      for (let i = 0; i < 4; i++) gain += ups[i]! ** 2 / (weights[i]! + PRIOR.cut);
      if (gain > best.gain)
        Object.assign(best, { gain, row, column, steps: ups.map((up, i) => newton(up, weights[i]!, PRIOR.cut)) });
    }
  }
  return best;
}

export const byCross: BoostingStep = (sums: GradientSums, _: Float64Array, into: Float64Array): void => {
  const { row, column, steps } = bestCross(sums);
  for (let cell = 0; cell < into.length; cell++)
    into[cell] = RATE * steps[2 * Number(cell >= row * SIDE) + Number(cell % SIDE >= column)]!;
};

/** Each cell becomes the sum of those above it and to its left, itself included. */
function cumulative(cells: Float64Array): Float64Array {
  const sums = cells.slice();
  for (let cell = 0; cell < sums.length; cell++) if (cell % SIDE > 0) sums[cell]! += sums[cell - 1]!;
  for (let cell = SIDE; cell < sums.length; cell++) sums[cell]! += sums[cell - SIDE]!;
  return sums;
}

function quarters(sums: Float64Array, row: number, column: number): number[] {
  const [corner, top, left] = [
    sums[(row - 1) * SIDE + column - 1]!,
    sums[row * SIDE - 1]!,
    sums[(SIDE - 1) * SIDE + column - 1]!,
  ];
  return [corner, top - corner, left - corner, sums.at(-1)! - top - left + corner];
}
