import type { CaseRow } from '../../core/ports/cases.js';
import type { Category } from '../../core/runtime.js';
import { qualityOf } from '../../evidence/risk/model/quality.js';
import { accepts, firstStep, type SampledRun } from './counts.js';
import { LEAST_CASES } from './drift.js';
import type { Overruled, RiskWatch } from './report.js';
import { binAmong, countsOf, decilesOf, psiOf } from './statistics.js';

type EstimatedRun = SampledRun & { risk: number };

/** How the estimates that runs were given have done. Each was made before its case's outcome was known. */
export function riskWatchOf(
  runs: readonly SampledRun[],
  before: readonly CaseRow[],
  category: Category,
): RiskWatch | undefined {
  const estimated = runs.filter((run): run is EstimatedRun => run.risk !== undefined);
  if (estimated.length === 0) return undefined;
  const predictions = estimated.flatMap(({ risk, adverse, cases }) =>
    adverse === undefined || cases === 0 ? [] : { probability: risk, adverse, weight: 1 },
  );
  const hasBoth = new Set(predictions.map(({ adverse }) => adverse)).size === 2;

  const earlier = before.flatMap(({ risk }) => risk ?? []);
  const edges = decilesOf(earlier);
  const binned = (risks: readonly number[]): number[] =>
    countsOf(
      risks.map((risk) => binAmong(edges, risk)),
      edges.length + 2,
    );
  const overruled = overruledIn(estimated.flatMap((run) => modelsOwn(run, category)));
  return {
    runs: estimated.length,
    known: predictions.length,
    ...(hasBoth && predictions.length >= LEAST_CASES && qualityOf(predictions)),
    ...(Math.min(earlier.length, estimated.length) >= LEAST_CASES && {
      psi: psiOf(binned(earlier), binned(estimated.map(({ risk }) => risk))),
    }),
    ...(overruled && { overruled }),
  };
}

/** The run as its model decided it, if one did. A verdict on a decision that replaced the model's is left out. */
function modelsOwn(run: EstimatedRun, category: Category): EstimatedRun[] {
  const first = firstStep(run);
  const accepted = accepts(category, first);
  if (!run.final || first.decidedBy !== 'model' || accepted === undefined) return [];
  return [{ ...run, accepted, right: accepted === run.accepted ? run.right : undefined }];
}

/** The estimate has no cut-off of its own, so it is given the one at which it accepts as many cases as the model did. */
function overruledIn(decided: readonly EstimatedRun[]): RiskWatch['overruled'] {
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
