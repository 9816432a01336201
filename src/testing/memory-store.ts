import type { CandidateQuery, TallyQuery } from '../core/ports/search.js';
import type { Erasure, ListQuery, ScanQuery, Store, TagRange, Write } from '../core/ports/store.js';
import { processStore } from '../stores/memory/process-store.js';

export interface StoreCall {
  method: 'apply' | 'get' | 'list' | 'scan' | 'count' | 'candidates' | 'tally' | 'erase';
  /** The batch, in a call of `apply`. */
  writes?: readonly Write[];
}

export interface MemoryStore extends Store {
  /**
   * Runs before every call. Throw to fail the call, or return a promise to delay it: a write that is held past its
   * deadline and then let go is one that lands late.
   */
  fault?: (call: StoreCall) => void | Promise<void>;
}

/** A store for tests. Its records outlive `close`, so that a second instance on it stands for a restart. */
export function memoryStore(): MemoryStore {
  const sound = processStore();
  const faulty = async <T>(call: StoreCall, answer: () => T | Promise<T>): Promise<T> => {
    await store.fault?.(call);
    return answer();
  };
  const store: MemoryStore = {
    apply: (writes: readonly Write[]) => faulty({ method: 'apply', writes }, () => sound.apply(writes)),
    get: (keys: readonly string[]) => faulty({ method: 'get' }, () => sound.get(keys)),
    list: (query: ListQuery) => faulty({ method: 'list' }, () => sound.list(query)),
    scan: (query: ScanQuery) => faulty({ method: 'scan' }, () => sound.scan(query)),
    count: (range: TagRange) => faulty({ method: 'count' }, () => sound.count(range)),
    candidates: (query: CandidateQuery) => faulty({ method: 'candidates' }, () => sound.candidates(query)),
    tally: (query: TallyQuery) => faulty({ method: 'tally' }, () => sound.tally(query)),
    erase: (erasure: Erasure) => faulty({ method: 'erase' }, () => sound.erase(erasure)),
    close: async () => undefined,
  };
  return store;
}
