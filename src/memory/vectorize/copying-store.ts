import { forwarding } from '../../core/ports/forwarding.js';
import type { Durability, Erasure, ErasureResult, Store, Write } from '../../core/ports/store.js';
import { keyOf } from '../../core/records/writes.js';
import { within } from '../../core/time.js';
import type { Queue } from './queue.js';
import type { Sender } from './sender.js';

/** The store, with each memory and each erasure also queued for the server. */
export function copyingStore(store: Store, queue: Queue, sender: Sender, deadlineMs: number): Store {
  return {
    ...forwarding(store),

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
