import { checkCategoryOptions } from '../../core/domain/category.js';
import { cutOffOf } from '../../core/domain/cut-off.js';
import type { Costs } from '../../core/domain/decision.js';
import { parseOptions } from '../../core/input/schema.js';
import { type Difference, difference, judgedCases, sideTotals } from '../comparison/report.js';
import { pricesOf } from '../comparison/score.js';
import type { Comparison, SideTotals } from '../comparison/types.js';
import { runArms } from './arms.js';
import { type CutOffRow, cutOffRows } from './cut-offs.js';
import { type MeasureChanges, measureChanges, signTest } from './intervals.js';
import { type Measures, meanCost, measurer, type Ranked, rankingMetrics, type Scored } from './measures.js';
import { BACKTEST_OPTIONS, type BacktestOptions, type Plan } from './options.js';
import { buildTimeline, type Skipped } from './timeline.js';

interface Arm extends Measures, Ranked, Omit<SideTotals, 'model' | 'referred'> {
  modelCalls: number;
  undecided: number;
  /** Accuracy with the undecided cases left out. */
  decidedAccuracy?: number;
}

/** A comparison's figures, with the arm without memory as `recorded` and the one with it as the `candidate`. */
export interface BacktestReport extends Difference, Pick<Comparison, 'notTried'> {
  method: Pick<Plan, 'lag' | 'outcomeDate' | 'revealDeclined' | 'undecidedAs'> & {
    /** Absent where they differ from case to case. */
    costs?: Costs;
    lagUnit: 'days' | 'cases';
  };
  /** The cases that both arms answered. Every figure is over the `scored` ones, which have an outcome. */
  replayed: number;
  /** How many outcomes memory had learned by the last case. */
  revealed: number;
  /** Bad rows, and cases on which `decide` failed. They count in neither arm. */
  skipped: Skipped[];
  withoutMemory: Arm;
  withMemory: Arm;
  change: MeasureChanges;
  /** Decisions that memory changed: `better` from wrong to right, `worse` the other way, and the sign test's `p`. */
  flipped: { count: number; better: number; worse: number; p: number };
  /** The cost per case of accepting, or of declining, every case. */
  costOfAlways: { accepting?: number; declining?: number };
  /** What triage would have done with memory, at each of a range of cut-offs. Empty where no case had an estimate. */
  cutOffs: CutOffRow[];
}

/**
 * Replays past cases in time order, with and without memory, on a store of its own that is then dropped.
 *
 * @example
 * ```ts
 * import { backtest, describeBacktest, readCases } from 'genkitx-hindsight';
 *
 * const report = await backtest({
 *   rows: readCases('loans.csv'),
 *   settings: { adverseOutcomes: ['defaulted'] },
 *   decide: async (_context, { risk }) => ({ decision: risk && risk.probability < 0.3 ? 'approve' : 'decline' }),
 * });
 * console.log(describeBacktest(report));
 * ```
 */
export async function backtest(options: BacktestOptions): Promise<BacktestReport> {
  const plan = parseOptions('backtest', BACKTEST_OPTIONS, options);
  const { lag, revealDeclined, undecidedAs, settings } = plan;
  checkCategoryOptions('settings', settings);
  const isFixed =
    typeof settings.costs !== 'function' ||
    (plan.costs?.acceptedBad !== undefined && plan.costs.declinedGood !== undefined);
  const costs = isFixed ? pricesOf(plan, {}) : undefined;
  const { steps, skipped, dated, outcomeDate } = await buildTimeline(plan);
  const { results: pairs, failed, notTried, revealed } = await runArms(plan, steps);

  const known = pairs.filter(({ outcome }) => outcome);
  const scored = (side: 'recorded' | 'candidate'): Scored[] =>
    known.map((pair) => ({ ...pair[side], costs: pair.costs, bad: pair.outcome?.bad === true }));
  const [before, after] = [scored('recorded'), scored('candidate')];
  const figures = difference(pairs);
  const { better, worse } = figures;
  const count = known.filter(({ recorded, candidate }) => recorded.decision !== candidate.decision).length;
  const failures = failed.map(({ case: { line }, reason }) => ({ line, reason }));
  return {
    method: { lag, lagUnit: dated ? 'days' : 'cases', outcomeDate, revealDeclined, undecidedAs, costs },
    replayed: pairs.length,
    ...figures,
    revealed,
    skipped: [...skipped, ...failures].sort((a, b) => a.line - b.line),
    notTried,
    withoutMemory: armOf(before),
    withMemory: armOf(after),
    change: measureChanges(measurer(before), measurer(after), judgedCases(pairs), figures.cost),
    flipped: { count, better, worse, p: signTest(better, worse) },
    costOfAlways: { accepting: meanCost(after, () => false), declining: meanCost(after, () => true) },
    cutOffs: cutOffRows(settings, after, costs && cutOffOf(costs)),
  };
}

function armOf(cases: readonly Scored[]): Arm {
  const { model, referred, ...totals } = sideTotals(cases);
  const decidedAccuracy = measurer(cases.filter(({ meaning }) => meaning !== 'refer'))().accuracy;
  return {
    ...measurer(cases)(),
    ...rankingMetrics(cases),
    ...totals,
    modelCalls: model.calls,
    undecided: referred,
    decidedAccuracy,
  };
}
