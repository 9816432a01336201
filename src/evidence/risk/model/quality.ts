import { sum } from 'd3-array';
import { aucOf } from './auc.js';
import { logistic, type Quality } from './model.js';

const GROUPS = 10;

export interface Prediction {
  probability: number;
  adverse: boolean;
  weight: number;
}

export function qualityOf(predictions: readonly Prediction[]): Quality {
  const sorted = predictions.toSorted((a, b) => a.probability - b.probability);
  const all = sum(sorted, ({ weight }) => weight);
  const gaps = new Float64Array(GROUPS);
  const deciles = Array.from({ length: GROUPS }, () => ({ predicted: 0, observed: 0, weight: 0 }));
  let seen = 0;
  for (const { probability, adverse, weight } of sorted) {
    gaps[Math.min(GROUPS - 1, Math.floor(probability * GROUPS))]! += weight * (probability - Number(adverse));
    const decile = deciles[Math.min(GROUPS - 1, Math.floor((GROUPS * seen) / all))]!;
    decile.predicted += weight * probability;
    decile.observed += weight * Number(adverse);
    decile.weight += weight;
    seen += weight;
  }
  return {
    auc: aucOf(sorted, ({ probability, adverse, weight }) => ({ score: probability, adverse, weight })),
    calibrationError: sum(gaps, Math.abs) / all,
    deciles: deciles
      .filter(({ weight }) => weight > 0)
      .map(({ predicted, observed, weight }) => ({ predicted: predicted / weight, observed: observed / weight })),
  };
}

/** The shift of `slope * score` at which the probabilities add up to the outcomes. */
export function shiftFor(scores: Float64Array, slope: number, outcomes: Uint8Array, weights: Float64Array): number {
  let shift = 0;
  for (let round = 0; round < 30; round++) {
    let [gap, curve] = [0, 1e-9];
    for (let i = 0; i < scores.length; i++) {
      const probability = logistic(shift + slope * scores[i]!);
      gap += weights[i]! * (outcomes[i]! - probability);
      curve += weights[i]! * probability * (1 - probability);
    }
    shift += Math.max(-1, Math.min(1, gap / curve));
    if (Math.abs(gap / curve) < 1e-6) break;
  }
  return shift;
}
