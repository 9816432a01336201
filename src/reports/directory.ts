import { LRUCache } from 'lru-cache';
import type { Memory } from '../core/domain/memory.js';
import { memoriesTag } from '../core/domain/scope.js';
import { hasCode } from '../core/errors.js';
import type { Store } from '../core/ports/store.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';

const SAMPLE = 200;
const LATEST = 50;
const KEEP_MS = 60_000;

export type Place = Pick<Memory, 'tenantId' | 'category' | 'policyVersion'>;

function placesIn(records: readonly StoredRecord[]): Place[] {
  return records
    .filter(isLive)
    .filter(({ type }) => type === 'memory' || type === 'decision')
    .map((record) => bodyOf<Place>(record))
    .map(({ tenantId, category, policyVersion }) => ({ tenantId, category, policyVersion }));
}

/** Stores keep names only as digests, so names are suggested from a sample and from a tenant's latest memories. */
export class Directory {
  private readonly known = new LRUCache<string, Place[]>({ max: 256, ttl: KEEP_MS });

  /** Distinct, and the tenant's latest first. A rare name may be missing. */
  async places(store: Store, tenantId: string): Promise<Place[]> {
    const tag = memoriesTag(tenantId);
    const found = await Promise.all([
      this.kept(tag, () => store.list({ tag, limit: LATEST, order: 'newest' })),
      this.kept('sample', () => store.scan({ limit: SAMPLE })),
    ]);
    return [...new Map(found.flat().map((place) => [JSON.stringify(place), place])).values()];
  }

  private async kept(name: string, read: () => Promise<StoredRecord[]>): Promise<Place[]> {
    try {
      const places = this.known.get(name) ?? placesIn(await read());
      if (places.length > 0 && !this.known.has(name)) this.known.set(name, places);
      return places;
    } catch (error) {
      // Suggestions can be done without. The view's own reads tell of the outage.
      if (hasCode(error, 'store_unavailable', 'store_misconfigured')) return [];
      throw error;
    }
  }
}
