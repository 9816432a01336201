import { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { IndexCache } from '../index-cache.js';
import type { Layout } from './layout.js';
import { byTimestamp, lacksVectors, type PartitionView, readPartition, type TailRow } from './partition-view.js';

/** For so long, recalls wait for a first load that is under way. */
const SHARED_LOAD_MS = 5000;

export interface Viewed {
  view: PartitionView;
  index: PartitionIndex;
}

/** Brings a partition's index up to date from its shelves and its tail, when it is asked for. */
export class Indexes extends IndexCache<Viewed> {
  constructor(private readonly layout: Layout) {
    super();
  }

  /** Holds every write that was acknowledged before the call. */
  async current(partition: string, withVectors: boolean): Promise<Viewed> {
    const serves = (held?: Viewed): boolean => held !== undefined && !(withVectors && lacksVectors(held.view));
    const refresh = (): Promise<Viewed> => this.refresh(partition, withVectors);
    if (serves(this.held.get(partition))) return refresh();
    // A shared load may be one without vectors.
    const loaded = await this.inTurn(partition, refresh, SHARED_LOAD_MS);
    return serves(loaded) ? loaded : this.current(partition, withVectors);
  }

  /** The tail, oldest first, of a partition that is held. Any other would have to be loaded whole, and gives none. */
  async heldTail(partition: string): Promise<TailRow[]> {
    if (!this.held.has(partition)) return [];
    const { view } = await this.current(partition, false);
    return [...view.tail.values()].sort((a, b) => byTimestamp(a.written, b.written));
  }

  isCold(partition: string): boolean {
    return !this.held.has(partition) && !this.reading.has(partition);
  }

  private async refresh(partition: string, withVectors: boolean): Promise<Viewed> {
    const view = await readPartition(this.layout, partition, withVectors, this.held.get(partition)?.view);
    // Reads overlap, and may end in any order.
    const held = this.held.get(partition);
    const newer = held && byTimestamp(held.view.readTime, view.readTime) > 0;
    if (newer && !(withVectors && lacksVectors(held.view))) return held;
    const grows = held && !newer && !held.index.wasteful && onlyAddsRows(held.view, view);
    const index = grows ? held.index : new PartitionIndex([...view.shelves.values()].flatMap(({ blocks }) => blocks));
    const fresh = [...view.tail.values()].filter(
      ({ row, nonce }) => !grows || held.view.tail.get(row.key)?.nonce !== nonce,
    );
    index.add(fresh.map(({ row }) => row));
    index.bounds = view.bounds;
    return this.hold(partition, { view, index }, tailBytes(view));
  }
}

function onlyAddsRows(before: PartitionView, after: PartitionView): boolean {
  return (
    [...after.shelves].every(([number, { version, withVectors }]) => {
      const was = before.shelves.get(number);
      return was?.version === version && was.withVectors === withVectors;
    }) && [...before.tail.keys()].every((key) => after.tail.has(key))
  );
}

function tailBytes({ tail }: PartitionView): number {
  return [...tail.values()].reduce(
    (sum, { row }) => sum + 500 + (row.entry?.vector?.bytes.length ?? 0) + (row.entry?.features.length ?? 0) * 16,
    0,
  );
}
