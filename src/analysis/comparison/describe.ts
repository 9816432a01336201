import type { Comparison, Usage } from './types.js';
import { costsLine, countRows, decisionRows, describeChange, figure, row } from './wording.js';

const STOPPED: Record<NonNullable<Comparison['stopped']>, string> = {
  signal: 'It was interrupted',
  maxCost: 'The limit on spending was reached',
  unpriced: 'To limit spending, each model needs a price (--price), and each call outside Genkit needs recordCall',
  failures: 'Five cases failed in a row',
};

function counted(count: number, noun = 'case'): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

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
  if (cases === 0) return [...incompleteNotes(report), 'No case was compared.', ...report.caveats];
  const change = cost && describeChange({ by: cost.candidate - cost.recorded, interval: [cost.low, cost.high] }, -1);
  return [
    ...incompleteNotes(report),
    `Compared ${counted(cases)}: ${report.scored} with an outcome, of which ${report.bad} ended badly.`,
    `The candidate changes ${counted(changed, 'decision')}: ${report.better} to right, ${report.worse} to wrong.`,
    ...report.directions.map(({ from, to, cases }) => `  ${nameOfMeaning(from)} to ${nameOfMeaning(to)}: ${cases}`),
    ...unknownsOf(report),
    '',
    row('', 'recorded', 'new', 'change (95% interval)'),
    row('cost per case', figure(cost?.recorded), figure(cost?.candidate), change ?? 'no outcome to judge by'),
    ...decisionRows(recorded, candidate),
    ...usageRows(recorded.model, candidate.model),
    ...titled('Flagged cases:', countRows(recorded.flags, candidate.flags)),
    ...report.groups.flatMap(groupRows),
    '',
    `${costsLine(report.costs)} A referral counts as a decline.`,
    ...report.caveats,
  ];
}

/** What the figures leave out. It comes first, so that a part is not read as the whole. */
export function incompleteNotes({ stopped, notTried, failed }: Comparison): string[] {
  return [
    ...(stopped && notTried > 0 ? [`Incomplete. ${STOPPED[stopped]}. That left ${counted(notTried)} untried.`] : []),
    ...(failed.length > 0 ? [`Incomplete. ${counted(failed.length)} failed, which the figures leave out.`] : []),
  ];
}

function unknownsOf({ unknown }: Comparison): string[] {
  if (unknown === 0) return [];
  return [
    `Unknown: it accepts ${counted(unknown)} that did not go through, with no outcome to judge by.`,
    'Such a case may be a gain or a loss, and is in neither the cost nor its interval.',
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
    ...(hidden > 0 ? [`  Too small to show: ${counted(hidden, 'group')}.`] : []),
  ]);
}

function titled(title: string, rows: string[]): string[] {
  return rows.length > 0 ? ['', title, ...rows] : [];
}
