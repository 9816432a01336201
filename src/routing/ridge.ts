import { setImmediate } from 'node:timers/promises';

/** A sparse row of the design matrix. */
export interface SparseRow {
  columns: Int32Array;
  values: Float32Array;
}

const PENALTY = 8;
const MOST_STEPS = 30;
const SETTLED = 1e-4;

export function dot({ columns, values }: SparseRow, weights: ArrayLike<number>): number {
  let sum = 0;
  for (let i = 0; i < columns.length; i++) sum += values[i]! * weights[columns[i]!]!;
  return sum;
}

function addTo(total: Float64Array, { columns, values }: SparseRow, times: number): void {
  for (let i = 0; i < columns.length; i++) total[columns[i]!]! += times * values[i]!;
}

function inner(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}

/** Ridge regression by conjugate gradients. It lets other work run between steps. */
export async function ridge(
  samples: readonly { row: SparseRow; target: number }[],
  width: number,
): Promise<Float64Array> {
  const weights = new Float64Array(width);
  const residual = new Float64Array(width);
  const product = new Float64Array(width);
  for (const { row, target } of samples) addTo(residual, row, target);
  const direction = residual.slice();
  let left = inner(residual, residual);
  const enough = left * SETTLED;
  for (let step = 0; step < MOST_STEPS && left > enough; step++) {
    for (let i = 0; i < width; i++) product[i] = PENALTY * direction[i]!;
    for (const { row } of samples) addTo(product, row, dot(row, direction));
    const stride = left / inner(direction, product);
    for (let i = 0; i < width; i++) {
      weights[i]! += stride * direction[i]!;
      residual[i]! -= stride * product[i]!;
    }
    const before = left;
    left = inner(residual, residual);
    for (let i = 0; i < width; i++) direction[i] = residual[i]! + (left / before) * direction[i]!;
    await setImmediate();
  }
  return weights;
}
