import { LRUCache } from 'lru-cache';
import { type HindsightError, isRefusal, messageOf } from '../../core/errors.js';
import type { Erasure, OnDegraded, Store, Write } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { inBatches } from '../../core/records/batches.js';
import { readErasures } from '../../core/records/markers.js';
import { racingErasures } from '../../core/records/order.js';
import { isLive, type StoredRecord, UNKNOWN_OWNER } from '../../core/records/record.js';
import { noEarlierThan } from '../../core/records/store-time.js';
import { erased } from '../../core/records/tombstone.js';
import { keyOf } from '../../core/records/writes.js';
import { within } from '../../core/time.js';
import { withUpgradedEntries } from '../../memory/learning/upgrade.js';
import { type Breaker, closed } from './breaker.js';
import type { Cache } from './cache.js';
import { appendedBy, type Item, type Outbox, type Parcel, SET_ASIDE } from './outbox.js';

/** A write waits this share of a deadline for the outbox to empty, so that steady traffic does not keep it full. */
const CATCH_UP_SHARE = 0.25;
const RETRY_MS = 60_000;

/**
 * Sends the outbox to the primary store. Several processes may do so at once, and any may die at any step, because a
 * write that is applied twice counts once.
 */
export class Delivery {
  /** When this process was asked for the erasures that wait, by their revisions. */
  readonly askedAt = new LRUCache<string, number>({ max: 10_000 });
  readonly listeners: ((records: StoredRecord[]) => void)[] = [];
  /** Absent in a process that only routes. The outcomes then stay noted, for the next that has one. */
  countOutcomes?: (key: string, primary: Store) => Promise<void>;
  /** An erasure whose words the local file's journal may still hold. */
  private unscrubbed?: Erasure;
  private running?: Promise<void>;
  /** A caller has waited in vain, and nothing has been sent since. */
  private stuck = false;
  private stopped = false;
  private retryAt = 0;

  constructor(
    private readonly primary: Breaker,
    private readonly outbox: Outbox,
    private readonly cache: Cache,
  ) {
    primary.observe((event) => {
      if (event.type === 'store_up') void this.start();
      if (event.type === 'replayed') this.stuck = false;
    });
  }

  /** Whether writes are waiting. Every call asks, and so every call drives recovery. */
  async isBehind(report?: OnDegraded): Promise<boolean> {
    if (this.stopped) throw closed();
    const behind = await this.hasWaiting(report);
    this.primary.circuit.probeWhenDue();
    if (behind) void this.start();
    if (behind || !this.primary.circuit.up) return behind;
    void Promise.allSettled([this.cache.followErasures(this.primary)]);
    // An empty outbox may still have outcomes that are set aside, or not yet counted.
    if (performance.now() >= this.retryAt && !writesAreOff()) {
      this.retryAt = performance.now() + RETRY_MS;
      void this.start();
    }
    return false;
  }

  /** Gives the waiting writes a moment to be sent, and tells whether none is left. */
  async catchUp(): Promise<boolean> {
    if (!(await this.isBehind())) return true;
    if (!this.stuck) {
      await within(this.primary.deadlineMs * CATCH_UP_SHARE, this.start(), () => {
        this.stuck = true;
      });
    }
    return !(await this.hasWaiting());
  }

  async flush(): Promise<void> {
    // A delivery that is under way may have begun before the store came back, or may still be clearing the mirror.
    await this.running;
    if (!(await this.primary.recover())) return;
    // Recovery starts a delivery of its own, which retries only outcomes.
    await this.running;
    await this.start(true);
  }

  /** Starts no more deliveries, and settles when the one under way has ended. */
  async stop(): Promise<void> {
    this.stopped = true;
    await this.running;
  }

  /** Removes the `sent` items from the outbox, and sets the `refused` parcels aside. */
  async settle(sent: readonly Item[], refused: readonly Parcel[] = []): Promise<void> {
    const keys = await this.outbox.remove(sent, refused);
    for (const [i, key] of keys.entries())
      this.primary.emit({ type: 'set_aside', key, reason: refused[i]?.reason ?? '' });
    const count = sent.reduce((sum, { record }) => sum + (record.measure ?? 1), 0);
    if (count > 0) this.primary.emit({ type: 'replayed', count });
  }

  /** A local file that cannot be read must not take a working primary store down with it. */
  private hasWaiting(report?: OnDegraded): Promise<boolean> {
    return this.outbox.hasWaiting().catch((error: unknown) => {
      report?.({ part: 'outbox', reason: messageOf(error) });
      return false;
    });
  }

  /** Settles when the one delivery of this process has ended, however it ended. */
  private async start(retryAll = false): Promise<void> {
    const canSend = (): boolean => this.primary.circuit.up && !this.stopped;
    if (!canSend()) return;
    this.running ??= this.run(retryAll)
      .catch((error: unknown) => {
        if (canSend()) this.primary.emit({ type: 'degraded', part: 'outbox', reason: messageOf(error) });
      })
      .finally(() => {
        this.running = undefined;
      });
    return this.running;
  }

  /** Oldest first, until the outbox is empty or the store fails. */
  private async run(retryAll: boolean): Promise<void> {
    const { outbox, primary, cache, countOutcomes } = this;
    for (let items = await outbox.oldest(); items.length > 0; items = await outbox.oldest()) {
      const alone = items.findIndex(({ erasure, writes }) => erasure || writes.some(({ op }) => op === 'once'));
      const [group = []] = inBatches(items.slice(0, alone < 0 ? undefined : Math.max(1, alone)), (item) => item.writes);
      const refused = await this.sendOrSplit(group);
      for (const write of refused.flatMap(({ writes }) => writes)) cache.records.delete(keyOf(write));
      await this.settle(group, refused);
    }
    await outbox.clearMirror();
    await this.retrySetAside(retryAll);
    if (this.unscrubbed) await outbox.local.erase({ ...this.unscrubbed, late: true, only: [] });
    this.unscrubbed = undefined;
    if (countOutcomes) await outbox.countOutcomes((key) => countOutcomes(key, primary));
  }

  /** Sends again the outcomes whose memories have arrived, and with `all`, the other set-aside writes too. */
  private async retrySetAside(all: boolean): Promise<void> {
    for await (const page of this.outbox.setAside()) {
      const keys = appendedBy(page.flatMap(({ writes }) => writes));
      const found = new Set(keys.length > 0 ? (await this.primary.get(keys)).map((record) => record?.key) : []);
      for (const item of page) {
        const memories = appendedBy(item.writes);
        const isDue = memories.length > 0 ? memories.every((key) => found.has(key)) : all;
        if (!isDue || (await this.refusalOf(item, false))) continue;
        this.cache.follow(item.writes);
        await this.settle([item]);
      }
    }
  }

  /** Narrows a refusal down to the parcels that cause it, so that they hold up nothing else. An erasure comes alone. */
  private async sendOrSplit(parcels: readonly Parcel[]): Promise<Parcel[]> {
    const whole = { writes: parcels.flatMap(({ writes }) => writes), erasure: parcels[0]?.erasure };
    const refusal = await this.refusalOf(whole, true);
    if (!refusal) return [];
    // A batch of notes, with the names of their categories, is one only for speed. Any other batch is all or nothing.
    const { writes } = whole;
    const notes = writes.every(
      (write) => 'record' in write && ['memory', 'tenant', 'category'].includes(write.record.type),
    );
    const parts = parcels.length === 1 && notes ? writes.map((write): Parcel => ({ writes: [write] })) : parcels;
    if (parts.length <= 1) {
      // What was decided still happened, and later records of the trail name these.
      const sealed = writes.filter((write) => 'record' in write && write.record.seal);
      if (sealed.length < writes.length) await this.sendOrSplit([{ writes: sealed }]);
      return [{ ...whole, reason: refusal.message }];
    }
    const refused: Parcel[] = [];
    for (const part of parts) refused.push(...(await this.sendOrSplit([part])));
    return refused;
  }

  /** Sends a parcel, and returns the error if the store rejects it permanently. */
  private async refusalOf({ writes, erasure }: Parcel, inOrder: boolean): Promise<HindsightError | undefined> {
    try {
      if (erasure) await this.sendErasure(erasure);
      else if (writes.length > 0) await this.sendWrites(await adopted(this.primary, writes), inOrder);
      return undefined;
    } catch (error) {
      // A store of another format accepts the writes once it is migrated or this process is upgraded, so they wait.
      if (isRefusal(error) && error.code !== 'newer_format' && error.code !== 'migration_needed') return error;
      throw error;
    }
  }

  private async sendErasure(erasure: Erasure): Promise<void> {
    this.unscrubbed = erasure;
    // A write that was on its way when the person was erased may have been set aside since, words and all.
    await this.outbox.erase(erasure, [SET_ASIDE]);
    const moment = this.askedAt.get(erasure.revision);
    const askedBy = moment === undefined ? erasure.askedBy : await noEarlierThan(this.primary, moment);
    await this.primary.erase({ ...erasure, waited: !erasure.late, askedBy });
  }

  /** Another machine may have erased someone since these writes were made, or may do so while they are on their way. */
  private async sendWrites(writes: readonly Write[], inOrder: boolean): Promise<void> {
    const { primary, outbox, cache } = this;
    const records = writes.flatMap((write) => ('record' in write ? write.record : []));
    // This machine's own erasures have already been applied to what came before them in the outbox.
    const own = inOrder ? (await readErasures(outbox.local, records)).map(({ asked }) => asked) : [];
    const erasing = (await racingErasures(primary, writes, own)).flatMap(({ only = [], ...erasure }) =>
      only.map((key): Write => ({ op: 'erase', key, erasure })),
    );
    await primary.applyPatiently([...writes, ...erasing]);
    for (const listener of this.listeners) listener(records);
    for (const erasure of await racingErasures(primary, writes, own)) {
      this.unscrubbed = erasure;
      cache.erase(erasure);
      await Promise.all([primary.erase(erasure), outbox.local.erase(erasure)]);
    }
  }
}

/** The batch, with each record of an unknown owner now bound to the people and holds of the run that it is about. */
export async function adopted(primary: Store, writes: readonly Write[]): Promise<Write[]> {
  const adopt = async (write: Write): Promise<Write> => {
    if (write.op !== 'put' || !write.record.owners.includes(UNKNOWN_OWNER)) return write;
    const { record, began } = write;
    const [memory] = began && 'on' in began ? await primary.get([began.on]) : [];
    if (!memory) return write;
    if (!isLive(memory))
      return { ...write, record: erased(record, { owner: UNKNOWN_OWNER, revision: record.revision, at: record.at }) };
    const [audit] = memory.audit ? await primary.get([memory.audit]) : [];
    return { ...write, record: { ...record, adopted: { owners: memory.owners, tags: audit?.tags ?? [] } } };
  };
  return Promise.all((await withUpgradedEntries(primary, writes)).map(adopt));
}
