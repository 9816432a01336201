import { LIMITS } from '../../core/input/limits.js';
import { DAY_MS } from '../../core/time.js';
import { type RunCount, shareOf } from './counts.js';
import type { Monitoring, MonitorQuery, Totals } from './report.js';
import { groupBy } from './statistics.js';

/** Stands for the values past the most that a report tells apart. */
export const OTHERS = '(others)';

/** The counts under each name, the name with the most runs first. Those with no name are left out. */
export function groupCounts(
  counts: readonly RunCount[],
  nameOf: (count: RunCount) => string | undefined,
): [string, RunCount[]][] {
  const groups = [...groupBy(counts, nameOf)]
    .flatMap(([name, own]) => (name === undefined ? [] : { name, own, rows: sum(own, 'rows') }))
    .sort((a, b) => b.rows - a.rows || a.name.localeCompare(b.name))
    .map(({ name, own }): [string, RunCount[]] => [name, own]);
  const rest = groups.splice(LIMITS.groups).flatMap(([, own]) => own);
  return rest.length > 0 ? [...groups, [OTHERS, rest]] : groups;
}

/** The cases under each name, by their final decisions. */
export function finalCounts(
  counts: readonly RunCount[],
  nameOf: (count: RunCount) => string | undefined,
): Record<string, number> {
  const groups = groupCounts(counts, (count) => (count.final ? nameOf(count) : undefined));
  return Object.fromEntries(groups.map(([name, own]) => [name, sum(own, 'rows')]));
}

export function totalsOf(counts: readonly RunCount[]): Totals {
  const [[accepted, decided], [adverse, ended]] = [shareOf(counts, 'accepted'), shareOf(counts, 'adverse')];
  const outcomes = groupCounts(counts, ({ label, cases }) => (cases > 0 ? label : undefined));
  return {
    runs: sum(counts, 'rows'),
    decisions: finalCounts(counts, ({ decision }) => decision),
    outcomes: Object.fromEntries(outcomes.map(([name, own]) => [name, sum(own, 'cases')])),
    ...(decided > 0 && { acceptanceRate: accepted / decided }),
    ...(ended > 0 && { adverseRate: adverse / ended }),
  };
}

/** From counts by day. A week starts on Monday. */
export function periodTotals(counts: readonly RunCount[], by?: MonitorQuery['by']): Monitoring['periods'] {
  const inOrder = counts.toSorted((a, b) => a.day! - b.day!);
  const days = ((inOrder.at(-1)?.day ?? 0) - (inOrder[0]?.day ?? 0)) / DAY_MS;
  const length = by ?? (days > 92 ? 'month' : days > 14 ? 'week' : 'day');
  const start = ({ day = 0 }: RunCount): number => {
    const date = new Date(day);
    return day - { day: 0, week: (date.getUTCDay() + 6) % 7, month: date.getUTCDate() - 1 }[length] * DAY_MS;
  };
  return [...groupBy(inOrder, start)].map(([from, own]) => ({ from: new Date(from).toISOString(), ...totalsOf(own) }));
}

export function sum(counts: readonly RunCount[], of: 'rows' | 'cases'): number {
  return counts.reduce((total, count) => total + count[of], 0);
}
