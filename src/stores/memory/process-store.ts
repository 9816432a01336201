import type { CaseCountQuery, CaseQuery } from '../../core/ports/cases.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type { Durability, ListQuery, ScanQuery, Store, TagRange, Write } from '../../core/ports/store.js';
import { steadyClock } from '../../core/records/store-time.js';
import { storeOn } from '../backend.js';
import type { Lookup } from '../working-set.js';
import { RecordMap } from './record-map.js';

/** A store that ends with the process. Past `most` records, it drops those that were used longest ago. */
export function processStore(most = Number.POSITIVE_INFINITY): Store {
  const map = new RecordMap();
  return storeOn({
    keySource: 'memory',
    apply: async (writes: readonly Write[]): Promise<Durability> => {
      map.apply(writes);
      if (map.records.size > most) {
        const oldest = [...map.records.keys()].slice(0, Math.ceil(most / 10));
        map.apply(oldest.map((key): Write => ({ op: 'drop', key })));
      }
      return 'primary';
    },
    get: async (keys: readonly string[]): ReturnType<Store['get']> => {
      for (const key of keys) map.touch(key);
      return keys.map((key) => map.records.get(key));
    },
    list: async (query: ListQuery) => map.list(query),
    scan: async (query: ScanQuery) => map.scan(query),
    count: async (range: TagRange) => map.count(range),
    cases: async (query: CaseQuery) => map.cases(query.category).select(query),
    countCases: async (query: CaseCountQuery) => map.cases(query.category).count(query),
    indexOf: async (partition: string, query: CandidateQuery) => ({ index: map.indexFor(partition, query) }),
    lookUp: async (partition: string, lookup: Lookup) => map.lookUp(partition, lookup),
    clock: steadyClock,
    close: async () => undefined,
  });
}
