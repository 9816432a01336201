import { LRUCache } from 'lru-cache';
import { groupEnding, maturedUntil, wasAccepted } from '../core/domain/ending.js';
import { type CheckedScope, memoriesTag } from '../core/domain/scope.js';
import {
  decisionMeaning,
  isDecisionCategory,
  labelMeaning,
  type VocabularyOptions,
} from '../core/domain/vocabulary.js';
import type { CaseCount, CaseFilter } from '../core/ports/cases.js';
import type { CandidateQuery, EndedCount, OutcomeCounts } from '../core/ports/search.js';
import type { Store } from '../core/ports/store.js';
import { DAY_MS } from '../core/time.js';

/** Only a scope that is too large to hold is counted here, and a minute changes little of that. */
const CACHE = { max: 1000, ttl: 60_000 };
/** They are counted again sooner once this process has made changes to such a share of the cases. */
const TOLERATED_SHARE = 0.01;

interface Cached {
  tenantId: string;
  counts: Promise<OutcomeCounts>;
  /** How many more changes it may miss. */
  tolerance: number;
}

const caches = new WeakMap<Store, LRUCache<string, Cached>>();

/** Tells the cache that so many of a tenant's cases or outcomes have changed. */
export function noteChanges(store: Store, tenantId = 'default', changes = 1): void {
  for (const cached of caches.get(store)?.values() ?? []) if (cached.tenantId === tenantId) cached.tolerance -= changes;
}

/** How the cases in each of a query's partitions have ended, as the database counts them. */
export function countOutcomes(
  store: Store,
  scope: CheckedScope,
  { partitions, vocabulary: category = {}, expiredBefore, until: asOf, now }: CandidateQuery,
): Promise<OutcomeCounts[]> {
  const cache = caches.get(store) ?? new LRUCache<string, Cached>(CACHE);
  caches.set(store, cache);
  const tag = memoriesTag(scope.tenantId, scope.category);
  // Whole days are what a store counts cheaply, and what the calls of a backtest can share.
  const until = asOf && endOfDayBefore(asOf);
  const since = expiredBefore && Math.ceil(expiredBefore / DAY_MS) * DAY_MS;
  const cutoff = endOfDayBefore(maturedUntil(category, now));
  const counts = partitions.map((partition) => {
    const name = JSON.stringify([partition, since, until, cutoff, category]);
    const cached = cache.get(name);
    if (cached && cached.tolerance >= 0) return cached.counts;
    const filter = { category: tag, partitions: [partition], since, until, knownBy: until };
    const fresh = { tenantId: scope.tenantId, counts: count(store, filter, category, cutoff), tolerance: 0 };
    cache.set(name, fresh);
    fresh.counts.then(
      ({ ended, open }) => {
        fresh.tolerance += TOLERATED_SHARE * ended.reduce((sum, { cases }) => sum + cases, open);
      },
      () => cache.delete(name),
    );
    return fresh.counts;
  });
  return Promise.all(counts);
}

async function count(
  store: Store,
  filter: CaseFilter,
  category: VocabularyOptions,
  cutoff: number,
): Promise<OutcomeCounts> {
  const ask = (period: Partial<CaseFilter>): Promise<CaseCount[]> =>
    store.countCases({ ...filter, ...period, by: ['kind', 'decision', 'label', 'correct'] });
  const [old, young] = await Promise.all(
    category.matures
      ? [ask({ until: cutoff }), ask({ since: Math.max(cutoff + 1, filter.since ?? cutoff) })]
      : [ask({})],
  );
  const ended = new Map<string, EndedCount>();
  const undeclared = new Set<string>();
  let open = 0;
  for (const group of [old ?? [], young ?? []].flat().filter(({ cases }) => cases > 0)) {
    const isYoung = young?.includes(group) ?? false;
    const ending = groupEnding(category, group, !isYoung);
    if (!ending) {
      if (
        group.label !== undefined &&
        isDecisionCategory(category) &&
        labelMeaning(category, group.label) === 'unknown'
      )
        undeclared.add(group.label);
      if (mayHaveGoneThrough(category, group)) open += group.cases;
      continue;
    }
    const sum = ended.get(ending.label) ?? { label: ending.label, cases: 0, young: 0, presumed: 0 };
    sum.cases += group.cases;
    if (isYoung) sum.young += group.cases;
    if (ending.presumed) sum.presumed += group.cases;
    ended.set(ending.label, sum);
  }
  return { ended: [...ended.values()], open, undeclared: [...undeclared] };
}

function endOfDayBefore(time: number): number {
  return Math.floor(time / DAY_MS) * DAY_MS - 1;
}

function mayHaveGoneThrough(category: VocabularyOptions, group: CaseCount): boolean {
  const { kind, decision } = group;
  const isUnknown = decision === undefined || decisionMeaning(category, decision) === 'unknown';
  return wasAccepted(category, group) || (kind !== 'note' && isUnknown);
}
