import { hasCode } from '../../core/errors.js';
import { instruments } from '../../core/metrics.js';
import type { Durability, Erasure, Store, Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { pagesOf } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../../core/records/record.js';
import { justAfter, nextRevision, tickOf } from '../../core/records/revision.js';
import { erased } from '../../core/records/tombstone.js';

const WAITING = digest('outbox');
const SET_ASIDE = digest('set aside');
const UNCOUNTED = digest('uncounted');
const PAGE = 64;

/** A batch or an erasure that the primary store lacks, and for one that it refused, why. */
export interface Parcel {
  writes: Write[];
  erasure?: Erasure;
  reason?: string;
  /** The address of the store that it is for. */
  to?: string[];
}

export interface Item extends Parcel {
  record: StoredRecord;
}

function itemOf(record: StoredRecord & { body: string }): Item {
  return { ...bodyOf<Parcel>(record), record };
}

/**
 * The erasure as it applies to one waiting record, if it does. It reaches just past that version, so that a later one
 * which belongs to someone else still stands.
 */
export function erasureOf(record: StoredRecord, erasure: Erasure): Erasure | undefined {
  if (erased(record, erasure) === record) return undefined;
  // The record was written after the erasure and stays. Only what it quotes from before goes.
  if (erasure.late && record.revision > erasure.revision) return erasure;
  return { asked: erasure.revision, ...erasure, revision: justAfter(record.revision), late: true };
}

function recordOf(parcel: Parcel, tag: string, after?: string): StoredRecord {
  const revision = nextRevision(after);
  const memories = parcel.writes.filter((write) => 'record' in write && write.record.type === 'memory').length;
  const { erasure, writes } = parcel;
  const tags = erasure && !erasure.late && tag === WAITING ? [tag, erasingTag(erasure.owner)] : [tag];
  const head = { key: digest('outbox', revision), type: 'outbox', revision, at: tickOf(revision), tags };
  // No caller made the record that closes a trail, so none counts it.
  const closes = writes.some((write) => 'record' in write && write.record.type === 'closing');
  return newRecord({ ...head, measure: closes ? 0 : Math.max(1, memories) }, parcel);
}

function erasingTag(owner: string): string {
  return digest('erasing', owner);
}

/** The keys of the records that the writes add outcomes to. */
export function appendedBy(writes: readonly Write[]): string[] {
  return [...new Set(writes.flatMap((write) => (write.op === 'append' ? write.key : [])))];
}

export function isSameAddress(a: readonly string[], b: readonly string[]): boolean {
  return a.every((part, i) => !part || !b[i] || part === b[i]);
}

function uncounted(memory: string): StoredRecord {
  const revision = nextRevision();
  const head = { key: digest('uncounted', memory), type: 'outbox', revision, at: tickOf(revision), tags: [UNCOUNTED] };
  return newRecord(head, { memory });
}

/** The queue of writes that wait for the primary store. Its items are records of the local store. */
export class Outbox {
  constructor(
    private readonly local: Store,
    private readonly address?: Store['address'],
  ) {}

  /** The address of the store that the waiting writes are for. */
  async addressee(): Promise<string[] | undefined> {
    const last = await this.last();
    return isLive(last) ? itemOf(last).to : undefined;
  }

  /** Those that this store refused, page by page. */
  async *setAside(): AsyncGenerator<Item[]> {
    for await (const page of pagesOf(this.local, { tag: SET_ASIDE, limit: PAGE, order: 'oldest' }))
      yield page
        .filter(isLive)
        .map(itemOf)
        .filter(({ to = [] }) => isSameAddress(to, this.address?.names() ?? []));
  }

  /** Hands `count` each memory whose outcomes were delivered, until it has succeeded once. */
  async countOutcomes(count: (key: string) => Promise<void>): Promise<void> {
    for await (const page of pagesOf(this.local, { tag: UNCOUNTED, limit: PAGE, order: 'oldest' })) {
      for (const record of page.filter(isLive)) await count(bodyOf<{ memory: string }>(record).memory);
      await this.local.apply(page.map(({ key, revision }): Write => ({ op: 'drop', key, ifRevision: revision })));
    }
  }

  async isEmpty(): Promise<boolean> {
    return (await this.last()) === undefined;
  }

  /** Whether an erasure of the person still waits. */
  async isErasing(owner: string): Promise<boolean> {
    return (await this.local.list({ tag: erasingTag(owner), limit: 1, order: 'oldest' })).length > 0;
  }

  async size(): Promise<{ pending: number; setAside: number }> {
    const [waiting, setAside] = await Promise.all([
      this.local.count({ tag: WAITING }),
      this.local.count({ tag: SET_ASIDE }),
    ]);
    return { pending: waiting.sum, setAside: setAside.sum };
  }

  /** Why the latest writes were set aside. */
  async refusals(): Promise<string[]> {
    const latest = await this.local.list({ tag: SET_ASIDE, limit: 5, order: 'newest' });
    return [...new Set(latest.filter(isLive).flatMap((record) => itemOf(record).reason ?? []))];
  }

  /** Queues a parcel behind those of every process, in one transaction with `alongside`. */
  async add(parcel: Parcel, alongside: readonly Write[] = []): Promise<Durability> {
    const record = recordOf({ ...parcel, to: this.address?.names() }, WAITING, (await this.last())?.revision);
    const stored = await this.local.apply([...alongside, { op: 'put', record }]);
    this.measure();
    return stored === 'volatile' ? 'volatile' : 'outbox';
  }

  async oldest(): Promise<Item[]> {
    return (await this.local.list({ tag: WAITING, limit: PAGE, order: 'oldest' })).filter(isLive).map(itemOf);
  }

  /** An item that an erasure has rewritten since it was read stays, and is sent again. */
  async remove(items: readonly Item[], refused: readonly Parcel[] = []): Promise<string[]> {
    const kept = refused.map((parcel) => ({
      ...recordOf({ ...parcel, to: this.address?.names() }, SET_ASIDE),
      key: digest('set aside', JSON.stringify([parcel.writes, parcel.erasure])),
    }));
    await this.local.apply([
      ...items.map(({ record }): Write => ({ op: 'drop', key: record.key, ifRevision: record.revision })),
      ...[...kept, ...appendedBy(items.flatMap(({ writes }) => writes)).map(uncounted)].map(
        (record): Write => ({ op: 'put', record }),
      ),
    ]);
    this.measure();
    return kept.map(({ key }) => key);
  }

  /**
   * Takes a person's words out of every item. Their records become tombstones and are still sent, since the originals
   * may have timed out and be on their way. `known` are the keys of their records, whose outcomes go too.
   */
  async erase(erasure: Erasure, known: Iterable<string> = [], lists = [SET_ASIDE, WAITING]): Promise<void> {
    const gone = new Set(known);
    const cleaned = (write: Write): Write[] => {
      if (write.op === 'append') return gone.has(write.key) ? [] : [write];
      if (!('record' in write)) return [write];
      const own = erasureOf(write.record, erasure);
      if (!own) return [write];
      const record = erased(write.record, own);
      if (!isLive(record)) gone.add(record.key);
      // With its claim, a tombstone cannot take the place of a record that the original could not.
      return [{ ...write, record: { ...record, claim: write.record.claim } }];
    };
    for (const tag of lists) {
      for await (const page of pagesOf(this.local, { tag, limit: PAGE, order: 'oldest' })) {
        for (const { record, ...parcel } of page.filter(isLive).map(itemOf)) {
          const body = JSON.stringify({ ...parcel, writes: parcel.writes.flatMap(cleaned) });
          if (body !== record.body) await this.rewrite(record, body);
        }
      }
    }
  }

  /** A write that was on its way when the person was erased may have been set aside since, words and all. */
  eraseSetAside(erasure: Erasure): Promise<void> {
    return this.erase(erasure, [], [SET_ASIDE]);
  }

  private async rewrite(record: StoredRecord, body: string): Promise<void> {
    const rewritten = { ...record, body, revision: nextRevision(record.revision) };
    try {
      await this.local.apply([{ op: 'put', record: rewritten, ifRevision: record.revision }]);
    } catch (error) {
      // Another process has just sent it.
      if (!hasCode(error, 'conflict')) throw error;
    }
  }

  /** A metric that cannot be read must not fail a write. */
  private measure(): void {
    const gauge = instruments()?.outbox;
    if (gauge) void Promise.allSettled([this.size().then(({ pending }) => gauge.record(pending))]);
  }

  private async last(): Promise<StoredRecord | undefined> {
    return (await this.local.list({ tag: WAITING, limit: 1, order: 'newest' }))[0];
  }
}
