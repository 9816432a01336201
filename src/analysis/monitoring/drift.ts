import { sum } from 'd3-array';
import type { CaseFilter, StoredCaseRow } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import { finalRows } from '../../core/records/case-row.js';
import type { Category } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { type Binned, binValues, factColumns } from './bins.js';
import { movesWithTime } from './moves-with-time.js';
import type { Drift, Period, Shift, Unmeasured } from './report.js';
import { countRows, sampleRows } from './sample.js';
import { FALSE_ALARMS, fisherTest, histogram, stabilityIndex } from './statistics.js';
import { byPeriod } from './totals.js';

/** With fewer cases on a side, nothing is measured. */
export const LEAST_CASES = 30;
/** The usual PSI threshold for a large shift. */
export const LARGE_DRIFT = 0.25;
/** With no start to the period, drift is that of this many last days of runs. */
const DRIFT_DAYS = 30;

interface Drifts {
  facts: Drift[];
  risk?: Drift;
  unmeasured: Unmeasured[];
}

/** Rows in the order of time, of which the first `before` are the earlier cases. */
interface Series extends Binned {
  fact: string;
  rows: readonly StoredCaseRow[];
  before: number;
}

/** The runs whose drift is measured, and the runs and imported cases before them. `rows` is the period's sample, which may be whole. */
export async function driftSides(
  store: Store,
  period: CaseFilter,
  rows: readonly StoredCaseRow[],
  isWhole: boolean,
  lastDay: number,
): Promise<[before: StoredCaseRow[], runs: StoredCaseRow[]]> {
  const sampled = async (filter: CaseFilter): Promise<StoredCaseRow[]> =>
    sampleRows(store, filter, await countRows(store, filter));
  const since = period.since ?? lastDay - (DRIFT_DAYS - 1) * DAY_MS;
  const held = rows.filter(({ at }) => at >= since);
  const runs = isWhole || held.length === rows.length ? held : await sampled({ ...period, since });
  const recent = oncePerCase(runs);
  if (recent.length < LEAST_CASES) return [[], recent];
  const before = await sampled({ ...period, kinds: ['run', 'case'], since: undefined, until: runs[0]!.at - 1 });
  return [oncePerCase(before), recent];
}

/** Keeps each case's final row, so that reruns are not counted as independent evidence. */
function oncePerCase(rows: readonly StoredCaseRow[]): StoredCaseRow[] {
  const finals = finalRows(rows);
  return rows.filter((row) => finals.has(row));
}

/** Each side has one row for a case, in the order of time. */
export function measureDrift(
  before: readonly StoredCaseRow[],
  runs: readonly StoredCaseRow[],
  category: Category,
  by?: Period,
): Drifts {
  const none = (reason: string): Drifts => ({ facts: [], unmeasured: [{ part: 'drift', reason }] });
  if (runs.length < LEAST_CASES) return none(`it needs ${LEAST_CASES} recent cases, and there are ${runs.length}`);
  if (before.length < LEAST_CASES)
    return none(
      `it needs ${LEAST_CASES} earlier cases to compare with, and there are ${before.length}. Start the period later, or import past cases with their dates`,
    );
  const rows = [...before, ...runs];
  const unmeasured: Unmeasured[] = [];
  const facts = factColumns(rows, category).flatMap(({ fact, values }): Series[] => {
    const skip = (reason: string): [] => {
      unmeasured.push({ part: 'drift', fact, reason });
      return [];
    };
    const recent = values
      .slice(before.length)
      .flatMap((value, i) => (value === undefined ? [] : { value, at: runs[i]!.at }));
    if (movesWithTime(fact, recent)) return skip('it is a date or a running number');
    if (values.findIndex((value) => value !== undefined) >= before.length) return skip('no earlier case has it');
    const binned = binValues(values, before.length);
    return binned ? [{ fact, rows, before: before.length, ...binned }] : skip('its values seldom repeat');
  });
  if (facts.length === 0) unmeasured.push({ part: 'drift', reason: 'the cases have no fact that can be compared' });

  const risk = estimates(before, runs);
  const level = FALSE_ALARMS.drift / (facts.length + (risk ? 1 : 0));
  return {
    facts: facts
      .map((series) => measure(series, level, by))
      .sort((a, b) => Number(b.alarm) - Number(a.alarm) || b.psi - a.psi),
    risk: risk && measure(risk, level, by),
    unmeasured,
  };
}

function estimates(...sides: [before: readonly StoredCaseRow[], runs: readonly StoredCaseRow[]]): Series | undefined {
  const [before = [], runs = []] = sides.map((side) => side.filter(({ risk }) => risk !== undefined));
  if (Math.min(before.length, runs.length) < LEAST_CASES) return undefined;
  const rows = [...before, ...runs];
  const risks = rows.map(({ risk }) => risk);
  return { fact: 'the risk', rows, before: before.length, ...binValues(risks, before.length)! };
}

/** Half of the false-alarm rate `level` goes to the overall test, and half is split among the periods. */
function measure(series: Series, level: number, by?: Period): Drift {
  const { fact, rows, before, bins, names, isOrdered } = series;
  const was = histogram(bins.slice(0, before), names.length);
  const shift = (own: readonly number[], share: number): Shift => {
    const is = histogram(own, names.length);
    const [psi, significant] = [stabilityIndex(was, is), pValue(was, is, isOrdered) < level * share];
    return { cases: own.length, psi, significant, alarm: significant && psi > LARGE_DRIFT };
  };
  const recent = bins.slice(before);
  const long = byPeriod([...recent.keys()], (i) => rows[before + i]!.at, by).filter(
    ([, own]) => own.length >= LEAST_CASES,
  );
  const periods = long.map(([from, own]) => {
    const ownBins = own.map((i) => recent[i]!);
    return { from, ...shift(ownBins, 0.5 / long.length) };
  });
  const whole = shift(recent, 0.5);
  const alarm = whole.alarm || periods.some((period) => period.alarm);
  const is = histogram(recent, names.length);
  const values = names
    .map((value, bin) => ({ value, before: was[bin]! / before, after: is[bin]! / recent.length }))
    .filter((shares) => shares.before + shares.after > 0);
  const since = alarm ? changeDay(series) : undefined;
  return { fact, ...whole, alarm, before, ...(since && { since }), values, periods };
}

/**
 * The smallest p-value of exact tests on each bin and each cut of a numeric range, with a Bonferroni correction. A
 * chi-squared test gives too many false alarms on the near-empty bins of a small sample.
 */
function pValue(was: readonly number[], is: readonly number[], isOrdered: boolean): number {
  const parts = was.map((count, bin) => [count, is[bin]!] as const).filter(([a, b]) => a + b > 0);
  // With two bins, each is the other's mirror.
  if (parts.length === 2) parts.pop();
  for (let end = 3; isOrdered && end < was.length - 1; end++)
    parts.push([sum(was.slice(1, end)), sum(is.slice(1, end))]);
  const [before, after] = [sum(was), sum(is)];
  return parts.length * Math.min(...parts.map(([a, b]) => fisherTest([a, before], [b, after])));
}

/** The maximum-likelihood day of a single change in the bins' shares. */
function changeDay({ rows, bins, names, before }: Series): string | undefined {
  const logLikelihood = (counts: readonly number[]): number => {
    const all = sum(counts);
    return sum(counts, (count) => count && count * Math.log(count / all));
  };
  const [left, right] = [histogram([], names.length), histogram(bins, names.length)];
  let best: { from?: string; fit: number } = { fit: Number.NEGATIVE_INFINITY };
  const days = byPeriod([...rows.keys()], (i) => rows[i]!.at, 'day');
  for (const [from, own] of days) {
    for (const i of own) {
      // The runs may start in the middle of the earlier cases' last day.
      const fit = i > 0 && (i === own[0] || i === before) ? logLikelihood(left) + logLikelihood(right) : best.fit;
      if (fit > best.fit) best = { from, fit };
      left[bins[i]!]!++;
      right[bins[i]!]!--;
    }
  }
  return best.from;
}
