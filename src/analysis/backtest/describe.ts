import type { BacktestReport } from './backtest.js';
import { costsLine, countRows, figure, judged, row, whoDecided } from './wording.js';

const MEASURES = [
  ['accuracy', 'accuracy', 1],
  ['auc', 'AUC', 1],
  ['cost', 'cost per case', -1],
  ['calibrationError', 'calibration error', -1],
] as const;

/** A report as lines of plain text. */
export function describeBacktest(report: BacktestReport): string[] {
  const lines: string[] = [];
  const { method, withoutMemory, withMemory, flipped, costOfAlways } = report;
  const when = method.outcomeDate ? `on the date in ${method.outcomeDate}` : `${method.lag} ${method.lagUnit} late`;
  lines.push('');
  lines.push(
    `Replayed ${report.replayed} cases; ${report.scored} have an outcome, and ${report.bad} of those ended badly.`,
  );
  lines.push(
    `Memory learned ${report.revealed} outcomes, ${when}. Declined cases revealed ${method.revealDeclined ? 'theirs' : 'none'}.`,
  );
  lines.push('');
  lines.push(row('', 'without', 'with', 'change (95% interval)'));
  for (const [name, label, direction] of MEASURES) {
    lines.push(
      row(label, figure(withoutMemory[name]), figure(withMemory[name]), judged(report.change[name], direction)),
    );
  }
  lines.push(row('average precision', figure(withoutMemory.averagePrecision), figure(withMemory.averagePrecision)));
  lines.push(row('caught in top 1%', figure(withoutMemory.caughtInTopPercent), figure(withMemory.caughtInTopPercent)));
  lines.push(...countRows(withoutMemory.decisions, withMemory.decisions).sort());
  lines.push(row('share accepted', figure(withoutMemory.accepted), figure(withMemory.accepted)));
  lines.push(...countRows(workOf(withoutMemory), workOf(withMemory)));
  lines.push(row('accuracy if decided', figure(withoutMemory.decidedAccuracy), figure(withMemory.decidedAccuracy)));
  lines.push('');
  lines.push(`A case sent to review counts as ${method.undecidedAs}, and is left out of calibration.`);
  lines.push(
    `Memory changed ${flipped.count} decisions: ${flipped.better} to right, ${flipped.worse} to wrong (sign test, p = ${flipped.p.toPrecision(2)}).`,
  );
  lines.push(costsLine(method.costs));
  lines.push(
    `Accepting all would cost ${figure(costOfAlways.accepting)}, and declining all ${figure(costOfAlways.declining)}.`,
  );
  return [...lines, ...cutOffTable(report)];
}

function workOf({ decidedBy, modelCalls, rulesFailed }: BacktestReport['withMemory']): Record<string, number> {
  return { ...whoDecided(decidedBy), 'model calls': modelCalls, 'a rule failed': rulesFailed };
}

function cutOffTable({ cutOffs, method }: BacktestReport): string[] {
  if (cutOffs.length === 0) return [];
  const line = (...cells: string[]): string => cells.map((cell) => cell.padStart(12)).join('');
  return [
    '',
    'With triage at each cut-off, and then with the estimate alone:',
    line('cut-off', 'cost', 'accepted', 'model calls', 'unasked', 'cost', 'accepted'),
    ...cutOffs.map(({ cutOff, cost, accepted, modelCalls, unasked, estimateAlone: alone }) =>
      line(
        figure(cutOff),
        figure(cost),
        figure(accepted),
        `${modelCalls}`,
        `${unasked}`,
        figure(alone.cost),
        figure(alone.accepted),
      ),
    ),
    'The model answers as it did in this replay. "Unasked" calls were never made, so the estimate stands in for them.',
    ...(method.revealDeclined
      ? []
      : [
          'The estimate learned from the cases that this replay accepted. Another cut-off would have taught it otherwise.',
        ]),
  ];
}
