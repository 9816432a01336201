import { group, permute, sum } from 'd3-array';
import { LIMITS } from '../../core/input/limits.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import type { Category } from '../../core/runtime.js';
import { groupOf, monitoredValue } from '../../memory/monitored.js';
import { binValues, factColumns } from './bins.js';
import { type RunCount, type SampledRun, shareOf } from './counts.js';
import type { FairnessGroup, Monitoring, Period, Unmeasured } from './report.js';
import { cramersV, FALSE_ALARMS, fisherTest, histogram, katz, type Share } from './statistics.js';
import { byPeriod, groupCounts, NOT_GIVEN, OTHERS } from './totals.js';

/** A total of fewer cases could identify a person. */
export const LEAST_GROUP = 10;
const FOUR_FIFTHS = 0.8;
/** Others are compared with a group of at least so many cases and this share of all, or of half the largest's size. */
const REFERENCE = { cases: 30, share: 0.02 };
/** The least Cramér's V of a proxy, and the fewest runs that it is computed from. */
const PROXY = { strength: 0.2, runs: 100 };

type MonitoredFact = [fact: string, bands: true | number[]];

/** A run from before the fact was monitored has no group stored, but may have the value among its facts. */
export function groupName(
  { groups, facts }: Pick<StoredCaseRow, 'groups' | 'facts'>,
  [fact, bands]: MonitoredFact,
): string | undefined {
  return monitoredValue(groups, fact) ?? groupOf(monitoredValue(facts, fact), bands);
}

interface Tally {
  value: string;
  share: Share;
  ended: Share;
}

export function measureFairness(
  category: Category,
  counts: readonly RunCount[],
  sample: readonly SampledRun[],
  by: Period,
): Pick<Monitoring, 'groups' | 'hiddenGroups' | 'proxies' | 'unmeasured'> {
  const monitored = Object.entries(category.monitorFacts ?? {});
  const fairness: ReturnType<typeof measureFairness> = { groups: [], hiddenGroups: [], proxies: [], unmeasured: [] };
  const skip = (why: Omit<Unmeasured, 'part'>): number => fairness.unmeasured.push({ part: 'fairness', ...why });
  if (monitored.length === 0) {
    skip({ reason: "the category's settings have no monitorFacts" });
    return fairness;
  }
  const facts = factColumns(sample, category).flatMap(({ fact, values }) => {
    const binned = binValues(values);
    return binned ? { fact, size: binned.names.length, bins: binned.bins } : [];
  });
  for (const each of monitored) {
    const [fact] = each;
    const all = tallyGroups(each, counts, sample);
    const shown = all.filter(({ value, share }) => share[1] >= LEAST_GROUP && value !== OTHERS);
    const cases = casesIn(all) - casesIn(shown);
    if (cases > 0) fairness.hiddenGroups.push({ fact, cases });
    if (shown.length < 2) skip({ fact, reason: `it has no two groups of ${LEAST_GROUP} decided cases` });
    fairness.groups.push(...compared(each, shown, FALSE_ALARMS.groups / monitored.length, sample, by));
    fairness.proxies.push(...findProxies(each, sample, facts));
  }
  fairness.proxies.sort((a, b) => b.strength - a.strength);
  return fairness;
}

const casesIn = (tallies: readonly Tally[]): number => sum(tallies, ({ share }) => share[1]);

/** The best treated first. The counts are exact, but only the sample can place runs from before the fact was monitored. */
function tallyGroups(monitored: MonitoredFact, counts: readonly RunCount[], sample: readonly SampledRun[]): Tally[] {
  const isStored = ({ groups }: RunCount): boolean => monitoredValue(groups, monitored[0]) !== undefined;
  const rest = sample.filter((run) => !isStored(run));
  const hasOlder = rest.some((run) => groupName(run, monitored) !== undefined);
  return groupCounts(
    hasOlder ? [...counts.filter(isStored), ...rest] : counts,
    (count) => groupName(count, monitored) ?? NOT_GIVEN,
  )
    .map(([value, own]) => ({ value, share: shareOf(own, 'accepted'), ended: shareOf(own, 'adverse') }))
    .filter(({ share }) => share[1] > 0)
    .sort((a, b) => b.share[0] / b.share[1] - a.share[0] / a.share[1] || b.share[1] - a.share[1]);
}

function compared(
  monitored: MonitoredFact,
  shown: readonly Tally[],
  level: number,
  sample: readonly SampledRun[],
  by: Period,
): FairnessGroup[] {
  const largest = Math.max(...shown.map(({ share }) => share[1]));
  const least = Math.min(Math.max(REFERENCE.cases, REFERENCE.share * casesIn(shown)), largest / 2);
  const best = shown.find(({ share }) => share[1] >= least);
  if (!best) return [];
  // Any group might have come out best, so every pair counts as a test.
  const pairs = (shown.length * (shown.length - 1)) / 2;
  const periods = byPeriod(sample, ({ at }) => at, by).map(([from, runs]) => ({
    from,
    runs: group(runs, (run) => groupName(run, monitored) ?? NOT_GIVEN),
  }));
  return shown.map(({ value, share, ended: [bad, ended] }) => {
    const reference = value === best.value;
    const { estimate: ratio, low, high } = reference ? { estimate: 1, low: 1, high: 1 } : katz(share, best.share);
    const significant = !reference && fisherTest(share, best.share) * pairs < level;
    return {
      fact: monitored[0],
      value,
      runs: share[1],
      accepted: share[0],
      ratio,
      low,
      high,
      reference,
      underFourFifths: ratio < FOUR_FIFTHS,
      significant,
      alarm: significant && ratio < FOUR_FIFTHS,
      ...(ended >= LEAST_GROUP && { adverseRate: bad / ended, ended }),
      periods: periods.flatMap(({ from, runs }) => {
        const accepted = (name: string): Share => shareOf(runs.get(name) ?? [], 'accepted');
        const [own, other] = [accepted(value), accepted(best.value)];
        if (Math.min(own[1], other[1]) < LEAST_GROUP || other[0] === 0) return [];
        return { from, runs: own[1], accepted: own[0], ratio: katz(own, other).estimate };
      }),
    };
  });
}

function findProxies(
  monitored: MonitoredFact,
  sample: readonly StoredCaseRow[],
  facts: readonly { fact: string; size: number; bins: number[] }[],
): Monitoring['proxies'] {
  const byGroup = group(sample.keys(), (run) => groupName(sample[run]!, monitored));
  byGroup.delete(undefined);
  const members = [...byGroup.values()].sort((a, b) => b.length - a.length).slice(0, LIMITS.groups);
  if (members.flat().length < PROXY.runs) return [];
  return facts.flatMap(({ fact, size, bins }) => {
    const strength = cramersV(members.map((runs) => histogram(permute(bins, runs), size)));
    return strength >= PROXY.strength ? { fact, of: monitored[0], strength } : [];
  });
}
