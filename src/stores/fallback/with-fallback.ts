import { HindsightError, hasCode, isRefusal } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { options, parse, parseOptions } from '../../core/input/schema.js';
import {
  type Durability,
  type Erasure,
  type ErasureResult,
  STORE,
  type Store,
  type Write,
} from '../../core/ports/store.js';
import { countErased, ownerRecordPages } from '../../core/records/erasure.js';
import { markerOf, readErasures } from '../../core/records/markers.js';
import type { StoredRecord } from '../../core/records/record.js';
import { isConditional, merged } from '../../core/records/writes.js';
import { DEADLINE_MS, waitAtMost } from '../../core/time.js';
import { withBreaker } from './breaker.js';
import { adopted } from './delivery.js';
import { MergedReads } from './merged-reads.js';
import { appendedBy, mirrorWrites, Outbox, SET_ASIDE, unmarked, WAITING } from './outbox.js';

const OPTIONS = options({ deadlineMs: DEADLINE_MS });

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
export function withFallback(primary: Store, local: Store, given: { deadlineMs?: number } = {}): Store {
  parse('The primary store', STORE, primary);
  parse('The local store', STORE, local);
  const { deadlineMs } = parseOptions('withFallback', OPTIONS, given);
  if (primary === local) throw new HindsightError('invalid_argument', 'A store cannot be its own fallback. Pass two.');
  primary.checkAsPrimary?.();
  return new FallbackStore(withBreaker(primary, deadlineMs), new Outbox(local, primary.address));
}

class FallbackStore extends MergedReads implements Store {
  /** Never the outbox's: each machine has its own, and they must all sign alike. */
  readonly keySource = this.primary.keySource;
  readonly migrate = this.primary.migrate;
  readonly compact = this.primary.compact;
  readonly clock = this.primary.clock;
  readonly generation = this.primary.generation && ((): Promise<number> => this.followGeneration());
  private readonly writing = new Set<Promise<unknown>>();
  private cachedGeneration?: number;
  private closing?: Promise<void>;

  observe(emit: Emit): void {
    this.primary.observe(emit);
  }

  async apply(writes: readonly Write[]): Promise<Durability> {
    const writing = this.write(writes);
    this.writing.add(writing);
    const stored = await writing.finally(() => this.writing.delete(writing));
    this.cache.follow(writes);
    return stored;
  }

  async erase(erasure: Erasure): Promise<ErasureResult> {
    const result = await this.direct(() => this.primary.erase(erasure));
    if (!result) {
      if (!erasure.late) this.delivery.askedAt.set(erasure.revision, performance.now());
      // A write that is on its way into the outbox must get there first.
      await Promise.allSettled(this.writing);
      const [last] = await readErasures(this.local, [{ owners: [erasure.owner] }]);
      const marker: Write[] = erasure.late ? [] : [{ op: 'put', record: markerOf(erasure) }];
      await this.outbox.add({ writes: [], erasure: { ...erasure, after: last?.asked } }, marker);
    }
    const here = await this.eraseLocally(erasure);
    return result ?? { ...here, pending: (await this.outbox.size()).pending };
  }

  onDelivered(listener: (records: StoredRecord[]) => void): void {
    this.delivery.listeners.push(listener);
  }

  onOutcomesDelivered(count: (key: string, primary: Store) => Promise<void>): void {
    this.delivery.countOutcomes = count;
  }

  async flush(): Promise<{ pending: number; setAside: number }> {
    await this.delivery.flush();
    return this.outbox.size();
  }

  close(): Promise<void> {
    this.closing ??= (async (): Promise<void> => {
      const stopped = this.delivery.stop();
      await Promise.allSettled([...this.writing, waitAtMost(this.primary.deadlineMs, stopped)]);
      await this.primary.close().finally(() => stopped.then(() => this.local.close()));
    })();
    return this.closing;
  }

  private async followGeneration(): Promise<number> {
    const generation = (await this.primary.generation?.()) ?? 0;
    if (generation !== (this.cachedGeneration ?? generation)) this.cache.records.clear();
    this.cachedGeneration = generation;
    return generation;
  }

  private async write(writes: readonly Write[]): Promise<Durability> {
    const send = async (): Promise<Durability> => this.primary.apply(await adopted(this.primary, writes));
    const stored = await this.direct(send).catch(async (error: unknown) => {
      if (hasCode(error, 'record_refused'))
        await this.delivery.settle([], [{ writes: [...writes], reason: error.message }]);
      throw error;
    });
    if (stored) return stored;
    if (writes.some(isConditional)) {
      const message = 'A conditional write cannot wait in the outbox. Try again when the primary store is up.';
      throw new HindsightError('store_unavailable', message);
    }
    // An event is checked against this machine's copy alone: a delivery that was refused would be set aside.
    const waiting = writes.map((write) => (write.op === 'append' ? { ...write, seen: undefined } : write));
    return this.outbox.add({ writes: waiting }, mirrorWrites(writes, await this.knownHere(appendedBy(writes))));
  }

  /** The primary store's answer, or undefined where the call must queue behind the others in the outbox. */
  private async direct<T>(call: () => Promise<T>): Promise<T | undefined> {
    if (!(await this.delivery.catchUp())) return undefined;
    return call().catch((error: unknown) => {
      // The breaker has reported the cause.
      if (isRefusal(error)) throw error;
      return undefined;
    });
  }

  private async knownHere(keys: readonly string[]): Promise<StoredRecord[]> {
    const copies = await this.local.get(keys);
    return keys.flatMap((key, i) => {
      const [cached, copy] = [this.cache.records.get(key), copies[i] && unmarked(copies[i])];
      return cached && copy ? merged(cached, copy) : (cached ?? copy ?? []);
    });
  }

  /** Erases a person from all that this machine holds, and counts what that does. */
  private async eraseLocally(erasure: Erasure): Promise<ErasureResult> {
    const result = { erased: 0, held: 0, pending: 0 };
    const seen = new Set<string>();
    const gone = new Set<string>();
    const count = async (list: Store['list']): Promise<void> => {
      for await (const page of ownerRecordPages({ list }, erasure.owner)) {
        const fresh = page.filter(({ key }) => !seen.has(key) && seen.add(key));
        countErased(result, fresh, erasure);
        for (const { key, owners } of fresh) if (owners.includes(erasure.owner)) gone.add(key);
      }
    };
    await count(async (query) => this.cache.map.list(query));
    this.cache.erase(erasure);
    await count((query) => this.local.list(query));
    await this.outbox.erase(erasure, [SET_ASIDE, WAITING], gone);
    // Last, because it also clears the file's log of what the steps above replaced.
    await this.local.erase(erasure);
    return result;
  }
}
