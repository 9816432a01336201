// The ranker counts the outcomes of a scope that it sees whole. Where it sees only a working set, these ask the database.
import { LRUCache } from 'lru-cache';
import { groupEnding, maturedUntil, rowEnding, wasAccepted } from '../core/domain/ending.js';
import { maturityTime } from '../core/domain/outcome.js';
import { type CheckedScope, memoriesTag } from '../core/domain/scope.js';
import { decisionMeaning, labelMeaning, normalizeWord, type VocabularyOptions } from '../core/domain/vocabulary.js';
import type { CaseCount, CaseFilter } from '../core/ports/cases.js';
import type { CandidateQuery, EndedCount, OutcomeCounts } from '../core/ports/search.js';
import type { OnDegraded, Store } from '../core/ports/store.js';
import { caseKey, oneRowPerCase } from '../core/records/case-row.js';
import { isLive, type StoredRecord } from '../core/records/record.js';
import { DAY_MS } from '../core/time.js';
import { memoryOf } from './records.js';
import { addEnded } from './search/index.js';

/** Only a scope that is too large to hold is counted here, and a minute changes little of that. */
const CACHE = { max: 1000, ttl: 60_000 };
/** They are counted again sooner once this process has made changes to such a share of the cases. */
const TOLERATED_SHARE = 0.01;
const CASES_PER_QUERY = 30;
const MOST_ROWS = 1000;

interface CachedCounts {
  tenantId: string;
  counts: Promise<OutcomeCounts>;
  /** How many more changes it may miss. */
  tolerance: number;
}

const caches = new WeakMap<Store, LRUCache<string, CachedCounts>>();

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
  const cache = caches.get(store) ?? new LRUCache<string, CachedCounts>(CACHE);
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
  const ended: EndedCount[] = [];
  const news = new Set<string>();
  let open = 0;
  for (const group of [old ?? [], young ?? []].flat().filter(({ cases }) => cases > 0)) {
    const { cases } = group;
    const isYoung = young?.includes(group) ?? false;
    const ending = groupEnding(category, group, !isYoung);
    if (ending) {
      addEnded(ended, {
        label: ending.label,
        cases,
        young: isYoung ? cases : 0,
        presumed: ending.presumed ? cases : 0,
      });
      continue;
    }
    if (group.label !== undefined) news.add(group.label);
    if (mayHaveGoneThrough(category, group)) open += cases;
  }
  const undeclared = [...news].filter((label) => labelMeaning(category, label) === 'unknown');
  return { ended, open, undeclared };
}

function endOfDayBefore(time: number): number {
  return Math.floor(time / DAY_MS) * DAY_MS - 1;
}

function mayHaveGoneThrough(category: VocabularyOptions, group: CaseCount): boolean {
  const { kind, decision } = group;
  const isUnknown = decision === undefined || decisionMeaning(category, decision) === 'unknown';
  return wasAccepted(category, group) || (kind !== 'note' && isUnknown);
}

/** The keys of those records that would have matured, but for an outcome on another memory of their case. */
export async function overtakenAmong(
  store: Store,
  category: VocabularyOptions,
  { partitions, until, now }: CandidateQuery,
  records: Iterable<StoredRecord | undefined>,
  report: OnDegraded,
): Promise<string[]> {
  const { matures } = category;
  if (!matures) return [];
  const due = [...records].filter(isLive).flatMap((record) => {
    const memory = memoryOf(record, until);
    const isDue =
      memory.outcome?.label === undefined && (maturityTime(memory, category) ?? Number.POSITIVE_INFINITY) <= now;
    if (!isDue || memory.caseId === undefined) return [];
    return {
      key: record.key,
      caseKey: caseKey(memory, memory.caseId),
      tag: memoriesTag(memory.tenantId, memory.category),
    };
  });
  const matured = new Set<string>();
  for (let from = 0; from < due.length; from += CASES_PER_QUERY) {
    const caseKeys = due.slice(from, from + CASES_PER_QUERY).map(({ caseKey }) => caseKey);
    const filter = { category: due[0]?.tag ?? '', partitions, caseKeys, until, allowPartial: true };
    for (const row of oneRowPerCase(await store.cases({ ...filter, order: 'newest', limit: MOST_ROWS }, report), until))
      if (rowEnding(category, row, { now, knownBy: until })?.label === normalizeWord(matures.as))
        matured.add(row.caseKey);
  }
  return due.filter(({ caseKey }) => !matured.has(caseKey)).map(({ key }) => key);
}
