import { group, sum } from 'd3-array';
import { LIMITS } from '../../core/input/limits.js';
import { DAY_MS } from '../../core/time.js';
import { type RunCount, shareOf } from './counts.js';
import type { Period, Totals } from './report.js';

/** The name of the group for all values beyond a report's limit. */
export const OTHERS = '(others)';
export const NOT_GIVEN = '(not given)';

export const sumRows = (counts: readonly RunCount[]): number => sum(counts, ({ rows }) => rows);
const sumCases = (counts: readonly RunCount[]): number => sum(counts, ({ cases }) => cases);

/** The counts under each name, the name with the most runs first. Those with no name are left out. */
export function groupCounts(
  counts: readonly RunCount[],
  nameOf: (count: RunCount) => string | undefined,
): [string, RunCount[]][] {
  const named = [...group(counts, nameOf)].filter((each): each is [string, RunCount[]] => each[0] !== undefined);
  const groups = named.sort(([a, x], [b, y]) => sumRows(y) - sumRows(x) || a.localeCompare(b));
  const rest = groups.splice(LIMITS.groups).flatMap(([, own]) => own);
  return rest.length > 0 ? [...groups, [OTHERS, rest]] : groups;
}

/** The cases under each name, by their final decisions. */
export function finalCounts(
  counts: readonly RunCount[],
  nameOf: (count: RunCount) => string | undefined,
): Record<string, number> {
  const groups = groupCounts(counts, (count) => (count.final ? nameOf(count) : undefined));
  return Object.fromEntries(groups.map(([name, own]) => [name, sumRows(own)]));
}

export function totalsOf(counts: readonly RunCount[]): Totals {
  const [[accepted, decided], [adverse, ended]] = [shareOf(counts, 'accepted'), shareOf(counts, 'adverse')];
  const outcomes = groupCounts(counts, ({ label, cases }) => (cases > 0 ? label : undefined));
  const young = counts.filter((count) => count.young && (count.accepted || count.adverse !== undefined));
  const immature = sumCases(young);
  return {
    runs: sumRows(counts),
    decisions: finalCounts(counts, ({ decision }) => decision),
    outcomes: Object.fromEntries(outcomes.map(([name, own]) => [name, sumCases(own)])),
    ...(decided > 0 && { acceptanceRate: accepted / decided, decided }),
    ...(ended > 0 && { adverseRate: adverse / ended, ended }),
    ...(immature > 0 && { immature }),
  };
}

/** The items of each period, by its start, oldest first. A week starts on Monday. */
export function byPeriod<Item>(
  items: readonly Item[],
  timeOf: (item: Item) => number,
  by?: Period,
): [from: string, own: Item[]][] {
  const days = [...group(items, (item) => Math.floor(timeOf(item) / DAY_MS))].sort(([a], [b]) => a - b);
  const length = by ?? periodLength(days.map(([day]) => day * DAY_MS));
  const start = ([day]: [number, Item[]]): string => {
    const date = new Date(day * DAY_MS);
    const passed = { day: 0, week: (date.getUTCDay() + 6) % 7, month: date.getUTCDate() - 1 }[length];
    return new Date((day - passed) * DAY_MS).toISOString();
  };
  return [...group(days, start)].map(([from, own]) => [from, own.flatMap(([, each]) => each)]);
}

/** The period length that suits the span of these sorted days. */
export function periodLength(days: readonly number[]): Period {
  const span = ((days.at(-1) ?? 0) - (days[0] ?? 0)) / DAY_MS;
  return span > 92 ? 'month' : span > 14 ? 'week' : 'day';
}
