import { HindsightError } from '../core/errors.js';
import type { CandidateQuery, TallyQuery } from '../core/ports/search.js';
import type { ListQuery, OnDegraded, ScanQuery, Store, TagRange } from '../core/ports/store.js';
import type { Runtime } from '../core/runtime.js';

/**
 * The runtime for someone who only looks. `seen` hears of every partial read. Upkeep that a read would do, such as
 * closing a silent incident, is left to the application, which has the category's settings.
 */
export function readOnly(runtime: Runtime, seen: OnDegraded): Runtime {
  const { store: real } = runtime;
  const both =
    (report?: OnDegraded): OnDegraded =>
    (degradation): void => {
      seen(degradation);
      report?.(degradation);
    };
  const store: Store = {
    remote: real.remote,
    get: (keys: readonly string[], report?: OnDegraded) => real.get(keys, both(report)),
    list: (query: ListQuery, report?: OnDegraded) => real.list(query, both(report)),
    scan: (query: ScanQuery, report?: OnDegraded) => real.scan(query, both(report)),
    count: (range: TagRange, report?: OnDegraded) => real.count(range, both(report)),
    candidates: (query: CandidateQuery, report?: OnDegraded) => real.candidates(query, both(report)),
    tally: (query: TallyQuery, report?: OnDegraded) => real.tally(query, both(report)),
    apply: async () => 'volatile',
    erase: () => Promise.reject(new HindsightError('invalid_argument', 'A view cannot erase. Call forget.')),
    close: async () => undefined,
  };
  return { ...runtime, store, emit: () => undefined };
}
