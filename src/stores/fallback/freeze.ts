// The real clock's: where a host's tests fake the global timers, this one is none of theirs.
import { clearInterval, setInterval } from 'node:timers';
import { HindsightError, hasCode } from '../../core/errors.js';

/** A process that has run no timer for this long was frozen. Drivers and servers give up only after longer. */
const FROZEN_MS = 5000;

/**
 * Sends a call again if it failed across a freeze. A driver's timers and a server's patience run on while the process
 * stands still, so such a failure says nothing about the store.
 */
export async function outlasting<T>(send: () => Promise<T>): Promise<T> {
  let [awakeAt, wasFrozen] = [Date.now(), false];
  const tick = (): void => {
    wasFrozen ||= Date.now() - awakeAt > FROZEN_MS;
    awakeAt = Date.now();
  };
  const timer = setInterval(tick, FROZEN_MS / 5).unref();
  try {
    return await send();
  } catch (error) {
    tick();
    if (!wasFrozen || (error instanceof HindsightError && !hasCode(error, 'store_unavailable'))) throw error;
    return send();
  } finally {
    clearInterval(timer);
  }
}
