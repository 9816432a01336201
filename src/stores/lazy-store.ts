import type { Emit } from '../core/events.js';
import { interceptedMethods } from '../core/ports/forwarding.js';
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
  const loaded = (): Promise<Store> => {
    opened ??= open().then(observed);
    return opened;
  };
  return {
    ...interceptedMethods(async (send) => send(await loaded())),
    generation: async (): Promise<number> => (await loaded()).generation?.() ?? 0,
    remote: true,
    keySource,
    observe: (emit: Emit) => void listeners.push(emit),
    close: async (): Promise<void> => {
      const [result] = await Promise.allSettled([opened]);
      if (result.status === 'fulfilled') await result.value?.close();
    },
  };
}
