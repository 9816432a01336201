import { DAY_MS } from '../../core/time.js';
import type { MonitorQuery, Totals } from './report.js';
import type { Measures, Named } from './runs.js';

export interface Columns extends Measures {
  decisions: Named;
  outcomes: Named;
}

/** The totals of the runs under each key, in the order of the keys. */
export function totalsBy(
  keys: ArrayLike<number>,
  { decisions, outcomes, accepted, adverse }: Columns,
): [number, Totals][] {
  const fresh = (): Record<'decided' | 'ended' | 'sums', Int32Array> => ({
    decided: new Int32Array(decisions.names.length + 1),
    ended: new Int32Array(outcomes.names.length + 1),
    // Accepted and not, then adverse and not.
    sums: new Int32Array(4),
  });
  const cells = new Map<number, ReturnType<typeof fresh>>();
  let cell = fresh();
  for (let run = 0; run < keys.length; run++) {
    if (run === 0 || keys[run] !== keys[run - 1]) {
      cell = cells.get(keys[run]!) ?? fresh();
      cells.set(keys[run]!, cell);
    }
    cell.decided[decisions.places[run]!]!++;
    cell.ended[outcomes.places[run]!]!++;
    if (accepted[run]! >= 0) cell.sums[1 - accepted[run]!]!++;
    if (adverse[run]! >= 0) cell.sums[3 - adverse[run]!]!++;
  }
  const byName = ({ names }: Named, counts: Int32Array): Record<string, number> =>
    Object.fromEntries(
      names
        .map((name, i) => [name, counts[i + 1]!] as const)
        .filter(([, count]) => count > 0)
        .sort((a, b) => b[1] - a[1]),
    );
  return [...cells]
    .sort(([a], [b]) => a - b)
    .map(
      ([
        key,
        {
          decided,
          ended,
          sums: [yes = 0, no = 0, bad = 0, good = 0],
        },
      ]) => [
        key,
        {
          runs: decided.reduce((sum, count) => sum + count),
          decisions: byName(decisions, decided),
          outcomes: byName(outcomes, ended),
          ...(yes + no > 0 && { acceptanceRate: yes / (yes + no) }),
          ...(bad + good > 0 && { adverseRate: bad / (bad + good) }),
        },
      ],
    );
}

/** The start of each time's period. A week starts on Monday. */
export function periodsOf(times: Float64Array, by?: MonitorQuery['by']): Float64Array {
  let [first, last] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (let run = 0; run < times.length; run++) {
    first = Math.min(first, times[run]!);
    last = Math.max(last, times[run]!);
  }
  const days = (last - first) / DAY_MS;
  const length = by ?? (days > 92 ? 'month' : days > 14 ? 'week' : 'day');
  const known = { day: Number.NaN, start: 0 };
  const startOf = (time: number): number => {
    const day = Math.floor(time / DAY_MS);
    if (day === known.day) return known.start;
    const date = new Date(day * DAY_MS);
    const back = { day: 0, week: (date.getUTCDay() + 6) % 7, month: date.getUTCDate() - 1 }[length];
    [known.day, known.start] = [day, (day - back) * DAY_MS];
    return known.start;
  };
  const starts = new Float64Array(times.length);
  for (let run = 0; run < times.length; run++) starts[run] = startOf(times[run]!);
  return starts;
}
