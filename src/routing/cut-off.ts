/** One prompt, with the result of a lower tier, of the top tier, or of both. */
export interface PromptTrial {
  /** How much the top tier was expected to gain, by a model that had not seen this prompt's results. */
  gain: number;
  lower?: boolean;
  top?: boolean;
}

const MOST_BANDS = 20;
const TRIALS_PER_BAND = 10;
const STAND_INS = 3;

interface Accuracy {
  share: number;
  variance: number;
}

/** A result that is unknown is taken at its worst for the lower tier, so that no evidence means no saving. */
function accuracyOf(results: readonly (boolean | undefined)[], unknown: number): Accuracy {
  const known = results.filter((result) => result !== undefined);
  if (known.length === 0) return { share: unknown, variance: 0 };
  const share = known.filter(Boolean).length / known.length;
  return { share, variance: (share * (1 - share)) / known.length };
}

/**
 * What the lower tier loses on a band of similar prompts. Where it has answered none, the next harder ones are used.
 */
function lossOn(band: readonly PromptTrial[], harder: readonly PromptTrial[]): Accuracy & { top: number } {
  const tried = (trial: PromptTrial): boolean => trial.lower !== undefined;
  const evidence = band.some(tried) ? band : harder.filter(tried).slice(0, STAND_INS);
  const lower = accuracyOf(
    evidence.map((trial) => trial.lower),
    0,
  );
  const top = accuracyOf(
    band.map((trial) => trial.top),
    1,
  );
  const share = top.share - lower.share;
  const paired = band.every((trial) => trial.lower !== undefined && trial.top !== undefined);
  const differing = band.filter((trial) => trial.lower !== trial.top).length / band.length;
  return {
    share,
    top: top.share,
    variance: paired ? (differing - share ** 2) / band.length : lower.variance + top.variance,
  };
}

/**
 * The highest expected gain at which the lower tier may be used, for a loss of at most `allowed` as a share of the top
 * tier's accuracy, with one standard error to spare. Tiers are compared within bands of like prompts, because in real
 * use they answer different ones.
 */
export function cutOff(trials: readonly PromptTrial[], allowed: number, exploration: number): number {
  const sorted = trials.toSorted((a, b) => a.gain - b.gain);
  const count = Math.min(MOST_BANDS, Math.ceil(sorted.length / TRIALS_PER_BAND));
  const edge = (i: number): number => Math.round((i * sorted.length) / count);
  const bands = Array.from({ length: count }, (_, i) => sorted.slice(edge(i), edge(i + 1))).map((band, i) => ({
    band,
    weight: band.length / sorted.length,
    ...lossOn(band, sorted.slice(edge(i + 1))),
  }));
  const room = allowed * bands.reduce((sum, { weight, top }) => sum + weight * top, 0);
  const wholeLoss = bands.reduce((sum, { weight, share }) => sum + weight * share, 0);
  let best = Number.NEGATIVE_INFINITY;
  let [loss, variance, place] = [0, 0, 0];
  for (const { band, weight, share, variance: own } of bands) {
    for (const [i, { gain }] of band.entries()) {
      const part = (weight * (i + 1)) / band.length;
      const below = loss + part * share;
      // Exploration swaps the tiers for some calls on both sides of the cut-off.
      const expected = (1 - exploration) * below + exploration * (wholeLoss - below);
      const next = sorted[++place]?.gain ?? Number.POSITIVE_INFINITY;
      if (next > gain && expected + Math.sqrt(variance + part ** 2 * own) <= room) best = (gain + next) / 2;
    }
    loss += weight * share;
    variance += weight ** 2 * own;
  }
  return best;
}
