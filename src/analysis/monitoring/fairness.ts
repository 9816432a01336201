import { LIMITS } from '../../core/input/limits.js';
import type { Store } from '../../core/ports/store.js';
import { folded } from '../../memory/fact-filter.js';
import { groupLabel, groupOf, monitoredValue } from '../../memory/monitored.js';
import { likenessLabel } from '../../memory/search/text/entry.js';
import { factLabel, sizeFeature } from '../../memory/search/text/features.js';
import type { Binned } from './drift.js';
import type { Group, Monitoring } from './report.js';
import type { Rows } from './rows.js';
import { type Example, type Measures, type Named, named, OTHERS } from './runs.js';
import { associationOf, ratioOf, type Share } from './statistics.js';

/** A total of fewer runs than this could point at a person. */
export const LEAST_GROUP = 10;
const FOUR_FIFTHS = 0.8;
/** The least Cramér's V of a proxy, and the fewest runs that it is reckoned from. */
const PROXY = { strength: 0.2, runs: 100 };

/** Each run's group. A run from before the fact was monitored may have it among its facts, as some examples show. */
export async function groupsIn(
  store: Pick<Store, 'get'>,
  rows: Rows,
  [fact, bands]: [string, true | number[]],
  examples: readonly Example[],
): Promise<Named> {
  const has = rows.among([[groupLabel(fact)]]);
  const nameOf = ({ monitored }: Example): string | undefined =>
    Object.entries(monitored?.groups ?? {}).find(([name]) => folded(name) === folded(fact))?.[1];
  const found = await named(
    store,
    rows,
    (place) => has[place] === 1,
    nameOf,
    (name, ...marking) => rows.mark(groupLabel(fact, name), ...marking),
  );
  const put = (place: number, group: string | undefined): void => {
    if (group === undefined || (found.names.length >= LIMITS.groups && !found.names.includes(group))) return;
    found.places[place] = found.names.indexOf(group) + 1 || found.names.push(group);
  };
  // The index keeps a number to about six digits.
  if (bands !== true)
    rows.each(sizeFeature(fact), (place, size) => put(place, groupOf(Number(Math.sinh(size).toPrecision(6)), bands)));
  for (const value of new Set(examples.map(({ facts }) => monitoredValue(facts, fact) ?? null))) {
    if (typeof value === 'object') continue;
    const group = groupOf(value, bands);
    rows.each(typeof value === 'number' ? factLabel(fact, value) : likenessLabel(fact, value), (place) =>
      put(place, group),
    );
  }
  return found;
}

export function groupTotals(fact: string, { names, places }: Named, { accepted, adverse }: Measures): Group[] {
  const sharesOf = (values: Float64Array): Share[] => {
    const shares = names.map((): Share => [0, 0]);
    for (let run = 0; run < places.length; run++) {
      if (places[run] === 0 || Number.isNaN(values[run])) continue;
      shares[places[run]! - 1]![0] += values[run]!;
      shares[places[run]! - 1]![1]++;
    }
    return shares;
  };
  const ended = sharesOf(adverse);
  const shown = sharesOf(accepted)
    .map((share, i) => ({ value: names[i]!, share, ended: ended[i]! }))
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
  of: string,
  { names, places }: Named,
  facts: readonly Binned[],
  rows: Rows,
): Monitoring['proxies'] {
  if (places.filter(Boolean).length < PROXY.runs) return [];
  return facts
    .map(({ fact, size, binsOf }) => {
      const table = names.map(() => new Array<number>(size).fill(0));
      const bins = binsOf(rows);
      for (let run = 0; run < bins.length; run++) if (places[run] !== 0) table[places[run]! - 1]![bins[run]!]!++;
      return { fact, of, strength: associationOf(table) };
    })
    .filter(({ strength }) => strength >= PROXY.strength);
}
