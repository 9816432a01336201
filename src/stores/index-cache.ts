import { LRUCache } from 'lru-cache';
import { waitAtMost } from '../core/time.js';
import type { PartitionIndex } from '../memory/search/index/partition-index.js';

/** About twenty full working sets, which leaves room in an instance of 256 MiB. */
export const CACHE_BYTES = 64 * 2 ** 20;
const MOST_PARTITIONS = 4096;

/** The indexes of the partitions that this process has searched lately, each with what tells how current it is. */
export class IndexCache<Held extends { index: PartitionIndex }> {
  readonly held = new LRUCache<string, Held>({ max: MOST_PARTITIONS, maxSize: CACHE_BYTES });
  readonly reading = new Map<string, { now: Promise<Held>; since: number; next?: Promise<Held> }>();

  hold(partition: string, held: Held, moreBytes = 0): Held {
    // A partition past the budget still stays, or every recall would load it again.
    this.held.set(partition, held, { size: Math.min(held.index.bytes + moreBytes, CACHE_BYTES * 0.75) | 0 });
    return held;
  }

  /**
   * A read that is under way may predate the caller's own write, so all who come during it share the one after. A read
   * that takes over `timeoutMs` may hang, and is not waited for.
   */
  inTurn(partition: string, read: () => Promise<Held>, timeoutMs?: number): Promise<Held> {
    const under = this.reading.get(partition);
    const left = (under?.since ?? 0) + (timeoutMs ?? Number.POSITIVE_INFINITY) - performance.now();
    if (under && left > 0) {
      under.next ??= (timeoutMs ? waitAtMost(left, under.now) : Promise.allSettled([under.now])).then(() => {
        // A timer can fire early, and this read would then wait for itself.
        if (this.reading.get(partition) === under) this.reading.delete(partition);
        return this.inTurn(partition, read, timeoutMs);
      });
      return under.next;
    }
    const now: Promise<Held> = read().finally(
      () => this.reading.get(partition)?.now === now && this.reading.delete(partition),
    );
    this.reading.set(partition, { now, since: performance.now() });
    return now;
  }
}
