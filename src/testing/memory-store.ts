import { forwarding, type StoreCall } from '../core/ports/forwarding.js';
import type { Store } from '../core/ports/store.js';
import { processStore } from '../stores/memory/process-store.js';

export interface MemoryStore extends Store {
  /**
   * Runs before every call. Throw to fail the call, or return a promise to delay it: a write that is held past its
   * deadline and then let go is one that lands late.
   */
  fault?: (call: StoreCall) => void | Promise<void>;
}

/** A store for tests. Its records outlive `close`, so that a second instance on it simulates a restart. */
export function memoryStore(): MemoryStore {
  const sound = processStore();
  const store: MemoryStore = forwarding(sound, async (send, call) => {
    await store.fault?.(call);
    return send(sound);
  });
  return store;
}
