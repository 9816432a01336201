import type { Store } from '../ports/store.js';

/** Two clocks drift apart by a few milliseconds in this time. */
const READ_EVERY_MS = 60_000;

/** The monotonic clock stops while some hosts suspend a machine. Falling this far behind the wall clock shows that. */
const SUSPENDED_MS = 1000;

type Clocked = Pick<Store, 'clock'>;

const readings = new WeakMap<Clocked, { at: number; wall: number; offset: Promise<number | undefined> }>();

/** Monotonic time, which changes to the system clock do not affect. */
export async function steadyClock(): Promise<number> {
  return performance.timeOrigin + performance.now();
}

/** A time on the store's clock that is no later than `moment`, a reading of `performance.now()`. It never throws. */
export async function noLaterThan(store: Clocked, moment: number): Promise<number | undefined> {
  let reading = readings.get(store);
  if (reading && Date.now() - reading.wall - (performance.now() - reading.at) > SUSPENDED_MS) reading = undefined;
  if (!reading || performance.now() - reading.at > READ_EVERY_MS) {
    const offset = Promise.resolve(store.clock?.()).then(
      (time) => time && time - performance.now(),
      () => undefined,
    );
    // Only the first reading is waited for.
    const next = { at: performance.now(), wall: Date.now(), offset: reading?.offset ?? offset };
    void offset.then((read) => read && Object.assign(next, { offset }));
    readings.set(store, next);
    reading = next;
  }
  const offset = await reading.offset;
  return offset && offset + moment;
}

/** A time on the store's clock that is no earlier than `moment`. */
export async function noEarlierThan(store: Clocked, moment: number): Promise<number | undefined> {
  const sent = performance.now();
  const time = await store.clock?.();
  return time && time - (sent - moment);
}
