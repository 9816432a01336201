import { sum } from 'd3-array';
import { type Boosted, type Column, computeGradients, type Sample, sumByBin } from './boosting.js';
import type { Pair, Term, Work } from './model.js';
import { bestCross, byCross, SIDE } from './steps.js';

const MOST_PAIRS = 10;
/** Pairs are searched among this many of the most important terms. */
const AMONG = 14;
/** As a chi-square. Chance reaches this in few samples, however many pairs and cuts are tried. */
const LEAST_GAIN = 18;

export type CandidatePair = Pick<Pair, 'terms' | 'groups'> & Column;

/**
 * The pairs of `free` terms, most important first, that explain most of what the terms alone got wrong. Each fold picks
 * its own, so that the held-out loss can tell whether pairs help.
 */
export function* findPairs(
  sample: Sample,
  { scores }: Boosted,
  terms: readonly Term[],
  columns: readonly Column[],
  free: readonly number[],
): Work<CandidatePair[]> {
  const errors = scores.map((own, fold) => {
    const [slope, curve] = [new Float64Array(own.length), new Float64Array(own.length)];
    computeGradients(sample, fold, own, slope, curve);
    return [slope, curve] as const;
  });
  const among = free.slice(0, AMONG);
  const groups = new Map(among.map((i) => [i, groupBins(terms[i]!, sumByBin(columns[i]!, ...errors[0]!).curves)]));
  const found: (CandidatePair & { gains: number[]; folds: number[] })[] = [];
  for (const [place, a] of among.entries()) {
    for (const b of among.slice(place + 1)) {
      const [rows, across, others] = [groups.get(a)!, groups.get(b)!, columns[b]!.bins];
      const bins = columns[a]!.bins.map((bin, i) => rows[bin]! * SIDE + across[others[i]!]!);
      const column = { bins, size: SIDE * SIDE, step: byCross };
      const gains = errors.map((own) => bestCross(sumByBin(column, ...own)).gain);
      found.push({ ...column, terms: [a, b], groups: [rows, across], gains, folds: [] });
      yield;
    }
  }
  for (const fold of errors.keys()) {
    const best = found
      .filter(({ gains }) => gains[fold]! >= LEAST_GAIN)
      .sort((a, b) => b.gains[fold]! - a.gains[fold]!);
    for (const { folds } of best.slice(0, MOST_PAIRS)) folds.push(fold);
  }
  return found.filter(({ folds }) => folds.length > 0);
}

/** Puts a term's bins in a few groups of like weight: numbers in their order, and other values by their effect. */
function groupBins({ edges, effects }: Term, weights: Float64Array): number[] {
  const order = [...effects.keys()].sort((a, b) => (edges ? a - b : effects[a]! - effects[b]!));
  const groups = effects.map(() => 0);
  let left = sum(weights);
  let [group, filled] = [0, 0];
  for (const [place, bin] of order.entries()) {
    groups[bin] = group;
    filled += weights[bin]!;
    const standsAlone = (edges && bin === 0) || order.length - place <= SIDE - group;
    if (filled === 0 || group === SIDE - 1 || (filled < left / (SIDE - group) && !standsAlone)) continue;
    [left, group, filled] = [left - filled, group + 1, 0];
  }
  return groups;
}
