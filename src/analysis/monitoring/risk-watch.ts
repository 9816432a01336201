import { qualityOf } from '../../evidence/risk/model/quality.js';
import { RISK } from '../../memory/monitored.js';
import { LEAST_CASES } from './drift.js';
import type { Overruled, RiskWatch } from './report.js';
import type { Rows } from './rows.js';
import type { Measures } from './runs.js';
import { binAmong, countsOf, decilesOf, psiOf } from './statistics.js';

/** How the estimates that runs were given have done. Each was made before its case's outcome was known. */
export function riskWatchOf(runs: Rows, before: Rows, measures: Measures): RiskWatch | undefined {
  const risks = runs.valuesOf(RISK);
  const estimated = [...risks.keys()].filter((run) => !Number.isNaN(risks[run]));
  if (estimated.length === 0) return undefined;
  const predictions = estimated
    .filter((run) => !Number.isNaN(measures.adverse[run]))
    .map((run) => ({ probability: risks[run]!, adverse: measures.adverse[run] === 1, weight: 1 }));
  const hasBoth = new Set(predictions.map(({ adverse }) => adverse)).size === 2;

  const earlier = before.valuesOf(RISK).filter((risk) => !Number.isNaN(risk));
  const edges = decilesOf(earlier);
  const binned = (some: Iterable<number>): number[] =>
    countsOf(
      [...some].map((risk) => binAmong(edges, risk)),
      edges.length + 2,
    );
  const overruled = overruledIn(
    estimated.filter((run) => !Number.isNaN(measures.accepted[run])),
    risks,
    measures,
  );
  return {
    runs: estimated.length,
    known: predictions.length,
    ...(hasBoth && predictions.length >= LEAST_CASES && qualityOf(predictions)),
    ...(Math.min(earlier.length, estimated.length) >= LEAST_CASES && {
      psi: psiOf(binned(earlier), binned(estimated.map((run) => risks[run]!))),
    }),
    ...(overruled && { overruled }),
  };
}

/** The estimate has no cut-off of its own, so it is given the one at which it accepts as many cases as the model did. */
function overruledIn(
  decided: readonly number[],
  risks: Float64Array,
  { accepted, adverse, right }: Measures,
): RiskWatch['overruled'] {
  const taken = decided.filter((run) => accepted[run] === 1).length;
  if (taken === 0 || taken === decided.length) return undefined;
  const cutOff = new Float64Array(decided.map((run) => risks[run]!)).sort()[taken - 1]!;
  const against = (wasAccepted: number): Overruled => {
    const own = decided.filter((run) => accepted[run] === wasAccepted && Number(risks[run]! > cutOff) === wasAccepted);
    const verdicts = own.map((run) => (Number.isNaN(adverse[run]) ? right[run] : Number(adverse[run] !== wasAccepted)));
    const count = (verdict: number): number => verdicts.filter((each) => each === verdict).length;
    return { runs: own.length, modelRight: count(1), estimateRight: count(0) };
  };
  const [above, below] = [against(1), against(0)];
  return { cutOff, rate: (above.runs + below.runs) / decided.length, accepted: above, declined: below };
}
