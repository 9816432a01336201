import { costsLine, countRows, figure, judged, row, whoDecided } from '../backtest/wording.js';
import type { Comparison, Usage } from './types.js';

const STOPPED: Record<NonNullable<Comparison['stopped']>, string> = {
  signal: 'It was interrupted',
  maxCost: 'The limit on spending was reached',
  unpriced: 'The limit on spending needs a price for each model (`prices`, or --price)',
  failures: 'Five cases failed in a row',
};

function nameOfMeaning(meaning: string): string {
  return meaning === 'adverse' ? 'decline' : meaning;
}

/**
 * A comparison as lines of plain text.
 *
 * @example
 * ```ts
 * import { describeComparison } from 'genkitx-hindsight';
 *
 * const report = await hindsight.compare({ category: 'credit' }, async () => ({ decision: 'approve' }));
 * console.log(describeComparison(report).join('\n'));
 * ```
 */
export function describeComparison(report: Comparison): string[] {
  const { cases, changed, cost, recorded, candidate } = report;
  if (cases === 0) return [...gapsOf(report), 'No case was compared.', ...report.caveats];
  const change = cost && judged({ by: cost.candidate - cost.recorded, interval: [cost.low, cost.high] }, -1);
  return [
    ...gapsOf(report),
    `Compared ${cases} cases; ${report.scored} have an outcome, and ${report.bad} of those ended badly.`,
    `The candidate changes ${changed} decisions: ${report.better} to right, ${report.worse} to wrong.`,
    ...report.directions.map(({ from, to, cases }) => `  ${nameOfMeaning(from)} to ${nameOfMeaning(to)}: ${cases}`),
    ...unknownsOf(report),
    '',
    row('', 'recorded', 'new', 'change (95% interval)'),
    row('cost per case', figure(cost?.recorded), figure(cost?.candidate), change ?? 'no outcome to judge by'),
    ...countRows(recorded.decisions, candidate.decisions).sort(),
    row('share accepted', figure(recorded.accepted), figure(candidate.accepted)),
    ...countRows(whoDecided(recorded.decidedBy), whoDecided(candidate.decidedBy)),
    ...usageRows(recorded.model, candidate.model),
    ...titled('Flagged cases:', countRows(recorded.flags, candidate.flags)),
    ...report.groups.flatMap(groupRows),
    '',
    `${costsLine(report.costs)} A referral counts as a decline.`,
    ...report.caveats,
  ];
}

/** What the figures leave out. It comes first, so that a part is not read as the whole. */
export function gapsOf({ stopped, notTried, failed }: Comparison): string[] {
  return [
    ...(stopped && notTried > 0 ? [`Incomplete. ${STOPPED[stopped]}, and ${notTried} cases were not tried.`] : []),
    ...(failed.length > 0 ? [`Incomplete. ${failed.length} cases failed, and count on neither side.`] : []),
  ];
}

function unknownsOf({ unknown }: Comparison): string[] {
  if (unknown === 0) return [];
  return [
    `Unknown: it accepts ${unknown} cases that did not go through, and have no outcome.`,
    'They may be gains or losses. The cost and its interval leave them out.',
  ];
}

function usageRows(before: Usage, after: Usage): string[] {
  if (before.calls + after.calls === 0) return [];
  const seconds = ({ latencyMs }: Usage): string => (latencyMs === undefined ? 'n/a' : (latencyMs / 1000).toFixed(1));
  return [
    row('model calls', String(before.calls), String(after.calls)),
    row('model cost, USD', figure(before.cost), figure(after.cost)),
    row('model time, s', seconds(before), seconds(after)),
  ];
}

function groupRows({ fact, groups, hidden }: Comparison['groups'][number]): string[] {
  return titled(`Share accepted, by ${fact}:`, [
    ...groups.map((each) => row(each.group, figure(each.recorded), figure(each.candidate), `of ${each.cases} cases`)),
    ...(hidden > 0 ? [`  ${hidden} groups are too small to show.`] : []),
  ]);
}

function titled(title: string, rows: string[]): string[] {
  return rows.length > 0 ? ['', title, ...rows] : [];
}
