export const BINS = 10;
/** Fewer verdicts than this say too little to overrule a stated confidence. */
const ENOUGH_VERDICTS = 30;
/** Smoothing: a bin is shrunk towards its stated confidence as if by this many verdicts. */
const PRIOR_VERDICTS = 2;

export interface CalibrationBin {
  /** Stated confidence from here, up to and not including `to`. The last bin includes 1. */
  from: number;
  to: number;
  verdicts: number;
  right: number;
  /** The estimate for this bin. It never falls as stated confidence rises. */
  accuracy: number;
}

export interface Calibration {
  verdicts: number;
  /** Whether there are enough verdicts for `needsReview` to go by them. */
  inUse: boolean;
  bins: CalibrationBin[];
}

export function binOf(confidence: number): number {
  return Math.min(BINS - 1, Math.floor(confidence * BINS));
}

/** Isotonic regression over the bins that have verdicts. An empty bin is clamped between its neighbours. */
export function calibrationOf(scores: readonly { right: number; wrong: number }[]): Calibration {
  const bins = scores.map(({ right, wrong }, bin): CalibrationBin => {
    return { from: bin / BINS, to: (bin + 1) / BINS, verdicts: right + wrong, right, accuracy: (bin + 0.5) / BINS };
  });
  const pools: { members: CalibrationBin[]; weight: number; right: number }[] = [];
  for (const bin of bins.filter(({ verdicts }) => verdicts > 0)) {
    const pool = {
      members: [bin],
      weight: bin.verdicts + PRIOR_VERDICTS,
      right: bin.right + PRIOR_VERDICTS * bin.accuracy,
    };
    for (let last = pools.at(-1); last && last.right / last.weight > pool.right / pool.weight; last = pools.at(-1)) {
      pool.members.push(...last.members);
      pool.weight += last.weight;
      pool.right += last.right;
      pools.pop();
    }
    pools.push(pool);
  }
  for (const { members, weight, right } of pools) for (const bin of members) bin.accuracy = right / weight;
  bins.forEach((bin, i) => {
    if (bin.verdicts > 0) return;
    const above = bins.slice(i).find(({ verdicts }) => verdicts > 0)?.accuracy ?? 1;
    const below = bins.slice(0, i).findLast(({ verdicts }) => verdicts > 0)?.accuracy ?? 0;
    bin.accuracy = Math.max(below, Math.min(above, bin.accuracy));
  });
  const verdicts = bins.reduce((sum, bin) => sum + bin.verdicts, 0);
  return { verdicts, inUse: verdicts >= ENOUGH_VERDICTS, bins };
}

/** The observed accuracy of answers with this stated confidence. Undefined until there are enough verdicts. */
export function calibrated({ inUse, bins }: Calibration, confidence: number): number | undefined {
  return inUse ? bins[binOf(confidence)]?.accuracy : undefined;
}
