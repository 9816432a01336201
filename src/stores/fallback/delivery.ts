import { LRUCache } from 'lru-cache';
import { type HindsightError, isRefusal } from '../../core/errors.js';
import type { Erasure, Store, Write } from '../../core/ports/store.js';
import { inBatches } from '../../core/records/batches.js';
import { erasuresOf } from '../../core/records/markers.js';
import { overtaking } from '../../core/records/order.js';
import type { StoredRecord } from '../../core/records/record.js';
import { noEarlierThan } from '../../core/records/store-time.js';
import { keyOf } from '../../core/records/writes.js';
import { adopted } from './adoption.js';
import type { Breaker } from './breaker.js';
import type { Cache } from './cache.js';
import { clearMirror } from './mirror.js';
import { appendedBy, type Item, type Outbox, type Parcel } from './outbox.js';

/** A store of another format takes the writes once it is migrated or this process is upgraded, so they wait. */
function isForGood(error: unknown): error is HindsightError {
  return isRefusal(error) && error.code !== 'newer_format' && error.code !== 'migration_needed';
}

/**
 * Sends the outbox to the primary store. Several processes may do so at once, and any may die at any step, because a
 * write that is applied twice counts once.
 */
export class Delivery {
  /** An erasure whose words the local file's journal may still hold. */
  private unscrubbed?: Erasure;
  /** When this process was asked for the erasures that wait, by their revisions. */
  readonly askedAt = new LRUCache<string, number>({ max: 10_000 });
  readonly listeners: ((records: StoredRecord[]) => void)[] = [];
  /** Absent in a process that only routes. The outcomes then stay noted, for the next that has one. */
  count?: (key: string, primary: Store) => Promise<void>;

  constructor(
    private readonly primary: Breaker,
    private readonly local: Store,
    private readonly outbox: Outbox,
    private readonly cache: Cache,
  ) {}

  /** Oldest first, until the outbox is empty or the store fails. */
  async run(retryAll: boolean): Promise<void> {
    const { outbox, primary, cache, local, count: countOutcomes } = this;
    for (let items = await outbox.oldest(); items.length > 0; items = await outbox.oldest()) {
      const alone = items.findIndex(({ erasure, writes }) => erasure || writes.some(({ op }) => op === 'once'));
      const [group = []] = inBatches(items.slice(0, alone < 0 ? undefined : Math.max(1, alone)), (item) => item.writes);
      const erasure = group[0]?.erasure;
      const refused = erasure ? await this.sendErasure(erasure) : await this.sendOrSplit(group);
      cache.follow(refused.flatMap(({ writes }) => writes.map((write): Write => ({ op: 'drop', key: keyOf(write) }))));
      await this.setAside(refused, group);
      const count = group.reduce((sum, { record }) => sum + (record.measure ?? 1), 0);
      if (count > 0) primary.emit({ type: 'replayed', count });
    }
    await clearMirror(local, outbox);
    await this.retry(retryAll);
    if (this.unscrubbed) await local.erase({ ...this.unscrubbed, late: true, only: [] });
    this.unscrubbed = undefined;
    if (countOutcomes) await outbox.countOutcomes((key) => countOutcomes(key, primary));
  }

  /** Sends again the set-aside outcomes whose memories have arrived, and with `all`, the other set-aside writes too. */
  private async retry(all: boolean): Promise<void> {
    for await (const page of this.outbox.setAside()) {
      const keys = appendedBy(page.flatMap(({ writes }) => writes));
      const found = new Set(keys.length > 0 ? (await this.primary.get(keys)).map((record) => record?.key) : []);
      for (const item of page) {
        const memories = appendedBy(item.writes);
        const isDue = memories.length > 0 ? memories.every((key) => found.has(key)) : all;
        if (!isDue || !(await this.sendAgain(item))) continue;
        this.cache.follow(item.writes);
        await this.outbox.remove([item]);
        this.primary.emit({ type: 'replayed', count: item.record.measure ?? 1 });
      }
    }
  }

  private async sendAgain({ writes, erasure }: Parcel): Promise<boolean> {
    if (erasure) return (await this.sendErasure(erasure)).length === 0;
    try {
      await this.send(await adopted(this.primary, writes), false);
      return true;
    } catch (error) {
      if (isForGood(error)) return false;
      throw error;
    }
  }

  async setAside(refused: readonly Parcel[], sent: readonly Item[] = []): Promise<void> {
    const keys = await this.outbox.remove(sent, refused);
    for (const [i, key] of keys.entries())
      this.primary.emit({ type: 'set_aside', key, reason: refused[i]?.reason ?? '' });
  }

  private async sendErasure(erasure: Erasure): Promise<Parcel[]> {
    this.unscrubbed = erasure;
    await this.outbox.eraseSetAside(erasure);
    try {
      const moment = this.askedAt.get(erasure.revision);
      const askedBy = moment === undefined ? erasure.askedBy : await noEarlierThan(this.primary, moment);
      await this.primary.erase({ ...erasure, waited: !erasure.late, askedBy });
      return [];
    } catch (error) {
      if (!isForGood(error)) throw error;
      return [{ writes: [], erasure, reason: error.message }];
    }
  }

  /** Narrows a refusal down to the parcels that cause it, so that they hold up nothing else. */
  private async sendOrSplit(parcels: readonly Parcel[]): Promise<Parcel[]> {
    const writes = parcels.flatMap((parcel) => parcel.writes);
    try {
      if (writes.length > 0) await this.send(await adopted(this.primary, writes));
      return [];
    } catch (error) {
      if (!isForGood(error)) throw error;
      // A batch of notes, with the names of their categories, is one only for speed. Any other batch is all or nothing.
      const notes = writes.every(
        (write) => 'record' in write && ['memory', 'tenant', 'category'].includes(write.record.type),
      );
      const parts = parcels.length === 1 && notes ? writes.map((write): Parcel => ({ writes: [write] })) : parcels;
      if (parts.length === 1) {
        // What was decided still happened, and later records of the trail name these.
        const sealed = writes.filter((write) => 'record' in write && write.record.seal);
        if (sealed.length < writes.length) await this.sendOrSplit([{ writes: sealed }]);
        return [{ writes, reason: error.message }];
      }
      const refused: Parcel[] = [];
      for (const part of parts) refused.push(...(await this.sendOrSplit([part])));
      return refused;
    }
  }

  /** Another machine may have erased someone since these writes were made, or may do so while they are on their way. */
  private async send(writes: readonly Write[], inOrder = true): Promise<void> {
    const { primary, local, cache } = this;
    const records = writes.flatMap((write) => ('record' in write ? write.record : []));
    // This machine's own erasures have taken what came before them in the outbox.
    const own = inOrder ? (await erasuresOf(local, records)).map(({ asked }) => asked) : [];
    const erasing = (await overtaking(primary, writes, own)).flatMap(({ only = [], ...erasure }) =>
      only.map((key): Write => ({ op: 'erase', key, erasure })),
    );
    await primary.applyPatiently([...writes, ...erasing]);
    for (const listener of this.listeners) listener(records);
    for (const erasure of await overtaking(primary, writes, own)) {
      this.unscrubbed = erasure;
      cache.erase(erasure);
      await Promise.all([primary.erase(erasure), local.erase(erasure)]);
    }
  }
}
