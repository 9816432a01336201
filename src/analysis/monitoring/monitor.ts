import { checkScope } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import { checkKeys, checkTime, invalid, optional } from '../../core/input/arguments.js';
import { whole } from '../../core/records/pages.js';
import type { Runtime } from '../../core/runtime.js';
import { ARM } from '../../memory/monitored.js';
import { binnedFacts, driftOf } from './drift.js';
import { groupsIn, groupTotals, proxiesOf } from './fairness.js';
import { holdoutOf } from './holdout.js';
import type { Monitoring, MonitorQuery } from './report.js';
import { riskWatchOf } from './risk-watch.js';
import { decisionsOf, examplesAt, measuresOf, outcomesOf, policiesOf } from './runs.js';
import { type Period, rowsOf } from './scope.js';
import { periodsOf, totalsBy } from './totals.js';

/** Drift, proxies and the estimate's record are reckoned from about this many rows of each side. Counts are exact. */
const SAMPLED_ROWS = 10_000;
/** So many records of each side are read for the names and values of facts. */
const EXAMPLES = 150;

function checkPeriod(query: MonitorQuery): Period {
  checkKeys('monitor', query, ['tenantId', 'category', 'since', 'until', 'by']);
  const since = optional('since', query.since, checkTime) ?? Number.MIN_SAFE_INTEGER;
  const until = optional('until', query.until, checkTime) ?? Number.MAX_SAFE_INTEGER;
  if (since > until) throw new HindsightError('invalid_argument', 'since is later than until. Swap them.');
  if (![undefined, 'day', 'week', 'month'].includes(query.by))
    throw invalid('by', '"day", "week" or "month"', query.by);
  return { ...checkScope(query), since, until };
}

/** What a category decided in a period, how that turned out, and what has shifted. */
export async function monitor(runtime: Runtime, query: MonitorQuery, sharedOnly = false): Promise<Monitoring> {
  const period = checkPeriod(query);
  const [category, store] = [runtime.category(period.category), whole(runtime.store)];
  const { runs, before, privateLeftOut } = await rowsOf(runtime, period, sharedOnly);
  const [some, reference] = [runs.sample(SAMPLED_ROWS), before.sample(SAMPLED_ROWS)];
  const [decisions, outcomes, policies, examples] = await Promise.all([
    decisionsOf(store, runs),
    outcomesOf(store, runs, category),
    policiesOf(store, runs),
    examplesAt(store, runs.length > 0 ? [...runs.someKeys(EXAMPLES), ...before.someKeys(EXAMPLES)] : []),
  ]);
  const columns = { ...measuresOf(runs, category), decisions, outcomes };
  const [[, totals] = [0, { runs: 0, decisions: {}, outcomes: {} }]] = totalsBy(new Uint8Array(runs.length), columns);
  const times = runs.read(({ block }) => block.at);

  const groups: Monitoring['groups'] = [];
  const proxies: Monitoring['proxies'] = [];
  const monitored = Object.entries(category.monitorFacts ?? {});
  const facts = monitored.length > 0 ? binnedFacts(examples, some, category) : [];
  for (const each of monitored) {
    const members = await groupsIn(store, runs, each, examples);
    groups.push(...groupTotals(each[0], members, columns));
    proxies.push(
      ...proxiesOf(each[0], some === runs ? members : await groupsIn(store, some, each, examples), facts, some),
    );
  }
  const risk = riskWatchOf(some, reference, some === runs ? columns : measuresOf(some, category));
  const holdout = holdoutOf(runs.valuesOf(ARM), columns);
  return {
    ...totals,
    periods: totalsBy(periodsOf(times, query.by), columns).map(([from, own]) => ({
      from: new Date(from).toISOString(),
      ...own,
    })),
    policies: totalsBy(policies.places, columns).map(([place, own]) => ({
      policyVersion: policies.names[place - 1] || undefined,
      ...own,
    })),
    drift: driftOf(binnedFacts(examples, reference, category), reference, some),
    groups,
    proxies: proxies.sort((a, b) => b.strength - a.strength),
    ...(risk && { risk }),
    ...(holdout && { holdout }),
    ...(privateLeftOut > 0 && { privateLeftOut }),
  };
}
