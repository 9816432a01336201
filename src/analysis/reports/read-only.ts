import { HindsightError, hasCode } from '../../core/errors.js';
import { interceptedMethods, isRemote } from '../../core/ports/forwarding.js';
import type { OnDegraded, Store } from '../../core/ports/store.js';
import type { Runtime } from '../../core/runtime.js';

/**
 * A runtime that discards writes. `seen` is called on every partial read. Upkeep that a read would do, such as closing
 * a silent incident, is left to the application, which has the category's settings.
 */
export function readOnly(runtime: Runtime, seen: OnDegraded): Runtime {
  const store: Store = {
    ...interceptedMethods((send) => send(runtime.store, seen)),
    remote: isRemote(runtime.store),
    apply: async () => 'volatile',
    erase: () => Promise.reject(new HindsightError('invalid_argument', 'A view cannot erase. Call forget.')),
    close: async () => undefined,
  };
  return { ...runtime, store, emit: () => undefined };
}

/** For an optional part of a page: undefined while the store is down. */
export function unlessOutage<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown): undefined => {
    if (!hasCode(error, 'store_unavailable')) throw error;
  });
}
