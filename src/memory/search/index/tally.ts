import type { Tally, TallyQuery } from '../../../core/ports/search.js';
import type { Block } from './block.js';
import { CountedRows } from './counted-rows.js';
import type { PartitionIndex } from './partition-index.js';

const LATEST_KEPT = 3;

type Sieve = TallyQuery['sieve'];

const kept = new WeakMap<PartitionIndex, Sums>();

/** The sum of each feature's values over the rows known at a time. Only the blocks that have changed are read again. */
export function tally(index: PartitionIndex, { until, now, sieve }: Omit<TallyQuery, 'partition'>): readonly Tally[] {
  let sums = kept.get(index);
  if (!sums || sums.sieve !== sieve) {
    sums = new Sums(index, sieve);
    kept.set(index, sums);
  }
  return sums.at(until ?? now ?? Number.MAX_VALUE);
}

class Sums {
  private readonly sums = new Map<number, number>();
  /** Of the features that pass the sieve. */
  private readonly latest = new Map<number, Tally['latest']>();
  private readonly counted: CountedRows;
  private tallies: Tally[] = [];

  constructor(
    private readonly index: PartitionIndex,
    readonly sieve: Sieve,
  ) {
    this.counted = new CountedRows(index);
  }

  at(until: number): Tally[] {
    const touched = new Set<number>();
    for (const { block, signs } of this.counted.moveTo(until)) this.add(block, signs, touched);
    if (touched.size === 0) return this.tallies;
    const sumOf = (feature: number): number => this.sums.get(feature) ?? 0;
    for (const feature of this.sieve ? [...touched].flatMap((each) => [each, (each ^ 1) >>> 0]) : touched) {
      if (this.sieve?.(feature, sumOf) === false) this.latest.delete(feature);
      else if (!this.latest.has(feature)) this.latest.set(feature, this.search(feature));
    }
    this.tallies = [...this.latest]
      .map(([feature, latest]) => ({ feature, sum: sumOf(feature), latest }))
      .filter(({ sum, latest }) => sum !== 0 || latest.length > 0);
    return this.tallies;
  }

  private add(block: Block, signs: Int8Array, touched: Set<number>): void {
    const { features, starts, rows, values } = block;
    for (let f = 0; f < features.length; f++) {
      for (let i = starts[f]!; i < starts[f + 1]!; i++) {
        const sign = signs[rows[i]!]!;
        if (sign === 0) continue;
        const feature = features[f]!;
        this.sums.set(feature, (this.sums.get(feature) ?? 0) + sign * values[i]!);
        touched.add(feature);
        const latest = this.latest.get(feature);
        if (!latest || values[i]! <= 0) continue;
        if (sign > 0) this.latest.set(feature, withRow(latest, block, rows[i]!));
        else if (latest.some(({ at }) => at === block.at[rows[i]!])) this.latest.delete(feature);
      }
    }
  }

  /** Newest first, so that few rows get as far as having their key read. */
  private search(feature: number): Tally['latest'] {
    let latest: Tally['latest'] = [];
    let base = this.index.size;
    for (const block of this.index.blocks.toReversed()) {
      base -= block.size;
      const f = block.seek(feature);
      if (block.features[f] !== feature) continue;
      for (let i = block.starts[f + 1]! - 1; i >= block.starts[f]!; i--) {
        if (block.values[i]! > 0 && this.counted.has(base + block.rows[i]!))
          latest = withRow(latest, block, block.rows[i]!);
      }
    }
    return latest;
  }
}

function withRow(latest: Tally['latest'], block: Block, row: number): Tally['latest'] {
  const [at, tick, last] = [block.at[row]!, block.tick[row]!, latest[LATEST_KEPT - 1]];
  return last && (at - last.at || tick - last.tick) < 0
    ? latest
    : latestOf([...latest, { key: block.keyAt(row), at, tick }]);
}

function latestOf(entries: Tally['latest']): Tally['latest'] {
  return entries.sort((a, b) => b.at - a.at || b.tick - a.tick).slice(0, LATEST_KEPT);
}

export function sumOfTallies(some: readonly Tally[], more: readonly Tally[]): readonly Tally[] {
  if (more.length === 0) return some;
  const sums = new Map(some.map((each) => [each.feature, each]));
  for (const { feature, sum, latest } of more) {
    const known = sums.get(feature);
    sums.set(feature, {
      feature,
      sum: sum + (known?.sum ?? 0),
      latest: latestOf([...latest, ...(known?.latest ?? [])]),
    });
  }
  return [...sums.values()];
}
