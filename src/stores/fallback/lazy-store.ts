import type { CandidateQuery, TallyQuery } from '../../core/ports/search.js';
import type { Erasure, ListQuery, OnDegraded, ScanQuery, Store, TagRange, Write } from '../../core/ports/store.js';

/** A remote store whose driver is loaded at the first call. */
export function lazyStore(open: () => Promise<Store>): Store {
  let opened: Promise<Store> | undefined;
  const store = (): Promise<Store> => {
    opened ??= open();
    return opened;
  };
  return {
    remote: true,
    apply: async (writes: readonly Write[]) => (await store()).apply(writes),
    get: async (keys: readonly string[], report?: OnDegraded) => (await store()).get(keys, report),
    list: async (query: ListQuery, report?: OnDegraded) => (await store()).list(query, report),
    scan: async (query: ScanQuery, report?: OnDegraded) => (await store()).scan(query, report),
    count: async (range: TagRange, report?: OnDegraded) => (await store()).count(range, report),
    candidates: async (query: CandidateQuery, report?: OnDegraded) => (await store()).candidates(query, report),
    tally: async (query: TallyQuery, report?: OnDegraded) => (await store()).tally(query, report),
    erase: async (erasure: Erasure) => (await store()).erase(erasure),
    close: async (): Promise<void> => {
      const [result] = await Promise.allSettled([opened]);
      if (result.status === 'fulfilled') await result.value?.close();
    },
  };
}
