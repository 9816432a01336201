// Imported, so that a host's tests that fake the global timers do not affect the trail.
import { clearTimeout, setTimeout } from 'node:timers';
import { LRUCache } from 'lru-cache';
import { hasCode, messageOf } from '../core/errors.js';
import type { Keys } from '../core/ports/keys.js';
import type { Durability, OnDegraded, Store, Write } from '../core/ports/store.js';
import { digest } from '../core/records/digest.js';
import { applyInOrder } from '../core/records/order.js';
import { pagesOf, strictReader } from '../core/records/pages.js';
import { newRecord, type RecordPointer, type StoredRecord } from '../core/records/record.js';
import type { AuditEntry } from '../core/runtime.js';
import { DAY_MS } from '../core/time.js';
import { plainEntry } from './entries.js';
import {
  closingsTag,
  endsAmong,
  LATENESS_MS,
  MOST_READ,
  recordsSinceLastSearch,
  searchedUpTo,
  trailTag,
} from './loose-ends.js';
import { linkTo, sealed } from './seal.js';

/** An ordinary record links to at most this many. A closing links to the rest. */
const MOST_LINKS = 64;
const MOST_TENANTS = 10_000;
/** A writer looks at the trail's end this often, and reads so many records there: more when it is new. */
const LOOK_EVERY_MS = 1000;
const LOOK_AT = { first: 8, later: 4 };
/** The delay from a write to closing the known ends, and the number of such turns between searches for all others. */
const CLOSE_AFTER_MS = 1000;
const TURNS_PER_SEARCH = 5;
/** A search that read this many leaves a closing even on a closed trail, so that the next starts there. */
const WORTH_MARKING = 32;
/** `closeAll` reads back this far behind the last search, for the writes of a process that was frozen as it sent them. */
const LOOK_BACK_MS = 60_000;

/** The entries that an erasure writes, which it may do without the store's key. */
const ERASING = ['forgetting', 'adoption', 'closing'];

interface Ends {
  /** Stored records that no later one is known to link to. */
  heads: Map<string, string>;
  lookedAt?: number;
  /** No look need go back before this time, since an earlier one has. */
  unseenFrom?: number;
  /** The latest time of a record that this writer knows, and the latest that it has searched up to. */
  latest: number;
  searchedTo?: number;
  /** The times of its own recent records. */
  own: number[];
  /** True while a head is one that no search would find. */
  adopted?: boolean;
}

export function categoryDigest(category: string): string {
  return digest('category', category).slice(0, 12);
}

/**
 * Appends to each tenant's audit trail. A record links, by key and hash, to this writer's last records and the latest
 * that it has seen of other writers, which joins the chains of short-lived processes without a shared document. Only
 * acknowledged records are linked, so a crash or a failed write leaves no gap. Concurrent records cannot link to each
 * other, so a closing entry follows them.
 */
export class Trail {
  private readonly ends = new LRUCache<string, Ends>({ max: MOST_TENANTS });
  /** The trails that have been written to, with the turns since their ends were last searched for. */
  private readonly open = new Map<string, number>();
  private timer?: NodeJS.Timeout;
  private closed = false;

  constructor(
    private readonly store: Store,
    private readonly report: OnDegraded,
    private readonly keys: Pick<Keys, 'signer' | 'whenReady'>,
    /**
     * If true, no timer writes closings: the next writer links to the ends that it sees, and `closeAll` to the rest.
     */
    private readonly shortLived: boolean,
    private readonly now: () => number,
  ) {
    store.onDelivered?.((records) => this.adopt(records));
  }

  /** Reads the trail's latest records. Separate from `append`, so that a run can do it alongside its other reads. */
  async catchUp(tenantId: string, report?: OnDegraded): Promise<void> {
    const ends = this.endsOf(trailTag(tenantId));
    const now = performance.now();
    if (ends.lookedAt !== undefined && now - ends.lookedAt < LOOK_EVERY_MS) return;
    const isNew = ends.lookedAt === undefined;
    ends.lookedAt = now;
    const query = { tag: trailTag(tenantId), limit: isNew ? LOOK_AT.first : LOOK_AT.later, order: 'newest' } as const;
    const began = this.now();
    const latest = await this.store.list({ ...query, since: ends.unseenFrom }, report);
    ends.unseenFrom = began - LATENESS_MS;
    // A writer that died in a burst has left its ends side by side. A new one reads back past them.
    if (isNew && latest.length === query.limit && endsAmong(latest).length > 1) {
      for await (const page of pagesOf(this.store, { ...query, limit: MOST_LINKS, after: latest.at(-1) }, report)) {
        const before = endsAmong(latest).length;
        if (latest.push(...page) >= MOST_READ || endsAmong(latest).length <= before) break;
      }
    }
    // Where another writer's clock is ahead, this machine's last records are not the trail's latest.
    const present = Date.now();
    if (isNew && (latest[0]?.at ?? present) > present + LATENESS_MS)
      latest.push(...(await this.store.list({ ...query, until: present, limit: MOST_LINKS }, report)));
    see(ends, latest);
  }

  /** Stores the entries, in one batch with `alongside`. */
  append(
    tenantId: string,
    entries: readonly AuditEntry[],
    alongside?: readonly Write[],
    report?: OnDegraded,
  ): Promise<Durability> {
    return this.appendTo(trailTag(tenantId), entries, alongside, report);
  }

  private async appendTo(
    trail: string,
    entries: readonly AuditEntry[],
    alongside: readonly Write[] = [],
    report = this.report,
  ): Promise<Durability> {
    const erases = entries.length > 0 && entries.every(({ type }) => ERASING.includes(type));
    const signer = this.keys.signer(erases ? 'erase' : 'write');
    const secret = signer instanceof Promise ? await signer : signer;
    const ends = this.endsOf(trail);
    const most = entries[0]?.type === 'closing' ? MOST_READ : MOST_LINKS;
    const named: RecordPointer[] = [];
    for (const head of ends.heads) if (named.push(head) === most) break;
    const { adopted } = ends;
    let after = named;
    const writes = entries.map(({ body, retention, began, ...entry }): Write => {
      const plain = newRecord(entry, body);
      const terms = {
        trail,
        after,
        ...(retention && { category: categoryDigest(retention.category) }),
        ...(retention?.days !== undefined && { keepUntil: entry.at + retention.days * DAY_MS }),
      };
      const record = sealed(plain, terms, secret);
      after = [linkTo(record)];
      return { op: 'put', record, began };
    });
    const stored = await applyInOrder(this.store, [...alongside, ...writes], report);
    ends.adopted &&= !adopted;
    for (const [key] of named) ends.heads.delete(key);
    for (const [key, hash] of after) ends.heads.set(key, hash);
    for (const { at, type } of entries) {
      ends.latest = Math.max(ends.latest, at);
      ends.own.push(at);
      if (type !== 'closing' && !this.open.has(trail)) this.open.set(trail, 0);
    }
    if (ends.own.length > MOST_READ * 10) ends.own.length = 0;
    this.schedule();
    return stored;
  }

  /** Forgets the known ends, which may be gone from a replaced database. */
  startAgain(): void {
    this.ends.clear();
    this.open.clear();
  }

  async closeEnds(last = false): Promise<void> {
    if (this.closed) return;
    this.closed = last;
    if (last) clearTimeout(this.timer);
    // A short-lived writer may never reach its first search, and a dead one's ends can lie anywhere since the last.
    const isUnsearched = (trail: string): boolean => this.endsOf(trail).searchedTo === undefined;
    await Promise.all([...this.open.keys()].map((trail) => this.closeIn(trail, isUnsearched(trail))));
  }

  async closeAll(tenantId: string, now: number): Promise<number> {
    const trail = trailTag(tenantId);
    const ends = this.endsOf(trail);
    const from = Math.min(await searchedUpTo(this.store, trail), now);
    let [upTo, unmarked, closed] = [from, 0, 0];
    const close = async (): Promise<void> => {
      closed += ends.heads.size;
      unmarked = 0;
      await this.appendClosing(trail, upTo);
    };
    const since = Math.max(from - LOOK_BACK_MS, Number.MIN_SAFE_INTEGER);
    for await (const page of pagesOf(strictReader(this.store), { tag: trail, since, limit: 200, order: 'oldest' })) {
      see(ends, page);
      // Another writer's fast clock must not make the next search skip current records.
      upTo = Math.max(upTo, Math.min(page.at(-1)?.at ?? upTo, now));
      unmarked += page.filter(({ at }) => at > from && at <= now).length;
      // A closing can name only so many, and a job that is cut short goes on from the last.
      if (Math.max(unmarked, ends.heads.size) >= MOST_READ / 2) await close();
    }
    if (ends.heads.size > 1 || ends.adopted || unmarked >= WORTH_MARKING) await close();
    return closed;
  }

  /** `upTo` is for one that follows a search of every writer's records. */
  private appendClosing(trail: string, upTo?: number): Promise<Durability> {
    const entry = plainEntry('closing', this.endsOf(trail).latest, { upTo });
    return this.appendTo(trail, [{ ...entry, tags: upTo === undefined ? [] : [closingsTag(trail)] }]);
  }

  /** Closes records delivered from an outbox: they are older than any search looks, and their writer may be gone. */
  private adopt(records: readonly StoredRecord[]): void {
    for (const trail of new Set(records.flatMap(({ seal }) => seal?.trail ?? []))) {
      const ends = this.endsOf(trail);
      const own = new Set(ends.own);
      const others = records.filter(({ seal, at }) => seal?.trail === trail && !own.has(at));
      if (others.length === 0) continue;
      see(ends, others);
      ends.adopted = true;
      if (!this.open.has(trail)) this.open.set(trail, 0);
    }
    this.schedule();
  }

  private schedule(): void {
    if (this.closed || this.shortLived || this.timer || this.open.size === 0) return;
    this.timer = setTimeout(async () => {
      for (const [trail, turns] of [...this.open]) {
        if (turns + 1 < TURNS_PER_SEARCH) this.open.set(trail, turns + 1);
        else this.open.delete(trail);
        if (!this.closed) await this.closeIn(trail, !this.open.has(trail));
      }
      this.timer = undefined;
      this.schedule();
    }, CLOSE_AFTER_MS).unref();
  }

  /** Never throws: what it leaves open, the next closing finds. */
  private async closeIn(trail: string, searches: boolean): Promise<void> {
    const ends = this.endsOf(trail);
    const tolerate = (error: unknown): undefined => {
      if (!hasCode(error, 'store_unavailable', 'store_closed'))
        this.report({ part: 'trail', reason: messageOf(error) });
    };
    const { latest, searchedTo, own } = ends;
    const found = searches
      ? await recordsSinceLastSearch(this.store, trail, searchedTo, own).catch(tolerate)
      : undefined;
    const upTo = Math.max(latest, found?.[0]?.at ?? latest);
    if (found) see(ends, found);
    if (ends.heads.size > 1 || ends.adopted || (found?.length ?? 0) >= WORTH_MARKING) {
      // No call may have looked since the database was replaced.
      const close = async (): Promise<unknown> =>
        this.keys.whenReady('read', () => this.ends.get(trail) === ends && this.appendClosing(trail, found && upTo));
      if (!(await close().catch(tolerate))) return;
    }
    if (found) Object.assign(ends, { searchedTo: upTo, own: ends.own.filter((at) => at >= upTo - LATENESS_MS) });
  }

  private endsOf(trail: string): Ends {
    const ends = this.ends.get(trail) ?? { heads: new Map(), latest: Number.MIN_SAFE_INTEGER, own: [] };
    this.ends.set(trail, ends);
    return ends;
  }
}

function see(ends: Ends, records: readonly StoredRecord[]): void {
  for (const { key, seal, at } of records) {
    if (seal) ends.heads.set(key, seal.hash);
    ends.latest = Math.max(ends.latest, at);
  }
  for (const { seal } of records) for (const [key] of seal?.after ?? []) ends.heads.delete(key);
}
