import { setImmediate } from 'node:timers/promises';
import { HindsightError, hasCode } from '../../core/errors.js';
import { instruments } from '../../core/metrics.js';
import { forwarding } from '../../core/ports/forwarding.js';
import type { Durability, Erasure, Store, Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { pagesOf } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../../core/records/record.js';
import { justAfter, nextRevision, tickOf } from '../../core/records/revision.js';
import { erased } from '../../core/records/tombstone.js';

export const WAITING = digest('outbox');
export const SET_ASIDE = digest('set aside');
/** Lists the memories whose outcomes were delivered, and are still to be counted. */
const UNCOUNTED = digest('uncounted');
/** Marks the local store's copies of waiting records, which make them readable at once and after a restart. */
const MIRRORED = digest('mirrored');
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

/** The queue of writes that wait for the primary store. Its items are records of the local store. */
export class Outbox {
  /** It refuses every call while it holds writes that wait for another database. */
  readonly local: Store;

  constructor(
    file: Store,
    private readonly address?: Store['address'],
  ) {
    const own = forwarding(file, async (send) => {
      const [{ to = [] } = {}] = await latest(file, WAITING);
      if (this.isOwn(to)) return send(file);
      const message = `This outbox holds writes for another store (${to.filter(Boolean).join(', ')}). Give each primary store its own outbox file.`;
      throw new HindsightError('store_misconfigured', message);
    });
    this.local = address ? own : file;
  }

  /** Whether any write waits, or with `owner`, an erasure of that person. */
  async hasWaiting(owner?: string): Promise<boolean> {
    const tag = owner === undefined ? WAITING : digest('erasing', owner);
    return (await this.local.list({ tag, limit: 1, order: 'newest' })).length > 0;
  }

  async size(): Promise<{ pending: number; setAside: number }> {
    const [waiting, setAside] = [await this.local.count({ tag: WAITING }), await this.local.count({ tag: SET_ASIDE })];
    return { pending: waiting.sum, setAside: setAside.sum };
  }

  /** Why the latest writes were set aside. */
  async refusals(): Promise<string[]> {
    return [...new Set((await latest(this.local, SET_ASIDE, 5)).flatMap(({ reason }) => reason ?? []))];
  }

  async oldest(): Promise<Item[]> {
    return items(await this.local.list({ tag: WAITING, limit: PAGE, order: 'oldest' }));
  }

  /** Those that this store refused, page by page. */
  async *setAside(): AsyncGenerator<Item[]> {
    for await (const page of this.pages(SET_ASIDE)) yield items(page).filter(({ to = [] }) => this.isOwn(to));
  }

  /** Queues a parcel behind those of every process, in one transaction with `alongside`. */
  async add(parcel: Parcel, alongside: readonly Write[]): Promise<Durability> {
    const [last] = await latest(this.local, WAITING);
    const record = this.parcelRecord(parcel, WAITING, last?.record.revision);
    const stored = await this.apply([...alongside, { op: 'put', record }]);
    return stored === 'volatile' ? 'volatile' : 'outbox';
  }

  /** Returns the keys under which the `refused` are set aside. An item that an erasure has rewritten meanwhile stays. */
  async remove(sent: readonly Item[], refused: readonly Parcel[]): Promise<string[]> {
    const kept = refused.map((parcel) => ({
      ...this.parcelRecord(parcel, SET_ASIDE),
      key: digest('set aside', JSON.stringify([parcel.writes, parcel.erasure])),
    }));
    const uncounted = appendedBy(sent.flatMap(({ writes }) => writes)).map((memory) =>
      newRecord({ key: digest('uncounted', memory), type: 'outbox', at: Date.now(), tags: [UNCOUNTED] }, { memory }),
    );
    const puts = [...kept, ...uncounted].map((record): Write => ({ op: 'put', record }));
    await this.apply([...sent.map(({ record }) => dropping(record)), ...puts]);
    return kept.map(({ key }) => key);
  }

  /** Calls `count` for each memory whose outcomes were delivered, until it has succeeded once. */
  async countOutcomes(count: (key: string) => Promise<void>): Promise<void> {
    for await (const page of this.pages(UNCOUNTED)) {
      for (const record of page.filter(isLive)) await count(bodyOf<{ memory: string }>(record).memory);
      await this.local.apply(page.map(dropping));
    }
  }

  /** Removes the copies once nothing waits. Listing comes first: what was listed by then has been sent. */
  async clearMirror(): Promise<void> {
    for await (const copies of this.pages(MIRRORED, 500)) {
      if (await this.hasWaiting()) return;
      await this.local.apply(copies.map(dropping));
      await setImmediate();
    }
  }

  /**
   * Erases a person from the items in these lists. Their records become tombstones and are still sent, since the
   * originals may have timed out and be on their way. `gone` has the keys of their records, whose outcomes go too.
   */
  async erase(erasure: Erasure, lists: string[], gone = new Set<string>()): Promise<void> {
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
      for await (const page of this.pages(tag)) {
        for (const { record, ...parcel } of items(page)) {
          const body = JSON.stringify({ ...parcel, writes: parcel.writes.flatMap(cleaned) });
          if (body !== record.body) await this.rewrite(record, body);
        }
      }
    }
  }

  private async rewrite(record: StoredRecord, body: string): Promise<void> {
    const rewritten = { ...record, body, revision: nextRevision(record.revision) };
    await this.local.apply([{ op: 'put', record: rewritten, ifRevision: record.revision }]).catch((error: unknown) => {
      // Another process has just sent it.
      if (!hasCode(error, 'conflict')) throw error;
    });
  }

  private parcelRecord(parcel: Parcel, tag: string, after?: string): StoredRecord {
    const { erasure, writes } = parcel;
    const revision = nextRevision(after);
    const tags = erasure && !erasure.late && tag === WAITING ? [tag, digest('erasing', erasure.owner)] : [tag];
    const types = writes.flatMap((write) => ('record' in write ? write.record.type : []));
    // No caller made the record that closes a trail, so none counts it.
    const measure = types.includes('closing') ? 0 : Math.max(1, types.filter((type) => type === 'memory').length);
    const head = { key: digest('outbox', revision), type: 'outbox', revision, at: tickOf(revision), tags, measure };
    return newRecord(head, { ...parcel, to: this.address?.names() });
  }

  private async apply(writes: readonly Write[]): Promise<Durability> {
    const stored = await this.local.apply(writes);
    const gauge = instruments()?.outbox;
    // A metric that cannot be read must not fail a write.
    if (gauge) void Promise.allSettled([this.size().then(({ pending }) => gauge.record(pending))]);
    return stored;
  }

  private pages(tag: string, limit = PAGE): AsyncGenerator<StoredRecord[]> {
    return pagesOf(this.local, { tag, limit, order: 'oldest' });
  }

  /** A name that is not known yet is empty. */
  private isOwn(to: readonly string[]): boolean {
    const names = this.address?.names() ?? [];
    return to.every((name, i) => !name || !names[i] || name === names[i]);
  }
}

function items(records: readonly StoredRecord[]): Item[] {
  return records.filter(isLive).map((record) => ({ ...bodyOf<Parcel>(record), record }));
}

async function latest(local: Store, tag: string, limit = 1): Promise<Item[]> {
  return items(await local.list({ tag, limit, order: 'newest' }));
}

function dropping({ key, revision }: StoredRecord): Write {
  return { op: 'drop', key, ifRevision: revision };
}

/** The keys of the records that the writes add outcomes to. */
export function appendedBy(writes: readonly Write[]): string[] {
  return [...new Set(writes.flatMap((write) => (write.op === 'append' ? write.key : [])))];
}

/**
 * The erasure as it applies to one waiting record, if it does. Its revision is just past that version's, so that a
 * later one which belongs to someone else survives.
 */
export function erasureOf(record: StoredRecord, erasure: Erasure): Erasure | undefined {
  if (erased(record, erasure) === record) return undefined;
  // The record was written after the erasure and stays. Only what it quotes from before goes.
  if (erasure.late && record.revision > erasure.revision) return erasure;
  return { asked: erasure.revision, ...erasure, revision: justAfter(record.revision), late: true };
}

/** The batch as the local store should see it. `known` has the records that its events are for, where any are known. */
export function mirrorWrites(writes: readonly Write[], known: readonly StoredRecord[]): Write[] {
  const present = new Set<string>();
  return [...known.map((record): Write => ({ op: 'put', record })), ...writes].flatMap((write): Write[] => {
    if (write.op === 'add' || (write.op === 'append' && !present.has(write.key))) return [];
    if (!('record' in write)) return [write];
    present.add(write.record.key);
    return [{ ...write, record: { ...write.record, tags: [...write.record.tags, MIRRORED] } }];
  });
}

export function unmarked(copy: StoredRecord): StoredRecord {
  return { ...copy, tags: copy.tags.filter((tag) => tag !== MIRRORED) };
}
