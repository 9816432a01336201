import type { Emit } from '../core/events.js';
import type { CandidateQuery, TallyQuery } from '../core/ports/search.js';
import type {
  Durability,
  Erasure,
  ErasureResult,
  ListQuery,
  OnDegraded,
  ScanQuery,
  Store,
  TagRange,
  Write,
} from '../core/ports/store.js';
import { keyOf } from '../core/records/writes.js';
import { within } from '../core/time.js';
import type { Queue } from './queue.js';
import type { Sender } from './sender.js';

/** The store, with each memory and each erasure also queued for the server. */
export function copyingStore(store: Store, queue: Queue, sender: Sender, deadlineMs: number): Store {
  return {
    get: (keys: readonly string[], report?: OnDegraded) => store.get(keys, report),
    list: (query: ListQuery, report?: OnDegraded) => store.list(query, report),
    scan: (query: ScanQuery, report?: OnDegraded) => store.scan(query, report),
    count: (range: TagRange, report?: OnDegraded) => store.count(range, report),
    candidates: (query: CandidateQuery, report?: OnDegraded) => store.candidates(query, report),
    tally: (query: TallyQuery, report?: OnDegraded) => store.tally(query, report),
    observe: (emit: Emit) => store.observe?.(emit),

    async apply(writes: readonly Write[]): Promise<Durability> {
      const queued = queue.copying(writes.flatMap((write) => ('record' in write ? write.record : [])));
      const stored = await store.apply([...writes, ...queued]);
      if (queued.length > 0) sender.wake();
      return stored;
    },

    async erase(erasure: Erasure): Promise<ErasureResult> {
      const result = await store.erase(erasure);
      // Queued second, so that the sender finds tombstones. If this fails, so does the call, and it can be made again.
      const queued = queue.erasing(erasure.owner);
      if ((await store.apply([queued])) === 'outbox') {
        sender.wake();
        return { ...result, pending: result.pending + 1 };
      }
      await within(deadlineMs, sender.flush(), () => undefined);
      const [waiting] = await store.get([keyOf(queued)]);
      return waiting ? { ...result, pending: result.pending + Math.max(1, (await queue.size()).pending) } : result;
    },

    async flush(): Promise<{ pending: number; setAside: number }> {
      const { pending = 0, setAside = 0 } = (await store.flush?.()) ?? {};
      await sender.flush();
      const own = await queue.size();
      return { pending: pending + own.pending, setAside: setAside + own.setAside };
    },

    close: (): Promise<void> => sender.close(deadlineMs).finally(() => store.close()),
  };
}
