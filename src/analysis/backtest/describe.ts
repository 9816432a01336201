import { costsLine, countRows, decisionRows, describeChange, figure, row } from '../comparison/wording.js';
import type { BacktestReport } from './backtest.js';

/** Each measure's label, and 1 where more is better or -1 where less is. */
const MEASURES = [
  ['accuracy', 'accuracy', 1],
  ['auc', 'AUC', 1],
  ['cost', 'cost per case', -1],
  ['calibrationError', 'calibration error', -1],
] as const;

/**
 * A report as lines of plain text.
 *
 * @example
 * ```ts
 * import { type BacktestReport, describeBacktest } from 'genkitx-hindsight';
 *
 * declare const report: BacktestReport;
 * console.log(describeBacktest(report).join('\n'));
 * ```
 */
export function describeBacktest(report: BacktestReport): string[] {
  const { method, withoutMemory: before, withMemory: after, flipped, costOfAlways } = report;
  const when = method.outcomeDate ? `on the date in ${method.outcomeDate}` : `${method.lag} ${method.lagUnit} late`;
  const work = ({ modelCalls, flags }: typeof before): Record<string, number> => ({
    'model calls': modelCalls,
    'a rule failed': flags.rule_failed ?? 0,
  });
  return [
    '',
    `Replayed ${report.replayed} cases; ${report.scored} have an outcome, and ${report.bad} of those ended badly.`,
    `Memory learned ${report.revealed} outcomes, ${when}. Declined cases revealed ${method.revealDeclined ? 'theirs' : 'none'}.`,
    '',
    row('', 'without', 'with', 'change (95% interval)'),
    ...MEASURES.map(([name, label, direction]) =>
      row(label, figure(before[name]), figure(after[name]), describeChange(report.change[name], direction)),
    ),
    row('average precision', figure(before.averagePrecision), figure(after.averagePrecision)),
    row('caught in top 1%', figure(before.caughtInTopPercent), figure(after.caughtInTopPercent)),
    ...decisionRows(before, after),
    ...countRows(work(before), work(after)),
    row('accuracy if decided', figure(before.decidedAccuracy), figure(after.decidedAccuracy)),
    '',
    `A case sent to review counts as ${method.undecidedAs}, and is left out of calibration.`,
    `Memory changed ${flipped.count} decisions: ${flipped.better} to right, ${flipped.worse} to wrong (sign test, p = ${flipped.p.toPrecision(2)}).`,
    costsLine(method.costs),
    `Accepting all would cost ${figure(costOfAlways.accepting)}, and declining all ${figure(costOfAlways.declining)}.`,
    ...cutOffTable(report),
  ];
}

function cutOffTable({ cutOffs, method }: BacktestReport): string[] {
  if (cutOffs.length === 0) return [];
  const line = (cells: (string | number)[]): string => cells.map((cell) => String(cell).padStart(12)).join('');
  const rows = cutOffs.map(({ cutOff, cost, accepted, modelCalls, unasked, estimateAlone: alone }) =>
    line([...[cutOff, cost, accepted].map(figure), modelCalls, unasked, figure(alone.cost), figure(alone.accepted)]),
  );
  const caveat =
    'The estimate learned from the cases that this replay accepted. Another cut-off would have taught it otherwise.';
  return [
    '',
    'With triage at each cut-off, and then with the estimate alone:',
    line(['cut-off', 'cost', 'accepted', 'model calls', 'unasked', 'cost', 'accepted']),
    ...rows,
    'The model answers as it did in this replay. "Unasked" calls were never made, so the estimate stands in for them.',
    ...(method.revealDeclined ? [] : [caveat]),
  ];
}
