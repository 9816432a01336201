import { LIMITS } from '../../core/input/limits.js';
import { DAY_MS } from '../../core/time.js';
import { type RunCount, shareOf } from './counts.js';
import type { MonitorQuery, Totals } from './report.js';
import { groupBy } from './statistics.js';

/** Stands for the values past the most that a report tells apart. */
export const OTHERS = '(others)';
export const NOT_GIVEN = '(not given)';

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
  const young = counts.filter((count) => count.young && (count.accepted || count.adverse !== undefined));
  const immature = sum(young, 'cases');
  return {
    runs: sum(counts, 'rows'),
    decisions: finalCounts(counts, ({ decision }) => decision),
    outcomes: Object.fromEntries(outcomes.map(([name, own]) => [name, sum(own, 'cases')])),
    ...(decided > 0 && { acceptanceRate: accepted / decided, decided }),
    ...(ended > 0 && { adverseRate: adverse / ended, ended }),
    ...(immature > 0 && { immature }),
  };
}

/** The items of each period, by its start, oldest first. A week starts on Monday. */
export function byPeriod<Item>(
  items: readonly Item[],
  timeOf: (item: Item) => number,
  by?: MonitorQuery['by'],
): [from: string, own: Item[]][] {
  const days = [...groupBy(items, (item) => Math.floor(timeOf(item) / DAY_MS))].sort(([a], [b]) => a - b);
  const length = by ?? periodLength(days.map(([day]) => day * DAY_MS));
  const start = ([day]: [number, Item[]]): string => {
    const date = new Date(day * DAY_MS);
    const passed = { day: 0, week: (date.getUTCDay() + 6) % 7, month: date.getUTCDate() - 1 }[length];
    return new Date((day - passed) * DAY_MS).toISOString();
  };
  return [...groupBy(days, start)].map(([from, own]) => [from, own.flatMap(([, each]) => each)]);
}

/** The length that suits some days, which are in order. */
export function periodLength(days: readonly number[]): NonNullable<MonitorQuery['by']> {
  const span = ((days.at(-1) ?? 0) - (days[0] ?? 0)) / DAY_MS;
  return span > 92 ? 'month' : span > 14 ? 'week' : 'day';
}

export function sum(counts: readonly RunCount[], of: 'rows' | 'cases'): number {
  return counts.reduce((total, count) => total + count[of], 0);
}
