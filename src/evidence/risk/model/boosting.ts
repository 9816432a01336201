import { logistic, type Work } from './model.js';
import type { BoostingStep, GradientSums } from './steps.js';

export const FOLDS = 5;
const MOST_ROUNDS = 400;
/**
 * Early stopping: boosting ends after this many rounds that did not lower the held-out loss by a share of `LEAST_GAIN`.
 */
const PATIENCE = 6;
const LEAST_GAIN = 2e-4;

/** The examples, by number. */
export interface Sample {
  /** 1 for an adverse outcome. */
  outcomes: Uint8Array;
  weights: Float64Array;
  /** The fold that holds each out. */
  folds: Uint8Array;
}

/** One term or pair: each example's bin, and how its effects are learned. */
export interface Column {
  bins: Uint8Array;
  size: number;
  step: BoostingStep;
  /** The folds that use it; all when absent. */
  folds?: number[];
}

/** One model for each fold, fitted without that fold's examples. */
export interface Boosted {
  /** By fold, then by column. */
  effects: Float64Array[][];
  /** By fold: every example's log odds. */
  scores: Float64Array[];
  loss: number;
}

export function logLoss(outcome: number, score: number): number {
  return Math.log1p(Math.exp(outcome === 1 ? -score : score));
}

export function sumByBin(
  { bins, size }: Pick<Column, 'bins' | 'size'>,
  slope: Float64Array,
  curve: Float64Array,
): GradientSums {
  const [slopes, curves] = [new Float64Array(size), new Float64Array(size)];
  for (let i = 0; i < bins.length; i++) {
    slopes[bins[i]!]! += slope[i]!;
    curves[bins[i]!]! += curve[i]!;
  }
  return { slopes, curves };
}

/** Each example's log odds from the model that has not seen it. */
export function heldOut({ folds }: Sample, { scores }: Pick<Boosted, 'scores'>): Float64Array {
  return Float64Array.from(folds, (fold, i) => scores[fold]![i]!);
}

/** Cyclic boosting over the columns, for all folds at once. Returns the round with the best held-out loss. */
export function* boost(sample: Sample, columns: readonly Column[], start: Omit<Boosted, 'loss'>): Work<Boosted> {
  const effects = start.effects.map((own) => columns.map(({ size }, i) => own[i]?.slice() ?? new Float64Array(size)));
  const scores = start.scores.map((own) => own.slice());
  const snapshot = (loss: number): Boosted => ({
    effects: effects.map((own) => own.map((each) => each.slice())),
    scores: scores.map((own) => own.slice()),
    loss,
  });
  const [slope, curve] = [new Float64Array(sample.folds.length), new Float64Array(sample.folds.length)];
  let best = snapshot(heldOutLoss(sample, scores));
  for (let round = 0, idle = 0; round < MOST_ROUNDS && idle < PATIENCE; round++) {
    for (let fold = 0; fold < FOLDS; fold++) {
      computeGradients(sample, fold, scores[fold]!, slope, curve);
      for (const [i, column] of columns.entries()) {
        if (column.folds?.includes(fold) === false) continue;
        const [own, step] = [effects[fold]![i]!, new Float64Array(column.size)];
        column.step(sumByBin(column, slope, curve), own, step);
        for (let bin = 0; bin < own.length; bin++) own[bin]! += step[bin]!;
        move(column.bins, step, scores[fold]!, slope, curve);
        yield;
      }
    }
    const loss = heldOutLoss(sample, scores);
    idle = loss < best.loss * (1 - LEAST_GAIN) ? 0 : idle + 1;
    if (loss < best.loss) best = snapshot(loss);
  }
  return best;
}

/** The loss's gradient and Hessian at each example. Those of the held-out fold are 0. */
export function computeGradients(
  sample: Sample,
  fold: number,
  scores: Float64Array,
  slope: Float64Array,
  curve: Float64Array,
): void {
  const { outcomes, weights, folds } = sample;
  for (let i = 0; i < scores.length; i++) {
    const weight = folds[i] === fold ? 0 : weights[i]!;
    const probability = logistic(scores[i]!);
    slope[i] = weight * (outcomes[i]! - probability);
    curve[i] = weight * probability * (1 - probability);
  }
}

/** Within a round the curvature is taken as fixed, which saves an exponential for each example and column. */
function move(
  bins: Uint8Array,
  step: Float64Array,
  scores: Float64Array,
  slope: Float64Array,
  curve: Float64Array,
): void {
  for (let i = 0; i < bins.length; i++) {
    const by = step[bins[i]!]!;
    scores[i]! += by;
    slope[i]! -= curve[i]! * by;
  }
}

function heldOutLoss({ outcomes, weights, folds }: Sample, scores: readonly Float64Array[]): number {
  let loss = 0;
  for (let i = 0; i < folds.length; i++) loss += weights[i]! * logLoss(outcomes[i]!, scores[folds[i]!]![i]!);
  return loss;
}
