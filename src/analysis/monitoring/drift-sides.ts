import type { CaseFilter, CaseRow } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import { finalRows } from '../../core/records/case-row.js';
import { DAY_MS } from '../../core/time.js';
import { countRows, sampleRows } from './sample.js';

/** With no start to the period, drift is that of this many last days of runs. */
export const DRIFT_DAYS = 30;

/** The runs whose drift is measured, and the runs and imported cases before them. `rows` is the period's sample. */
export async function driftSides(
  store: Store,
  period: CaseFilter,
  rows: readonly CaseRow[],
  lastDay: number,
): Promise<[before: CaseRow[], runs: CaseRow[]]> {
  const sampled = async (filter: CaseFilter): Promise<CaseRow[]> =>
    sampleRows(store, filter, await countRows(store, filter));
  const since = period.since ?? lastDay - (DRIFT_DAYS - 1) * DAY_MS;
  const runs = rows.some(({ at }) => at < since) ? await sampled({ ...period, since }) : rows;
  if (!runs[0]) return [[], []];
  const before = await sampled({ ...period, kinds: ['run', 'case'], since: undefined, until: runs[0].at - 1 });
  return [oncePerCase(before), oncePerCase(runs)];
}

/** A case that was run five times is not five pieces of evidence. */
function oncePerCase(rows: readonly CaseRow[]): CaseRow[] {
  const finals = finalRows(rows);
  return rows.filter((row) => finals.has(row));
}
