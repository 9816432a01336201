import type { Tally } from '../../core/ports/search.js';
import type { Block } from './block.js';
import type { PartitionIndex } from './partition-index.js';

const LATEST_KEPT = 3;

interface Running {
  sum: number;
  latest: { key: string; at: number; tick: number }[];
}

interface Progress {
  size: number;
  replacedRows: number;
  /** The sums hold for any `until` from the newest row that was counted to just before the oldest that was not. */
  from: number;
  before: number;
  running: Map<number, Running>;
  tallies: Tally[];
}

const progress = new WeakMap<PartitionIndex, Progress>();

/** The sum of each feature's values over the rows known at `until`. An index that has only grown is not read again. */
export function tally(index: PartitionIndex, until = Number.MAX_VALUE): Tally[] {
  let state = progress.get(index);
  if (!state || state.replacedRows !== index.replacedRows || until < state.from || until >= state.before) {
    const [from, before] = [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY];
    state = { size: 0, replacedRows: index.replacedRows, from, before, running: new Map(), tallies: [] };
    progress.set(index, state);
  }
  if (state.size === index.size) return state.tallies;
  let base = 0;
  for (const block of index.blocks) {
    if (base + block.size > state.size) count(state, block, index.replaced.subarray(base), state.size - base, until);
    base += block.size;
  }
  state.size = index.size;
  state.tallies = [...state.running].map(([feature, { sum, latest }]) => ({ feature, sum, latest }));
  return state.tallies;
}

function count(state: Progress, block: Block, replaced: Uint8Array, firstRow: number, until: number): void {
  // Newest first, so that few rows get as far as having their key read.
  for (let f = 0; f < block.features.length; f++) {
    for (let i = block.starts[f + 1]! - 1; i >= block.starts[f]! && block.rows[i]! >= firstRow; i--) {
      const row = block.rows[i]!;
      const [at, tick] = [block.at[row]!, block.tick[row]!];
      if (replaced[row] === 1) continue;
      if (at > until) {
        state.before = Math.min(state.before, at);
        continue;
      }
      state.from = Math.max(state.from, at);
      const running = state.running.get(block.features[f]!) ?? { sum: 0, latest: [] };
      state.running.set(block.features[f]!, running);
      running.sum += block.values[i]!;
      const last = running.latest[LATEST_KEPT - 1];
      if (block.values[i]! <= 0 || (last && (at - last.at || tick - last.tick) < 0)) continue;
      running.latest = latestOf([...running.latest, { key: block.keyAt(row), at, tick }]);
    }
  }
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
