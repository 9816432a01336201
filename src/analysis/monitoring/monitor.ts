import { type CheckedScope, checkScope, memoriesTag, partitionOf } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import { checkKeys, checkTime, oneOf, optional } from '../../core/input/arguments.js';
import type { CaseFilter } from '../../core/ports/cases.js';
import type { Runtime } from '../../core/runtime.js';
import { countRuns, sampledRuns } from './counts.js';
import { decidersOf } from './deciders.js';
import { driftOf } from './drift.js';
import { driftSides } from './drift-sides.js';
import { fairnessOf } from './fairness.js';
import { holdoutOf } from './holdout.js';
import type { Monitoring, MonitorQuery } from './report.js';
import { riskWatchOf, unmeasuredQuality } from './risk-watch.js';
import { sampleRows } from './sample.js';
import { byPeriod, groupCounts, periodLength, totalsOf } from './totals.js';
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
  const [counts, byGroup] = await Promise.all([
    countRuns(
      store,
      { ...filter, by: ['day', 'policy', 'heldOut', 'decidedBy', 'overruled', 'triageWould'] },
      category,
      now,
    ),
    category.monitorFacts ? countRuns(store, { ...filter, by: ['groups'] }, category, now) : [],
  ]);
  const totals = totalsOf(counts);
  // A count by name is never cached, so it is made only where there is a name.
  const hasNames = counts.some(({ decidedBy }) => decidedBy === 'rule' || decidedBy === 'person');
  const [rows, byName] = await Promise.all([
    sampleRows(store, filter, totals.runs),
    hasNames ? countRuns(store, { ...filter, by: ['decidedBy', 'decider', 'overruled'] }, category, now) : counts,
  ]);
  const sample = sampledRuns(rows, category, now);
  const days = counts.map(({ day = 0 }) => day).sort((a, b) => a - b);
  const by = query.by ?? periodLength(days);
  const [before, recent] = await driftSides(store, filter, rows, days.at(-1) ?? 0);
  const drift = driftOf(before, recent, category, query.by);
  const fairness = fairnessOf(category, byGroup, sample, by);
  const [risk, holdout] = [riskWatchOf(sample, drift.risk, category, by), holdoutOf(counts, sample)];
  const triage = await triageWatchOf(
    store,
    counts,
    [...before.filter(({ at }) => at < rows[0]!.at), ...rows],
    category,
  );
  return {
    ...totals,
    ...decidersOf(byName, category),
    ...(triage && { triage }),
    by,
    periods: byPeriod(counts, ({ day = 0 }) => day, by).map(([from, own]) => ({ from, ...totalsOf(own) })),
    policies: groupCounts(counts, ({ policy = '' }) => policy).map(([policy, own]) => ({
      policyVersion: policy || undefined,
      ...totalsOf(own),
    })),
    drift: drift.facts,
    ...(recent[0] && { driftFrom: new Date(recent[0].at).toISOString() }),
    ...fairness,
    ...(risk && { risk }),
    ...(holdout && { holdout }),
    unmeasured: [...drift.unmeasured, ...fairness.unmeasured, ...unmeasuredQuality(risk)],
  };
}
