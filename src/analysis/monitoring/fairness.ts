import { LIMITS } from '../../core/input/limits.js';
import type { CaseRow } from '../../core/ports/cases.js';
import { groupOf, monitoredValue } from '../../memory/monitored.js';
import { type RunCount, type SampledRun, shareOf } from './counts.js';
import type { BinnedFact } from './drift.js';
import type { Group, Monitoring } from './report.js';
import { associationOf, countsOf, groupBy, ratioOf } from './statistics.js';
import { groupCounts, OTHERS } from './totals.js';

/** A total of fewer cases than this could point at a person. */
export const LEAST_GROUP = 10;
const FOUR_FIFTHS = 0.8;
/** The least Cramér's V of a proxy, and the fewest runs that it is reckoned from. */
const PROXY = { strength: 0.2, runs: 100 };

type MonitoredFact = [fact: string, bands: true | number[]];

/** A run from before the fact was monitored has no group stored, but may have the value among its facts. */
export function groupName(
  { groups, facts }: Pick<CaseRow, 'groups' | 'facts'>,
  [fact, bands]: MonitoredFact,
): string | undefined {
  return monitoredValue(groups, fact) ?? groupOf(monitoredValue(facts, fact), bands);
}

/** From the counts by stored group, and from the sampled runs that have none stored. */
export function groupTotals(
  monitored: MonitoredFact,
  counts: readonly RunCount[],
  sample: readonly SampledRun[],
): Group[] {
  const [fact] = monitored;
  const older = sample.filter(({ groups }) => monitoredValue(groups, fact) === undefined);
  const shown = groupCounts([...counts, ...older], (count) => groupName(count, monitored))
    .map(([value, own]) => ({ value, share: shareOf(own, 'accepted'), ended: shareOf(own, 'adverse') }))
    .filter(({ value, share }) => share[1] >= LEAST_GROUP && value !== OTHERS)
    .sort((a, b) => b.share[0] / b.share[1] - a.share[0] / a.share[1] || b.share[1] - a.share[1]);
  return shown.map(({ value, share, ended: [bad, known] }, i) => {
    const { estimate: ratio, low, high } = i === 0 ? { estimate: 1, low: 1, high: 1 } : ratioOf(share, shown[0]!.share);
    const rate = known >= LEAST_GROUP && { adverseRate: bad / known };
    return {
      fact,
      value,
      runs: share[1],
      accepted: share[0],
      ratio,
      low,
      high,
      underFourFifths: ratio < FOUR_FIFTHS,
      ...rate,
    };
  });
}

export function proxiesOf(
  monitored: MonitoredFact,
  sample: readonly CaseRow[],
  facts: readonly BinnedFact[],
): Monitoring['proxies'] {
  const byGroup = groupBy(sample.keys(), (run) => groupName(sample[run]!, monitored));
  byGroup.delete(undefined);
  const members = [...byGroup.values()].sort((a, b) => b.length - a.length).slice(0, LIMITS.groups);
  if (members.flat().length < PROXY.runs) return [];
  return facts
    .map(({ fact, size, bins }) => {
      const table = members.map((runs) =>
        countsOf(
          runs.map((run) => bins[run]!),
          size,
        ),
      );
      return { fact, of: monitored[0], strength: associationOf(table) };
    })
    .filter(({ strength }) => strength >= PROXY.strength);
}
