import { isAmount } from './bins.js';
import { type Boosted, type Column, FOLDS, type Sample } from './boosting.js';
import { type Binning, type Direction, logistic, type Term } from './model.js';
import { SIDE } from './steps.js';

/** In standard errors: for a shape or a pair, for one bin of a term that is certain, and for the best of many tries. */
const SURE = 3;
const LIKELY = 2;
const CERTAIN = 4;
/** A value that doubles or halves the odds needs less proof, or a small sample could give no reason. */
const LARGE = Math.LN2;

export type Support = Pick<Term, 'against' | 'inFavour'>;

/** The held-out cases of one fold in one bin: how many more ended badly than was predicted, and that figure's variance. */
interface HeldOutCell {
  bin: number;
  /** The bin's effect in the model that has not seen these cases. */
  effect: number;
  excess: number;
  variance: number;
  weight: number;
}

/** Tests a term's bins for significance: whether its effects predict the held-out errors of the model without it. */
export function supportedBins(
  sample: Sample,
  boosted: Boosted,
  binning: Binning,
  column: Column,
  place: number,
): Support {
  const cells = heldOutCells(sample, boosted, column, place);
  const amounts = cells.filter(({ bin }) => isAmount(binning, bin));
  const whole = zScore(cells, ({ effect }) => effect);
  const hasShape = zScore(amounts, ({ effect }) => effect) >= SURE;
  const usual = weightedMean(amounts, ({ effect }) => effect);
  // What one of the term's bins reaches by chance in a few samples of a hundred.
  const used = new Set(cells.filter(({ weight }) => weight > 0).map(({ bin }) => bin));
  const bestByChance = Math.sqrt(2 * Math.log(10 * used.size));
  const signOf = (bin: number): number => {
    const own = cells.filter((cell) => cell.bin === bin);
    if (isAmount(binning, bin)) return hasShape ? Math.sign(weightedMean(own, ({ effect }) => effect - usual)) : 0;
    const { certainty, size } = scoreTest(cells, (cell) => Number(cell.bin === bin));
    const needed = whole >= CERTAIN ? LIKELY : whole >= SURE || Math.abs(size) >= LARGE ? bestByChance : CERTAIN;
    return Math.abs(certainty) >= needed ? Math.sign(certainty) : 0;
  };
  const signs = Array.from({ length: column.size }, (_, bin) => signOf(bin));
  const binsWith = (sign: number): number[] => [...signs.keys()].filter((bin) => signs[bin] === sign);
  return { against: binsWith(1), inFavour: binsWith(-1) };
}

/** Whether a pair predicts held-out cases better than its two facts do separately. */
export function isInteraction(sample: Sample, boosted: Boosted, column: Column, place: number): boolean {
  const cells = heldOutCells(sample, boosted, column, place);
  for (const groupOf of [(bin: number): number => Math.floor(bin / SIDE), (bin: number): number => bin % SIDE]) {
    for (let group = 0; group < SIDE; group++) {
      const own = cells.filter(({ bin }) => groupOf(bin) === group);
      const mean = weightedMean(own, ({ effect }) => effect);
      for (const cell of own) cell.effect -= mean;
    }
  }
  return zScore(cells, ({ effect }) => effect) >= SURE;
}

/** The value at which the outcomes most clearly step the way that the direction forbids, if they do. */
export function findClash(
  sample: Sample,
  boosted: Boosted,
  binning: Binning,
  column: Column,
  direction: Direction,
): number | undefined {
  const amounts = heldOutCells(sample, boosted, column).filter(({ bin }) => isAmount(binning, bin));
  const forbidden = direction === 'up' ? -1 : 1;
  const steps = (binning.edges ?? []).map((_, i) => forbidden * zScore(amounts, ({ bin }) => Number(bin >= i + 2)));
  const clearest = Math.max(...steps);
  return clearest >= CERTAIN ? binning.edges?.[steps.indexOf(clearest)] : undefined;
}

/** With `place`, the predictions are made without that column. */
function heldOutCells(
  sample: Sample,
  { effects, scores }: Boosted,
  { bins, size }: Column,
  place?: number,
): HeldOutCell[] {
  const { folds, outcomes, weights } = sample;
  const cells = Array.from({ length: FOLDS * size }, (_, i): HeldOutCell => {
    const effect = place === undefined ? 0 : effects[Math.floor(i / size)]![place]![i % size]!;
    return { bin: i % size, effect, excess: 0, variance: 0, weight: 0 };
  });
  const cellAt = (i: number): HeldOutCell => cells[folds[i]! * size + bins[i]!]!;
  for (let i = 0; i < bins.length; i++) cellAt(i).weight += weights[i]!;
  for (let fold = 0; fold < FOLDS; fold++) {
    const own = cells.slice(fold * size, (fold + 1) * size);
    const centre = weightedMean(own, ({ effect }) => effect);
    for (const cell of own) cell.effect -= centre;
  }
  for (let i = 0; i < bins.length; i++) {
    const cell = cellAt(i);
    const excess = weights[i]! * (outcomes[i]! - logistic(scores[folds[i]!]![i]! - cell.effect));
    cell.excess += excess;
    cell.variance += excess ** 2;
  }
  return cells;
}

function weightedMean(cells: readonly HeldOutCell[], figureOf: (cell: HeldOutCell) => number): number {
  let [sum, all] = [0, 0];
  for (const cell of cells) [sum, all] = [sum + cell.weight * figureOf(cell), all + cell.weight];
  return all > 0 ? sum / all : 0;
}

function zScore(cells: readonly HeldOutCell[], figureOf: (cell: HeldOutCell) => number): number {
  return scoreTest(cells, figureOf).certainty;
}

/** A score test of how adverse outcomes grow with a figure: in standard errors, and in log odds for each unit. */
function scoreTest(
  cells: readonly HeldOutCell[],
  figureOf: (cell: HeldOutCell) => number,
): { certainty: number; size: number } {
  const mean = weightedMean(cells, figureOf);
  let [sum, variance] = [0, 1e-12];
  for (const cell of cells) {
    sum += (figureOf(cell) - mean) * cell.excess;
    variance += (figureOf(cell) - mean) ** 2 * cell.variance;
  }
  return { certainty: sum / Math.sqrt(variance), size: sum / variance };
}
