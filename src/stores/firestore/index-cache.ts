import { LRUCache } from 'lru-cache';
import { PartitionIndex } from '../../search/index/partition-index.js';
import type { Layout } from './layout.js';
import { byTimestamp, lacksVectors, type PartitionView, readPartition } from './partition-view.js';
import { waitAtMost } from './race.js';

const CACHE_BYTES = 256 * 2 ** 20;
/** For so long, recalls wait for a first load that is under way. After that it may hang, and they start their own. */
const SHARED_LOAD_MS = 5000;

export interface Indexed {
  view: PartitionView;
  index: PartitionIndex;
}

/** The indexes of the partitions that this process has searched lately. */
export class IndexCache {
  private readonly cache = new LRUCache<string, Indexed>({ maxSize: CACHE_BYTES, sizeCalculation: bytesOf });
  private readonly loading = new Map<string, { done: Promise<unknown>; until: number; withVectors: boolean }>();

  constructor(private readonly layout: Layout) {}

  /** Holds every write that was acknowledged before the call, so each call makes a read of its own. */
  async current(partition: string, withVectors: boolean): Promise<Indexed> {
    const held = this.cache.get(partition);
    if (held && !(withVectors && lacksVectors(held.view))) return this.refresh(partition, withVectors);
    const shared = this.loading.get(partition);
    if (shared && shared.until > performance.now()) {
      await waitAtMost(shared.until - performance.now(), shared.done);
      // A load without vectors is followed by one with them, which is shared in its turn.
      const again = withVectors && !shared.withVectors;
      return again ? this.current(partition, true) : this.refresh(partition, withVectors);
    }
    const done = this.refresh(partition, withVectors);
    this.loading.set(partition, { done, withVectors, until: performance.now() + SHARED_LOAD_MS });
    try {
      return await done;
    } finally {
      if (this.loading.get(partition)?.done === done) this.loading.delete(partition);
    }
  }

  isCold(partition: string): boolean {
    return !this.cache.has(partition) && !this.loading.has(partition);
  }

  clear(): void {
    this.cache.clear();
  }

  private async refresh(partition: string, withVectors: boolean): Promise<Indexed> {
    const view = await readPartition(this.layout, partition, withVectors, this.cache.get(partition)?.view);
    // Reads overlap, and may end in any order.
    const held = this.cache.get(partition);
    const newer = held && byTimestamp(held.view.readTime, view.readTime) > 0;
    if (newer && !(withVectors && lacksVectors(held.view))) return held;
    const grows = held && !newer && !held.index.wasteful && onlyAddsRows(held.view, view);
    const index = grows ? held.index : new PartitionIndex([...view.shelves.values()].flatMap(({ blocks }) => blocks));
    const fresh = [...view.tail.values()].filter(
      ({ row, nonce }) => !grows || held.view.tail.get(row.key)?.nonce !== nonce,
    );
    index.add(fresh.map(({ row }) => row));
    const indexed = { view, index };
    this.cache.set(partition, indexed);
    return indexed;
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

function bytesOf({ view, index }: Indexed): number {
  const tail = [...view.tail.values()].reduce(
    (sum, { row }) => sum + 500 + (row.entry?.vector?.bytes.length ?? 0) + (row.entry?.features.length ?? 0) * 16,
    0,
  );
  return Math.ceil(index.bytes + tail);
}
