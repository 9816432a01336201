import { type CheckedScope, checkScope, memoriesTag, partitionOf } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import { checkKeys, checkTime, oneOf, optional } from '../../core/input/arguments.js';
import type { CaseFilter, CaseRow } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import type { Runtime } from '../../core/runtime.js';
import { countRuns, sampledRuns } from './counts.js';
import { decidersOf } from './deciders.js';
import { binFacts, driftOf } from './drift.js';
import { groupTotals, proxiesOf } from './fairness.js';
import { holdoutOf } from './holdout.js';
import type { Monitoring, MonitorQuery } from './report.js';
import { riskWatchOf } from './risk-watch.js';
import { countRows, sampleRows } from './sample.js';
import { groupCounts, periodTotals, totalsOf } from './totals.js';
import { triageWatchOf } from './triage-watch.js';

function checkPeriod(query: MonitorQuery): CheckedScope & Pick<CaseFilter, 'since' | 'until'> {
  checkKeys('monitor', query, ['tenantId', 'category', 'since', 'until', 'by']);
  const [since, until] = [optional('since', query.since, checkTime), optional('until', query.until, checkTime)];
  if (since !== undefined && until !== undefined && since > until)
    throw new HindsightError('invalid_argument', 'since is later than until. Swap them.');
  optional('by', query.by, oneOf('day', 'week', 'month'));
  return { ...checkScope(query), since, until };
}

/** What a category decided in a period, how that turned out, and what has shifted. */
export async function monitor(runtime: Runtime, query: MonitorQuery, sharedOnly = false): Promise<Monitoring> {
  const { since, until, ...scope } = checkPeriod(query);
  const [{ store }, category, now] = [runtime, runtime.category(scope.category), runtime.now()];
  const filter: CaseFilter = {
    category: memoriesTag(scope.tenantId, scope.category),
    partitions: sharedOnly ? [partitionOf(scope)] : undefined,
    kinds: ['run'],
    since,
    until,
  };
  const monitored = Object.entries(category.monitorFacts ?? {});
  const [counts, byGroup] = await Promise.all([
    countRuns(
      store,
      { ...filter, by: ['day', 'policy', 'heldOut', 'decidedBy', 'overruled', 'triageWould'] },
      category,
      now,
    ),
    monitored.length > 0 ? countRuns(store, { ...filter, by: ['groups'] }, category, now) : [],
  ]);
  const totals = totalsOf(counts);
  // A count by name is never cached, so it is made only where there is a name.
  const hasNames = counts.some(({ decidedBy }) => decidedBy === 'rule' || decidedBy === 'person');
  const [rows, before, byName] = await Promise.all([
    sampleRows(store, filter, totals.runs),
    totals.runs > 0 ? sampleBefore(store, filter) : [],
    hasNames ? countRuns(store, { ...filter, by: ['decidedBy', 'decider', 'overruled'] }, category, now) : counts,
  ]);
  const sample = sampledRuns(rows, category, now);
  const facts = monitored.length > 0 ? binFacts(sample, category) : [];
  const [risk, holdout] = [riskWatchOf(sample, before, category), holdoutOf(counts, sample)];
  const triage = await triageWatchOf(store, counts, [...before, ...rows], category);
  return {
    ...totals,
    ...decidersOf(byName, category),
    ...(triage && { triage }),
    periods: periodTotals(counts, query.by),
    policies: groupCounts(counts, ({ policy = '' }) => policy).map(([policy, own]) => ({
      policyVersion: policy || undefined,
      ...totalsOf(own),
    })),
    drift: driftOf(before, sample, category),
    groups: monitored.flatMap((fact) => groupTotals(fact, byGroup, sample)),
    proxies: monitored.flatMap((fact) => proxiesOf(fact, sample, facts)).sort((a, b) => b.strength - a.strength),
    ...(risk && { risk }),
    ...(holdout && { holdout }),
  };
}

/** What drift is measured against: the runs and imported cases from before the period. */
async function sampleBefore(store: Store, { since, ...period }: CaseFilter): Promise<CaseRow[]> {
  if (since === undefined) return [];
  const filter: CaseFilter = { ...period, kinds: ['run', 'case'], until: since - 1 };
  return sampleRows(store, filter, await countRows(store, filter));
}
