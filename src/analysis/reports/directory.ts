import { LRUCache } from 'lru-cache';
import type { Memory } from '../../core/domain/memory.js';
import { memoriesTag } from '../../core/domain/scope.js';
import { hasCode } from '../../core/errors.js';
import { isRemote } from '../../core/ports/forwarding.js';
import type { Store } from '../../core/ports/store.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import { TENANTS } from '../../core/records/tenants.js';
import { discover } from './discovery.js';
import { latestIncidents } from './incidents.js';

/** Release 0.1.0 kept no list of tenants, so theirs are looked for among this many records. */
const SAMPLE = { remote: 200, local: 2000 };
/** Few enough that a page of the largest records fits a small heap. */
const PAGE = 50;
const LATEST = 50;
const KEEP_MS = 60_000;
const MOST_TENANTS = 1000;
export const MOST_CATEGORIES = 50;

type Place = Pick<Memory, 'tenantId' | 'category' | 'policyVersion'>;

function placesIn(records: readonly StoredRecord[]): Place[] {
  return records
    .filter(isLive)
    .filter(({ type }) => type === 'memory' || type === 'decision')
    .map((record) => bodyOf<Place>(record))
    .map(({ tenantId, category, policyVersion }) => ({ tenantId, category, policyVersion }));
}

async function sampleOf(store: Store): Promise<Place[]> {
  const places: Place[] = [];
  let after: string | undefined;
  for (let left = isRemote(store) ? SAMPLE.remote : SAMPLE.local; left > 0; left -= PAGE) {
    const page = await store.scan({ after, limit: PAGE });
    places.push(...placesIn(page));
    if (page.length < PAGE) break;
    after = page.at(-1)?.key;
  }
  return places;
}

/** A page can do without names. Its own reads tell of the outage. */
function noneInOutage(error: unknown): never[] {
  if (hasCode(error, 'store_unavailable', 'store_misconfigured')) return [];
  throw error;
}

/** The names in a store, which its indexes have only as digests. */
export class Directory {
  private readonly places = new LRUCache<string, Place[]>({ max: 256, ttl: KEEP_MS });
  private readonly known = new LRUCache<string, string[]>({ max: 256 });

  async tenants(store: Store): Promise<string[]> {
    const found = await Promise.all([
      this.kept('sample', () => sampleOf(store)),
      store
        .list({ tag: TENANTS, limit: MOST_TENANTS, order: 'newest' })
        .then((records) => records.filter(isLive).map(bodyOf<Place>)),
      store.list({ tag: memoriesTag('default'), limit: 1, order: 'newest' }).then(placesIn),
    ]).catch(noneInOutage);
    return [...new Set(found.flat().map(({ tenantId }) => tenantId))].sort();
  }

  /** Those with memories, the largest first, and then those with only incidents. */
  async categories(store: Store, tenantId: string): Promise<string[]> {
    const tag = memoriesTag(tenantId);
    const named = {
      tag,
      spelledUnder: tag,
      tagOf: (category: string): string => memoriesTag(tenantId, category),
      namesIn: (record: StoredRecord): string[] => placesIn([record]).map(({ category }) => category),
    };
    const [counts = [], incidents = []] = await Promise.all([
      discover(store, named, this.known.get(tag) ?? [], MOST_CATEGORIES),
      latestIncidents(store, tenantId),
    ]).catch(noneInOutage);
    const names = [...counts].sort((a, b) => b[1] - a[1]).map(([name]) => name);
    this.known.set(tag, names);
    return [...new Set([...names, ...incidents.flatMap(({ category }) => category ?? [])])];
  }

  /** Those of a category's latest memories, the latest first. */
  async policies(store: Store, tenantId: string, category: string): Promise<(string | undefined)[]> {
    const tag = memoriesTag(tenantId, category);
    const places = await this.kept(tag, () => store.list({ tag, limit: LATEST, order: 'newest' }).then(placesIn)).catch(
      noneInOutage,
    );
    return [...new Set(places.map(({ policyVersion }) => policyVersion))];
  }

  private async kept(name: string, read: () => Promise<Place[]>): Promise<Place[]> {
    const places = this.places.get(name) ?? (await read());
    if (places.length > 0 && !this.places.has(name)) this.places.set(name, places);
    return places;
  }
}
