import { HindsightError, hasCode, isRefusal } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { checkKeys, checkStore } from '../../core/input/arguments.js';
import type { Durability, Erasure, ErasureResult, OnDegraded, Store, Write } from '../../core/ports/store.js';
import { erasuresOf, markerOf } from '../../core/records/markers.js';
import type { StoredRecord } from '../../core/records/record.js';
import { isConditional, merged } from '../../core/records/writes.js';
import { checkDeadline, within } from '../../core/time.js';
import { adopted } from './adoption.js';
import { Backlog } from './backlog.js';
import { closed, withBreaker } from './breaker.js';
import { Delivery } from './delivery.js';
import { eraseLocally } from './local-erasure.js';
import { MergedReads } from './merged-reads.js';
import { mirrorWrites, unmarked } from './mirror.js';
import { appendedBy } from './outbox.js';
import { ownOutbox } from './own-outbox.js';

/**
 * A store whose writes wait in `local` while `primary` is down, are readable at once, and are delivered in order.
 *
 * @example
 * ```ts
 * import { getFirestore } from 'firebase-admin/firestore';
 * import { localStore, withFallback } from 'genkitx-hindsight';
 * import { firestoreStore } from 'genkitx-hindsight/firestore';
 *
 * const store = withFallback(firestoreStore({ firestore: getFirestore() }), localStore({ path: 'outbox.db' }));
 * ```
 */
export function withFallback(primary: Store, local: Store, options: { deadlineMs?: number } = {}): Store {
  checkStore('The primary store', primary);
  checkStore('The local store', local);
  checkKeys('withFallback', options, ['deadlineMs']);
  if (primary === local) throw new HindsightError('invalid_argument', 'A store cannot be its own fallback. Pass two.');
  primary.checkAsPrimary?.();
  const guarded = withBreaker(primary, checkDeadline(options.deadlineMs));
  const store = new FallbackStore(guarded, ownOutbox(local, primary), primary.address);
  // A migration may take hours, so it has no deadline.
  return Object.assign(store, { migrate: primary.migrate?.bind(primary), compact: guarded.compact });
}

class FallbackStore extends MergedReads implements Store {
  private readonly writing = new Set<Promise<unknown>>();
  private readonly delivery = new Delivery(this.primary, this.local, this.outbox, this.cache);
  private readonly backlog = new Backlog(this.primary, this.outbox, this.delivery);
  /** Never the outbox's: each machine has its own, and they must all sign alike. */
  readonly keySource = this.primary.keySource;
  readonly generation =
    this.primary.generation &&
    (async (): Promise<number> => this.cache.keepFor((await this.primary.generation?.()) ?? 0));
  private closing?: Promise<void>;

  observe(emit: Emit): void {
    this.primary.observe(emit);
  }

  async apply(writes: readonly Write[]): Promise<Durability> {
    const writing = this.write(writes);
    this.writing.add(writing);
    try {
      const stored = await writing;
      this.cache.follow(writes);
      return stored;
    } finally {
      this.writing.delete(writing);
    }
  }

  async erase(erasure: Erasure): Promise<ErasureResult> {
    if (await this.hasWaitingWrites()) await this.backlog.catchUp();
    const result = await this.direct(() => this.primary.erase(erasure));
    if (!result) {
      if (!erasure.late) this.delivery.askedAt.set(erasure.revision, performance.now());
      // A write that is on its way into the outbox must get there first.
      await Promise.allSettled(this.writing);
      const [last] = await erasuresOf(this.local, [{ owners: [erasure.owner] }]);
      const marker: Write[] = erasure.late ? [] : [{ op: 'put', record: markerOf(erasure) }];
      await this.outbox.add({ writes: [], erasure: { ...erasure, after: last?.asked } }, marker);
    }
    const here = await eraseLocally(erasure, this.cache, this.outbox, this.local);
    return result ?? { ...here, pending: (await this.outbox.size()).pending };
  }

  onDelivered(listener: (records: StoredRecord[]) => void): void {
    this.delivery.listeners.push(listener);
  }

  onOutcomesDelivered(count: (key: string, primary: Store) => Promise<void>): void {
    this.delivery.count = count;
  }

  clock(): Promise<number | undefined> {
    return Promise.resolve(this.primary.clock?.());
  }

  async flush(): Promise<{ pending: number; setAside: number }> {
    await this.backlog.flush();
    return this.outbox.size();
  }

  close(): Promise<void> {
    this.closing ??= (async (): Promise<void> => {
      const stopped = this.backlog.stop();
      await Promise.allSettled([...this.writing, within(this.primary.deadlineMs, stopped, () => undefined)]);
      await this.primary.close().finally(async () => {
        await stopped;
        await this.local.close();
      });
    })();
    return this.closing;
  }

  private async write(writes: readonly Write[]): Promise<Durability> {
    if (await this.hasWaitingWrites()) await this.backlog.catchUp();
    try {
      const stored = await this.direct(async () => this.primary.apply(await adopted(this.primary, writes)));
      if (stored) return stored;
    } catch (error) {
      if (hasCode(error, 'record_refused'))
        await this.delivery.setAside([{ writes: [...writes], reason: error.message }]);
      throw error;
    }
    if (writes.some(isConditional)) {
      throw new HindsightError(
        'store_unavailable',
        'A conditional write cannot wait in the outbox. Try again when the primary store is up.',
      );
    }
    // An event is checked against this machine's copy alone: a delivery that was refused would be set aside.
    const waiting = writes.map((write) => (write.op === 'append' ? { ...write, seen: undefined } : write));
    return this.outbox.add({ writes: waiting }, mirrorWrites(writes, await this.targetsOf(writes)));
  }

  /** The primary store's answer, or nothing where the call must go behind the others in the outbox. */
  private async direct<T>(call: () => Promise<T>): Promise<T | undefined> {
    if (await this.backlog.exists()) return undefined;
    try {
      return await call();
    } catch (error) {
      // The breaker has told the cause.
      if (isRefusal(error)) throw error;
      return undefined;
    }
  }

  /** Whether writes are waiting. Every call asks, and so every call moves recovery on. */
  protected async hasWaitingWrites(report?: OnDegraded): Promise<boolean> {
    if (this.closing) throw closed();
    const behind = await this.backlog.exists(report);
    this.primary.circuit.probeWhenDue();
    if (behind) void this.backlog.send();
    else if (this.primary.circuit.up) {
      void Promise.allSettled([this.cache.followErasures(this.primary)]);
      this.backlog.retryWhenDue();
    }
    return behind;
  }

  /** The records that a batch appends to, as far as this machine knows them. */
  private async targetsOf(writes: readonly Write[]): Promise<StoredRecord[]> {
    const keys = appendedBy(writes);
    const copies = await this.local.get(keys);
    return keys.flatMap((key, i) => {
      const [cached, copy] = [this.cache.map.records.get(key), copies[i] && unmarked(copies[i])];
      return cached && copy ? merged(cached, copy) : (cached ?? copy ?? []);
    });
  }
}
