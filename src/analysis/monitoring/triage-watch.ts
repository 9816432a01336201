import { decisionOf } from '../../audit/decisions.js';
import type { CaseRow } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import { isLive } from '../../core/records/record.js';
import type { Category } from '../../core/runtime.js';
import { firstStep, type RunCount } from './counts.js';
import { agree } from './deciders.js';
import type { TriageWatch } from './report.js';
import { total, wilson } from './statistics.js';
import { sum } from './totals.js';

/** The cost of a call is the mean of so many runs' decision records. */
const PRICED_RUNS = 100;

/** Nothing where triage neither settled nor sampled a case. `rows` are a sample of the category's, oldest first. */
export async function triageWatchOf(
  store: Store,
  counts: readonly RunCount[],
  rows: readonly CaseRow[],
  category: Category,
): Promise<TriageWatch | undefined> {
  const settled = counts.filter((count) => firstStep(count).decidedBy === 'estimate');
  const sample = counts.filter(({ final, triageWould }) => final && triageWould !== undefined);
  const agreeing = sample.filter((count) => agree(category, firstStep(count).decision, count.triageWould));
  const [callsSaved, sampled, agreed] = [sum(settled, 'rows'), sum(sample, 'rows'), sum(agreeing, 'rows')];
  if (callsSaved + sampled === 0) return undefined;
  const cost = await meanCost(store, rows);
  return {
    callsSaved,
    ...(cost !== undefined && { moneySaved: callsSaved * cost }),
    sampled,
    agreed,
    ...(sampled > 0 && { agreement: wilson([agreed, sampled]) }),
  };
}

/** A run counts if every call that answered has a cost. */
async function meanCost(store: Store, rows: readonly CaseRow[]): Promise<number | undefined> {
  const latest = rows.filter((row) => firstStep(row).decidedBy === 'model').slice(-PRICED_RUNS);
  const memories = await store.get(latest.map(({ key }) => key));
  const records = await store.get(memories.flatMap((memory) => memory?.audit ?? []));
  const costs = records.filter(isLive).flatMap((record) => {
    const { calls = [] } = decisionOf(record);
    const answered = calls.filter(({ success }) => success);
    const isKnown = answered.length > 0 && answered.every(({ cost }) => cost !== undefined);
    return isKnown ? total(calls.map(({ cost = 0 }) => cost)) : [];
  });
  return costs.length > 0 ? total(costs) / costs.length : undefined;
}
