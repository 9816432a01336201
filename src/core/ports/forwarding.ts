import type { Emit } from '../events.js';
import type { OnDegraded, Store, Write } from './store.js';

const METHODS = [
  'apply',
  'get',
  'list',
  'scan',
  'count',
  'cases',
  'countCases',
  'candidates',
  'erase',
  'clock',
  'migrate',
  'compact',
] as const;

type StoreMethods = Pick<Store, (typeof METHODS)[number]>;

export interface StoreCall {
  method: keyof StoreMethods;
  /** The batch, in a call of `apply`. */
  writes?: readonly Write[];
}

/** Intercepts a store call. `send` makes the call on a store, and also calls `seen` if the answer is partial. */
type Interceptor = <T>(send: (to: StoreMethods, seen?: OnDegraded) => Promise<T>, call: StoreCall) => Promise<T>;

/** The calls of a store, each made by way of `through`. */
export function interceptedMethods(through: Interceptor): StoreMethods {
  const forwarded =
    (method: keyof StoreMethods) =>
    (argument: never, report?: OnDegraded): Promise<unknown> => {
      const send = async (to: StoreMethods, seen?: OnDegraded): Promise<unknown> =>
        to[method]?.(argument, (degradation) => {
          seen?.(degradation);
          report?.(degradation);
        });
      return through(send, method === 'apply' ? { method, writes: argument } : { method });
    };
  return Object.fromEntries(METHODS.map((method) => [method, forwarded(method)])) as StoreMethods;
}

/** A store that hands everything on to another. Spread it, and replace what should differ. */
export function forwarding(store: Store, through: Interceptor = (send) => send(store)): Store {
  return {
    ...interceptedMethods(through),
    remote: store.remote,
    keySource: store.keySource,
    generation: store.generation?.bind(store),
    flush: store.flush?.bind(store),
    onDelivered: store.onDelivered?.bind(store),
    onOutcomesDelivered: store.onOutcomesDelivered?.bind(store),
    checkAsPrimary: store.checkAsPrimary?.bind(store),
    address: store.address,
    observe: (emit: Emit) => store.observe?.(emit),
    close: () => store.close(),
  };
}

/** Whether calls may cross a network. A store with an outbox has a remote one behind it. */
export function isRemote(store: Store): boolean {
  return Boolean(store.remote || store.flush);
}
