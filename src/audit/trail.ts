import { LRUCache } from 'lru-cache';
import type { Durability, OnDegraded, Store, Write } from '../core/ports/store.js';
import { digest } from '../core/records/digest.js';
import { pagesOf } from '../core/records/pages.js';
import { type Link, newRecord, type StoredRecord } from '../core/records/record.js';
import type { AuditEntry } from '../core/runtime.js';
import { DAY_MS } from '../core/time.js';
import { linkTo, sealed } from './seal.js';

const MOST_LINKS = 64;
const MOST_TENANTS = 10_000;
/** A writer looks at the trail's end this often, and reads so many records there: more when it is new. */
const LOOK_EVERY_MS = 1000;
const LOOK_AT = { first: 8, later: 4 };

interface Ends {
  /** Stored records that no later one is known to name. */
  heads: Map<string, string>;
  lookedAt?: number;
}

export function trailTag(tenantId: string): string {
  return digest('trail', tenantId);
}

export function categoryDigest(category: string): string {
  return digest('category', category).slice(0, 12);
}

/**
 * Appends to each tenant's audit trail. A record names, by key and hash, this writer's last records and the latest that
 * it has seen of other writers. No document is shared, and still the short chains of short-lived processes are woven
 * into one. Only acknowledged records are named, so a crash or a failed write leaves no gap.
 */
export class Trail {
  private readonly ends = new LRUCache<string, Ends>({ max: MOST_TENANTS });

  constructor(
    private readonly store: Store,
    private readonly secret?: string,
  ) {}

  /** Apart from `append`, so that a run can do it beside its other reads. */
  async catchUp(tenantId: string, report?: OnDegraded): Promise<void> {
    const ends = this.endsOf(tenantId);
    const now = performance.now();
    if (ends.lookedAt !== undefined && now - ends.lookedAt < LOOK_EVERY_MS) return;
    const isNew = ends.lookedAt === undefined;
    ends.lookedAt = now;
    const query = { tag: trailTag(tenantId), limit: isNew ? LOOK_AT.first : LOOK_AT.later, order: 'newest' } as const;
    const latest: StoredRecord[] = [];
    for await (const page of pagesOf(this.store, query, report)) {
      latest.push(...page);
      // A burst of instances leaves its ends side by side. A new writer reads back past them, or none might name them.
      const oldest = page.at(-1)?.key;
      const isNamed = latest.some(({ seal }) => seal?.after.some(([key]) => key === oldest));
      if (!isNew || isNamed || latest.length >= MOST_LINKS) break;
    }
    for (const { key, seal } of latest) if (seal) ends.heads.set(key, seal.hash);
    for (const { seal } of latest) for (const [key] of seal?.after ?? []) ends.heads.delete(key);
  }

  /** Stores the entries, in one batch with `alongside`. */
  async append(
    tenantId: string,
    entries: readonly AuditEntry[],
    alongside: readonly Write[] = [],
  ): Promise<Durability> {
    const { heads } = this.endsOf(tenantId);
    const named: Link[] = [];
    for (const head of heads) if (named.push(head) === MOST_LINKS) break;
    let after = named;
    const writes = entries.map(({ body, retention, ...entry }): Write => {
      const plain = newRecord(entry, body);
      const terms = {
        trail: trailTag(tenantId),
        after,
        ...(retention && { category: categoryDigest(retention.category) }),
        ...(retention?.days !== undefined && { keepUntil: entry.at + retention.days * DAY_MS }),
      };
      const record = sealed(plain, terms, this.secret);
      after = [linkTo(record)];
      return { op: 'put', record };
    });
    const stored = await this.store.apply([...alongside, ...writes]);
    for (const [key] of named) heads.delete(key);
    for (const [key, hash] of after) heads.set(key, hash);
    return stored;
  }

  private endsOf(tenantId: string): Ends {
    const ends = this.ends.get(tenantId) ?? { heads: new Map() };
    this.ends.set(tenantId, ends);
    return ends;
  }
}
