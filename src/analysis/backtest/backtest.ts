import { cutOffOf } from '../../core/domain/cut-off.js';
import type { Costs } from '../../core/domain/decision.js';
import { costOf, scoreOf } from '../comparison/score.js';
import { tally } from '../comparison/totals.js';
import type { Comparison } from '../comparison/types.js';
import { type Call, type Pair, runArms } from './arms.js';
import { type CutOffRow, cutOffRows } from './cut-offs.js';
import { type Measures, measurer, ratio, type Scored } from './measures.js';
import { type Changes, changesOf, signTest } from './noise.js';
import { type BacktestOptions, type Plan, planOf, pricesOf } from './options.js';
import { type Ranked, rankingOf } from './precision.js';
import { type Skipped, timelineOf } from './timeline.js';

interface Arm extends Measures, Ranked {
  decisions: Record<string, number>;
  decidedBy: Record<Call['decidedBy'], number>;
  modelCalls: number;
  /** The cases in which a rule could not be checked. */
  rulesFailed: number;
  /** The share of the cases that go through. */
  accepted?: number;
  undecided: number;
  /** Accuracy with the undecided cases left out. */
  decidedAccuracy?: number;
}

/** A comparison's figures, with the arm without memory as `recorded` and the one with it as the `candidate`. */
export interface BacktestReport
  extends Pick<
    Comparison,
    'cases' | 'changed' | 'cost' | 'unknown' | 'scored' | 'bad' | 'better' | 'worse' | 'notTried'
  > {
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
  change: Changes;
  /** Decisions that memory changed: `better` from wrong to right, `worse` the other way, and the sign test's `p`. */
  flipped: { count: number; better: number; worse: number; p: number };
  /** The cost for a case of not deciding at all. */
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
  const plan = planOf(options);
  const { lag, revealDeclined, undecidedAs, settings } = plan;
  const isFixed =
    typeof settings.costs !== 'function' ||
    (plan.costs?.acceptedBad !== undefined && plan.costs.declinedGood !== undefined);
  const costs = isFixed ? pricesOf(plan, {}) : undefined;
  const { steps, skipped, dated, outcomeDate } = await timelineOf(plan);
  const { results: pairs, failed, notTried, revealed } = await runArms(plan, steps);

  const known = pairs.filter(({ step }) => step.outcome);
  const isBad = ({ step }: Pair): boolean => step.outcome?.bad === true;
  const before = known.map((pair): Scored => ({ ...pair.without, bad: isBad(pair) }));
  const after = known.map((pair): Scored => ({ ...pair.with, bad: isBad(pair) }));
  const [measureBefore, measureAfter] = [measurer(before), measurer(after)];
  const judged = known.map((pair) => ({
    bad: isBad(pair),
    costs: pair.with.costs,
    recorded: pair.without.declined,
    candidate: pair.with.declined,
  }));
  const score = scoreOf(judged);
  const { better, worse } = score;
  const changes = pairs.filter(({ without: a, with: b }) => a.declined !== b.declined || a.undecided !== b.undecided);
  const count = known.filter((pair) => pair.with.decision !== pair.without.decision).length;
  const costOfAll = (declined: boolean): number | undefined =>
    ratio(
      after.reduce((sum, each) => sum + costOf({ ...each, declined }), 0),
      after.length,
    );
  return {
    method: { lag, lagUnit: dated ? 'days' : 'cases', outcomeDate, revealDeclined, undecidedAs, costs },
    replayed: pairs.length,
    cases: pairs.length,
    changed: changes.length,
    unknown: changes.filter((pair) => !pair.step.outcome && pair.without.declined && !pair.with.declined).length,
    ...score,
    revealed,
    skipped: [...skipped, ...failed.map(({ case: { line }, reason }) => ({ line, reason }))].sort(
      (a, b) => a.line - b.line,
    ),
    notTried,
    withoutMemory: armOf(before, measureBefore()),
    withMemory: armOf(after, measureAfter()),
    change: changesOf(measureBefore, measureAfter, judged, score.cost),
    flipped: { count, better, worse, p: signTest(better, worse) },
    costOfAlways: { accepting: costOfAll(false), declining: costOfAll(true) },
    cutOffs: cutOffRows(settings, after, costs && cutOffOf(costs)),
  };
}

function armOf(cases: readonly Scored[], measures: Measures): Arm {
  const decided = cases.filter(({ undecided }) => !undecided);
  const count = (holds: (each: Scored) => boolean): number => cases.filter(holds).length;
  const by = (step: Call['decidedBy']): number => count(({ decidedBy }) => decidedBy === step);
  return {
    ...measures,
    ...rankingOf(cases),
    decisions: tally(cases.map(({ decision }) => decision)),
    decidedBy: { rule: by('rule'), estimate: by('estimate'), model: by('model') },
    modelCalls: count(({ asked }) => asked),
    rulesFailed: count(({ ruleFailed }) => ruleFailed),
    accepted: ratio(
      count(({ declined }) => !declined),
      cases.length,
    ),
    undecided: cases.length - decided.length,
    decidedAccuracy: ratio(decided.filter(({ declined, bad }) => declined === bad).length, decided.length),
  };
}
