import { sum } from 'd3-array';
import type { Interval } from './report.js';

const Z = 1.959964;
/** An empty bin counts as this share, or the index would be infinite. */
const LEAST_SHARE = 1e-4;

/** The false-alarm rates. With that of calibration, they add up to 1 report in 20. */
export const FALSE_ALARMS = { drift: 0.025, groups: 0.02 };

/** A proportion, as its two counts. */
export type Share = [part: number, whole: number];

export function wilson([part, whole]: Share): Interval {
  if (whole === 0) return { estimate: 0, low: 0, high: 1 };
  const centre = (part + Z ** 2 / 2) / (whole + Z ** 2);
  const half = (Z * Math.sqrt((part * (whole - part)) / whole + Z ** 2 / 4)) / (whole + Z ** 2);
  return { estimate: part / whole, low: Math.max(0, centre - half), high: Math.min(1, centre + half) };
}

/** Newcombe's interval for the first share minus the second. Undefined where a side is empty. */
export function newcombe(first: Share, second: Share): Interval | undefined {
  if (first[1] === 0 || second[1] === 0) return undefined;
  const [a, b] = [wilson(first), wilson(second)];
  const estimate = a.estimate - b.estimate;
  return {
    estimate,
    low: estimate - Math.hypot(a.estimate - a.low, b.high - b.estimate),
    high: estimate + Math.hypot(a.high - a.estimate, b.estimate - b.low),
  };
}

/** The first share over the second, with Katz's interval. A share of none counts as half a case there. */
export function katz([part, whole]: Share, [other, all]: Share): Interval {
  const [a, b] = [part || 0.5, other || 0.5];
  const [centre, spread] = [a / whole / (b / all), Math.exp(Z * Math.sqrt(1 / a - 1 / whole + 1 / b - 1 / all))];
  return {
    estimate: other === 0 ? 1 : part / whole / (other / all),
    low: part === 0 ? 0 : centre / spread,
    high: centre * spread,
  };
}

/** The population stability index of two lists of counts by bin. */
export function stabilityIndex(before: readonly number[], after: readonly number[]): number {
  const share = (counts: readonly number[], bin: number): number => Math.max(LEAST_SHARE, counts[bin]! / sum(counts));
  const shares = before.map((_, bin) => ({ was: share(before, bin), is: share(after, bin) }));
  return sum(shares, ({ was, is }) => (is - was) * Math.log(is / was));
}

const logFactorials = [0];

function logChoose(n: number, k: number): number {
  for (let i = logFactorials.length; i <= n; i++) logFactorials.push(logFactorials[i - 1]! + Math.log(i));
  return logFactorials[n]! - logFactorials[k]! - logFactorials[n - k]!;
}

/** The p-value of Fisher's exact test that two shares are alike, as twice its smaller tail. */
export function fisherTest(first: Share, second: Share): number {
  const isLower = first[0] * second[1] < second[0] * first[1];
  const [[low, lowWhole], [high, highWhole]] = isLower ? [first, second] : [second, first];
  const all = logChoose(lowWhole + highWhole, low + high);
  let tail = 0;
  for (let moved = 0; moved <= Math.min(low, highWhole - high); moved++) {
    const term = Math.exp(logChoose(lowWhole, low - moved) + logChoose(highWhole, high + moved) - all);
    tail += term;
    if (term <= tail * Number.EPSILON) break;
  }
  return Math.min(1, 2 * tail);
}

export function histogram(bins: Iterable<number>, size: number): number[] {
  const counts = new Array<number>(size).fill(0);
  for (const bin of bins) counts[bin]!++;
  return counts;
}

/** Cramér's V of a table of counts, with Bergsma's correction for small samples. */
export function cramersV(table: readonly number[][]): number {
  const rows = table.map((row) => sum(row));
  const columns = (table[0] ?? []).map((_, j) => sum(table, (row) => row[j]));
  const [n, r, c] = [sum(rows), rows.filter(Boolean).length, columns.filter(Boolean).length];
  if (Math.min(r, c) < 2 || n <= Math.max(r, c)) return 0;
  const squared = sum(table, (row, i) => sum(row, (count, j) => count && count ** 2 / (rows[i]! * columns[j]!))) - 1;
  const size = Math.min(...[r, c].map((k) => k - 1 - (k - 1) ** 2 / (n - 1)));
  return Math.sqrt(Math.max(0, squared - ((r - 1) * (c - 1)) / (n - 1)) / size);
}
