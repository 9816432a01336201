import type { Store, Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../../core/records/record.js';
import { nextRevision, tickOf } from '../../core/records/revision.js';
import { tryApply } from '../../core/records/try-apply.js';

/** The most memories in one item, and in one round of sending. */
const MEMORIES_AT_ONCE = 20;

export interface Pointer {
  key: string;
  partition: string;
}

/** Memories whose copies may be out of date, or a person who was erased. It holds digests and no text. */
export type SyncJob = { memories: Pointer[]; owner?: string };
export type QueueItem = SyncJob & { key: string };

/** The server's outbox. It is kept in the store, so that an item is written in one transaction with its memories. */
export class Queue {
  private readonly waiting: string;
  private readonly erasures: string;
  private readonly refused: string;
  private readonly turn: string;
  private held?: string;

  constructor(
    private readonly store: Store,
    bankPrefix: string,
  ) {
    this.waiting = digest('server outbox', bankPrefix);
    this.erasures = digest('server erasures', bankPrefix);
    this.refused = digest('server refusals', bankPrefix);
    this.turn = digest('server turn', bankPrefix);
  }

  /** The writes that queue those of the records that are memories. */
  copying(records: readonly Pick<StoredRecord, 'key' | 'type' | 'partition'>[]): Write[] {
    const memories = records.flatMap(({ key, type, partition }) =>
      type === 'memory' && partition ? { key, partition } : [],
    );
    return Array.from({ length: Math.ceil(memories.length / MEMORIES_AT_ONCE) }, (_, i) =>
      this.put({ memories: memories.slice(i * MEMORIES_AT_ONCE, (i + 1) * MEMORIES_AT_ONCE) }, [this.waiting]),
    );
  }

  erasing(owner: string): Write {
    return this.put({ memories: [], owner }, [this.waiting, this.erasures]);
  }

  /** Marks a memory as refused by the server, or clears the mark. */
  marking({ key }: Pointer, refused: boolean): Write {
    const mark = digest(this.refused, key);
    return refused ? this.put({ memories: [] }, [this.refused], mark) : { op: 'drop', key: mark };
  }

  async size(): Promise<{ pending: number; setAside: number }> {
    const [waiting, refused] = await Promise.all([
      this.store.count({ tag: this.waiting }),
      this.store.count({ tag: this.refused }),
    ]);
    return { pending: waiting.sum, setAside: refused.records };
  }

  async hasErasure(): Promise<boolean> {
    return (await strictReader(this.store).list({ tag: this.erasures, limit: 1, order: 'oldest' })).length > 0;
  }

  /** The oldest erasures that wait, wherever they are in the outbox. */
  async erasuresAfter(after?: StoredRecord): Promise<(StoredRecord & { owner: string })[]> {
    const page = await strictReader(this.store).list({
      tag: this.erasures,
      limit: MEMORIES_AT_ONCE,
      order: 'oldest',
      after,
    });
    return page.filter(isLive).map((record) => ({ ...record, owner: bodyOf<{ owner: string }>(record).owner }));
  }

  /** The oldest items, as many as make one round. */
  async next(): Promise<QueueItem[]> {
    const page = await strictReader(this.store).list({ tag: this.waiting, limit: MEMORIES_AT_ONCE, order: 'oldest' });
    let memories = 0;
    return page
      .filter(isLive)
      .filter(({ measure = 1 }) => {
        memories += measure;
        return memories <= MEMORIES_AT_ONCE;
      })
      .map((record) => ({ ...bodyOf<SyncJob>(record), key: record.key }));
  }

  /** Acquires or extends the sender's lease. With two senders, a slow copy could land after its erasure. */
  async takeTurn(ms: number): Promise<boolean> {
    const [current] = await strictReader(this.store).get([this.turn]);
    if (current && current.revision !== this.held && current.at > Date.now()) return false;
    const record = newRecord({ key: this.turn, type: 'server_turn', at: Date.now() + ms }, {}, current?.revision);
    if (!(await tryApply(this.store, [{ op: 'put', record, ifRevision: current?.revision ?? null }]))) return false;
    this.held = record.revision;
    return true;
  }

  async endTurn(): Promise<void> {
    if (this.held) await this.store.apply([{ op: 'drop', key: this.turn, ifRevision: this.held }]);
    this.held = undefined;
  }

  private put(job: SyncJob, tags: string[], key?: string): Write {
    const stamp = nextRevision();
    const head = { key: key ?? digest(this.waiting, stamp), at: Math.floor(tickOf(stamp) / 1000), tags };
    const record = newRecord({ ...head, type: 'server_outbox' }, job);
    return { op: 'put', record: { ...record, measure: Math.max(1, job.memories.length) } };
  }
}
