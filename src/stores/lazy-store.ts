import type { Emit } from '../core/events.js';
import { callsThrough } from '../core/ports/forwarding.js';
import type { Store } from '../core/ports/store.js';

/** A remote store whose driver is loaded at the first call. */
export function lazyStore(open: () => Promise<Store>, keySource?: Store['keySource']): Store {
  const listeners: Emit[] = [];
  let opened: Promise<Store> | undefined;
  const observed = (store: Store): Store => {
    store.observe?.((event) => {
      for (const emit of listeners) emit(event);
    });
    return store;
  };
  return {
    ...callsThrough(async (send) => {
      opened ??= open().then(observed);
      return send(await opened);
    }),
    remote: true,
    keySource,
    observe: (emit: Emit) => void listeners.push(emit),
    close: async (): Promise<void> => {
      const [result] = await Promise.allSettled([opened]);
      if (result.status === 'fulfilled') await result.value?.close();
    },
  };
}
