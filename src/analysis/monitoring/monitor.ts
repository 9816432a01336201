import * as v from 'valibot';
import { memoriesTag, partitionOf, SCOPE, TENANT } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import { type Input, options, parseOptions, TIME } from '../../core/input/schema.js';
import type { CaseFilter, CaseGroup } from '../../core/ports/cases.js';
import type { Runtime } from '../../core/runtime.js';
import { countRuns, type RunCount, sampledRuns } from './counts.js';
import { countDeciders, watchTriage } from './deciders.js';
import { driftSides, measureDrift } from './drift.js';
import { measureFairness } from './fairness.js';
import { compareHoldout } from './holdout.js';
import type { Monitoring } from './report.js';
import { unmeasuredQuality, watchRisk } from './risk-watch.js';
import { sampleRows } from './sample.js';
import { byPeriod, groupCounts, periodLength, totalsOf } from './totals.js';

const QUERY = options({
  ...TENANT,
  category: SCOPE.category,
  /** The runs from `since` to `until`, both included. Their outcomes are those that are known now. */
  since: v.optional(TIME),
  until: v.optional(TIME),
  /** The length of a period, in UTC. When absent, it suits the time that the runs span. */
  by: v.optional(v.picklist(['day', 'week', 'month'])),
});

export type MonitorQuery = Input<typeof QUERY>;

/** What a category decided in a period, how that turned out, and what has shifted. */
export async function monitor(runtime: Runtime, query: MonitorQuery, sharedOnly = false): Promise<Monitoring> {
  const { since, until, by: _, ...scope } = parseOptions('monitor', QUERY, query);
  if (since !== undefined && until !== undefined && since > until)
    throw new HindsightError('invalid_argument', 'since is later than until. Swap them.');
  const [{ store }, category, now] = [runtime, runtime.category(scope.category), runtime.now()];
  const filter: CaseFilter = {
    category: memoriesTag(scope.tenantId, scope.category),
    partitions: sharedOnly ? [partitionOf(scope)] : undefined,
    kinds: ['run'],
    since,
    until,
  };
  const countBy = (...by: (keyof CaseGroup)[]): Promise<RunCount[]> =>
    countRuns(store, { ...filter, by: [...by, 'final'] }, category, now);
  const [counts, byGroup] = await Promise.all([
    countBy('day', 'policy', 'heldOut', 'decidedBy', 'overruled', 'triageWould'),
    category.monitorFacts ? countBy('groups') : [],
  ]);
  const totals = totalsOf(counts);
  // A count by name is never cached, so it is made only where there is a name.
  const hasNames = counts.some(({ decidedBy }) => decidedBy === 'rule' || decidedBy === 'person');
  const [rows, byName] = await Promise.all([
    sampleRows(store, filter, totals.runs),
    hasNames ? countBy('decidedBy', 'decider', 'overruled') : counts,
  ]);
  const sample = sampledRuns(rows, category, now);
  const days = counts.map(({ day = 0 }) => day).sort((a, b) => a - b);
  const by = query.by ?? periodLength(days);
  const [before, recent] = await driftSides(store, filter, rows, rows.length === totals.runs, days.at(-1) ?? 0);
  const drift = measureDrift(before, recent, category, query.by);
  const fairness = measureFairness(category, byGroup, sample, by);
  const [risk, holdout] = [watchRisk(sample, drift.risk, category, by), compareHoldout(counts, sample)];
  const triage = await watchTriage(store, counts, filter, category);
  return {
    ...totals,
    ...countDeciders(byName, category),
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
