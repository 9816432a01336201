import { group, sum } from 'd3-array';
import type { Category } from '../../core/runtime.js';
import { type Prediction, qualityOf } from '../../evidence/risk/model/quality.js';
import { accepts, firstStep, type SampledRun } from './counts.js';
import { LEAST_CASES } from './drift.js';
import type { Drift, LiveQuality, Overruled, Period, RiskWatch, Unmeasured } from './report.js';
import { byPeriod } from './totals.js';

/** The usual calibration error at which an estimate counts as badly calibrated. */
const POOR_CALIBRATION = 0.1;

type EstimatedRun = SampledRun & { risk: number };

/** How the estimates that runs were given have done. Each was made before its case's outcome was known. */
export function watchRisk(
  runs: readonly SampledRun[],
  drift: Drift | undefined,
  category: Category,
  by?: Period,
): RiskWatch | undefined {
  const estimated = runs.filter((run): run is EstimatedRun => run.risk !== undefined);
  if (estimated.length === 0) return undefined;
  const quality = liveQuality(estimated);
  const overruled = againstEstimate(estimated.flatMap((run) => modelsOwn(run, category)));
  return {
    ...quality,
    alarm: (quality.calibrationError ?? 0) > Math.max(POOR_CALIBRATION, chanceError(endedPredictions(estimated))),
    periods: byPeriod(estimated, ({ at }) => at, by).map(([from, own]) => {
      const { deciles: _, ...figures } = liveQuality(own);
      return { from, ...figures };
    }),
    ...(drift && { psi: drift.psi, drift }),
    ...(overruled && { overruled }),
  };
}

export function unmeasuredQuality(risk: RiskWatch | undefined): Unmeasured[] {
  if (risk?.auc !== undefined) return [];
  const reason = risk
    ? `it needs ${LEAST_CASES} ended cases, some good and some bad, and ${risk.known} with an estimate have ended`
    : 'no run in this period had a risk estimate';
  return [{ part: 'quality', reason }];
}

function endedPredictions(runs: readonly EstimatedRun[]): Prediction[] {
  return runs.flatMap(({ risk, adverse, cases, young }) =>
    adverse === undefined || cases === 0 || young ? [] : { probability: risk, adverse, weight: 1 },
  );
}

function liveQuality(runs: readonly EstimatedRun[]): LiveQuality {
  const predictions = endedPredictions(runs);
  const hasBoth = new Set(predictions.map(({ adverse }) => adverse)).size === 2;
  const known = predictions.length;
  if (!hasBoth || known < LEAST_CASES) return { runs: runs.length, known };
  const predicted = sum(predictions, ({ probability }) => probability) / known;
  const observed = predictions.filter(({ adverse }) => adverse).length / known;
  return { runs: runs.length, known, predicted, observed, ...qualityOf(predictions) };
}

/**
 * A calibration error that true probabilities pass in about 1 report of 200 at most. Chance gives each tenth of the
 * scale a gap of 0.8 standard errors on average, and this adds two standard errors of the whole.
 */
function chanceError(predictions: readonly Prediction[]): number {
  const tenths = [...group(predictions, ({ probability }) => Math.floor(10 * probability)).values()];
  const variances = tenths.map((own) => sum(own, ({ probability }) => probability * (1 - probability)));
  return (0.8 * sum(variances, Math.sqrt) + 2 * Math.sqrt(sum(variances))) / predictions.length;
}

/** The run as its model decided it, if one did. A verdict on a decision that replaced the model's is left out. */
function modelsOwn(run: EstimatedRun, category: Category): EstimatedRun[] {
  const first = firstStep(run);
  const accepted = accepts(category, first);
  if (!run.final || first.decidedBy !== 'model' || accepted === undefined) return [];
  return [{ ...run, accepted, right: accepted === run.accepted ? run.right : undefined }];
}

/** The estimate has no cut-off of its own, so it is given the one at which it accepts as many cases as the model did. */
function againstEstimate(decided: readonly EstimatedRun[]): RiskWatch['overruled'] {
  const taken = decided.filter(({ accepted }) => accepted).length;
  if (taken === 0 || taken === decided.length) return undefined;
  const cutOff = decided.map(({ risk }) => risk).sort((a, b) => a - b)[taken - 1]!;
  const against = (wasAccepted: boolean): Overruled => {
    const own = decided.filter(({ accepted, risk }) => accepted === wasAccepted && risk > cutOff === wasAccepted);
    const verdicts = own
      .filter(({ cases }) => cases > 0)
      .map(({ adverse, right }) => (adverse === undefined ? right : adverse !== wasAccepted));
    const count = (verdict: boolean): number => verdicts.filter((each) => each === verdict).length;
    return { runs: own.length, modelRight: count(true), estimateRight: count(false) };
  };
  const [above, below] = [against(true), against(false)];
  return { cutOff, rate: (above.runs + below.runs) / decided.length, accepted: above, declined: below };
}
