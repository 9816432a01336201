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

const caches = new WeakMap<Store, LRUCache<string, Promise<OutcomeCounts>>>();

/** How the cases in each of a query's partitions have ended, as the database counts them. */
export function countOutcomes(
  store: Store,
  scope: CheckedScope,
  { partitions, vocabulary: category = {}, expiredBefore, until: asOf, now }: CandidateQuery,
): Promise<OutcomeCounts[]> {
  const cache = caches.get(store) ?? new LRUCache<string, Promise<OutcomeCounts>>(CACHE);
  caches.set(store, cache);
  const tag = memoriesTag(scope.tenantId, scope.category);
  // Whole days are what a store counts cheaply, and what the calls of a backtest can share.
  const until = asOf && endOfDayBefore(asOf);
  const since = expiredBefore && Math.ceil(expiredBefore / DAY_MS) * DAY_MS;
  const counts = partitions.map((partition) => {
    const name = JSON.stringify([partition, since, until, category]);
    const cached = cache.get(name);
    if (cached) return cached;
    const filter = { category: tag, partitions: [partition], since, until, knownBy: until };
    const counting = count(store, filter, category, now);
    cache.set(name, counting);
    counting.catch(() => cache.delete(name));
    return counting;
  });
  return Promise.all(counts);
}

async function count(
  store: Store,
  filter: CaseFilter,
  category: VocabularyOptions,
  now: number,
): Promise<OutcomeCounts> {
  const ask = (period: Partial<CaseFilter>): Promise<CaseCount[]> =>
    store.countCases({ ...filter, ...period, by: ['kind', 'decision', 'label', 'correct'] });
  const cutoff = endOfDayBefore(maturedUntil(category, now));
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
