import { setMaxListeners } from 'node:events';
// Imported, so that a host's tests that fake the global timers do not affect the breaker.
import { clearInterval, setInterval } from 'node:timers';
import { Circuit } from '../../core/circuit.js';
import { HindsightError, hasCode, isRefusal, messageOf } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { interceptedMethods } from '../../core/ports/forwarding.js';
import type { Durability, Erasure, ErasureResult, Store, Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { applyRacingErasures } from '../../core/records/order.js';
import { isConditional } from '../../core/records/writes.js';
import { within } from '../../core/time.js';
import { isShortLived } from '../local/hosts.js';
import { isCatchingUp } from '../one-off-work.js';

/** A process that has run no timer for this long was frozen. Drivers and servers give up only after longer. */
const FROZEN_MS = 5000;
const STILL_WORKING = Symbol('still working');

/**
 * How many deadlines a call may take. It gets another only if a probe, sent after this share of the last, is answered
 * by its end. That tells a slow call from a store that is down.
 */
type Timeout = { deadlines: number; probeAfter?: number };
/** For the probe itself, which may overtake a queue, and so says nothing about the calls in it. */
const PROBE: Timeout = { deadlines: 1 };
const PROMPT: Timeout = { deadlines: 1 };
const PATIENT: Timeout = { deadlines: 3, probeAfter: 0.5 };
/** For a scan, an erasure or a batch from the outbox. */
const LONG: Timeout = { deadlines: 60, probeAfter: 0.1 };

/** The failure of one call on a store that is up. It opens no circuit. */
class SlowCall extends HindsightError {}

/** A store with a deadline on every call, behind a circuit breaker. */
export type Breaker = Store & CallGuard;

export function withBreaker(store: Store, deadlineMs: number): Breaker {
  const guard = new CallGuard(store, deadlineMs);
  const { erase, ...calls } = interceptedMethods((send, { method }) =>
    guard.call(
      () => retryAfterFreeze(() => send(store)),
      ['scan', 'erase', 'compact'].includes(method) ? LONG : PATIENT,
    ),
  );
  // A slow write is better off in the outbox, unless that vanishes with the instance.
  const writeTimeout = isShortLived() ? PATIENT : PROMPT;
  const generation = store.generation?.bind(store);
  return Object.assign(guard, calls, {
    async apply(writes: readonly Write[]): Promise<Durability> {
      let sent: Promise<Durability> | undefined;
      const send = (): Promise<Durability> => {
        sent = writes.some(isConditional) ? store.apply(writes) : retryAfterFreeze(() => store.apply(writes));
        return sent;
      };
      return guard.call(send, writeTimeout).catch((error: unknown) => {
        // One that timed out may still land, after an erasure of its person. Its caller is no longer there to check.
        void Promise.allSettled([sent?.then(() => applyRacingErasures(store, writes))]);
        throw error;
      });
    },
    keySource: store.keySource,
    // A migration may take hours, so it has no deadline.
    migrate: store.migrate?.bind(store),
    generation: generation && (() => guard.call(() => retryAfterFreeze(async () => generation()), PATIENT)),
    async erase(erasure: Erasure): Promise<ErasureResult> {
      const sent = { ...erasure };
      return erase(sent).catch((error: unknown) => {
        // The call may go on once the store is back, and must then spare what was written in the meantime.
        sent.late = true;
        throw error;
      });
    },
  });
}

export function isGuarded(store: Store): boolean {
  return store instanceof CallGuard;
}

class CallGuard {
  readonly remote = true;
  readonly circuit = new Circuit(
    () => this.probe(),
    (error) => !(error instanceof SlowCall) && hasCode(error, 'store_unavailable'),
    (outage) => {
      if (!outage) this.emit({ type: 'store_up' });
      else if (!this.closing.signal.aborted)
        this.emit({ type: 'store_down', code: 'store_unavailable', reason: outage.message });
    },
  );
  private readonly closing = new AbortController();
  private readonly listeners: Emit[] = [];
  /** Each misconfiguration is reported once, not at every call. */
  private readonly told = new Set<string>();
  private readonly inFlight = new Set<{ sentAt: number; queueMoved: boolean }>();
  /** Shared by the calls that are slow at one time. */
  private probing?: Promise<boolean>;

  constructor(
    private readonly store: Store,
    readonly deadlineMs: number,
  ) {
    setMaxListeners(0, this.closing.signal);
  }

  readonly emit: Emit = (event) => {
    for (const listener of this.listeners) listener(event);
  };

  observe(emit: Emit): void {
    this.listeners.push(emit);
    this.store.observe?.(emit);
  }

  async call<T>(work: () => Promise<T>, timeout: Timeout): Promise<T> {
    if (this.closing.signal.aborted) throw closed();
    return this.circuit.run(() => this.timed(work, timeout));
  }

  /** For a batch that nobody waits on, and that a deadline could keep out for ever. */
  applyPatiently(writes: readonly Write[]): Promise<Durability> {
    return this.call(() => this.store.apply(writes), LONG);
  }

  /** Probes now, whatever the back-off says, and tells whether the store is up. */
  async recover(): Promise<boolean> {
    if (!this.circuit.up && (await this.answers())) this.circuit.reset();
    return this.circuit.up;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await within(this.deadlineMs, this.store.close(), () => undefined);
  }

  private probe(): Promise<unknown> {
    return this.timed(() => retryAfterFreeze(() => this.store.get([digest('probe')])), PROBE);
  }

  private answers(): Promise<boolean> {
    return this.probe().then(
      () => true,
      (error: unknown) => !hasCode(error, 'store_unavailable', 'store_closed'),
    );
  }

  private async timed<T>(send: () => Promise<T>, timeout: Timeout): Promise<T> {
    const work = this.classified(send);
    for (let waited = 1; ; waited++) {
      let isUp = false;
      const check = async (): Promise<void> => {
        this.probing ??= this.answers();
        isUp = await this.probing;
        this.probing = undefined;
      };
      const timer = timeout.probeAfter && setTimeout(check, this.deadlineMs * timeout.probeAfter);
      const answer = await this.oneDeadline(work, timeout !== PROBE).finally(() => clearTimeout(timer));
      if (answer !== STILL_WORKING) return answer;
      if (this.closing.signal.aborted) throw closed();
      if (isUp && waited < timeout.deadlines) continue;
      // An answer that comes after all was a slow connection, not an outage.
      if (timeout !== PROBE) void Promise.allSettled([work.then(() => this.recover())]);
      throw new (isUp ? SlowCall : HindsightError)(
        'store_unavailable',
        `The store did not answer in ${this.deadlineMs * waited} ms. Check that it can be reached, or raise deadlineMs.`,
      );
    }
  }

  /** A call that waits in the driver's queue is not late while the calls that were sent before or with it are answered. */
  private async oneDeadline<T>(work: Promise<T>, movesQueue: boolean): Promise<T | typeof STILL_WORKING> {
    const late = (): T | typeof STILL_WORKING => STILL_WORKING;
    const call = { sentAt: Date.now(), queueMoved: false };
    const restart = (): boolean => {
      const { queueMoved } = call;
      call.queueMoved = false;
      return queueMoved || isCatchingUp();
    };
    this.inFlight.add(call);
    const waiting = within(this.deadlineMs, work, late, this.closing.signal, restart);
    const answer = await waiting.finally(() => this.inFlight.delete(call));
    if (answer === STILL_WORKING || !movesQueue) return answer;
    for (const other of this.inFlight) other.queueMoved ||= call.sentAt <= other.sentAt + this.deadlineMs / 2;
    return answer;
  }

  private async classified<T>(send: () => Promise<T>): Promise<T> {
    try {
      return await send();
    } catch (cause) {
      if (!(cause instanceof HindsightError)) {
        const message = `The store failed: ${messageOf(cause)}. Check that it is running.`;
        throw new HindsightError('store_unavailable', message, { cause });
      }
      if (!isRefusal(cause) && !hasCode(cause, 'store_unavailable', 'store_closed') && !this.told.has(cause.code)) {
        this.told.add(cause.code);
        this.emit({ type: 'store_down', code: cause.code, reason: cause.message });
      }
      throw cause;
    }
  }
}

/** A driver's timers and a server's run on while the process is frozen, so such a failure says nothing about the store. */
async function retryAfterFreeze<T>(send: () => Promise<T>): Promise<T> {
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

export function closed(): HindsightError {
  return new HindsightError('store_closed', 'The store was closed. Make a new one.');
}
