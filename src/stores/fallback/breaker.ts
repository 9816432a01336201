import { setMaxListeners } from 'node:events';
import { Circuit } from '../../core/circuit.js';
import { HindsightError, hasCode, isRefusal, messageOf } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { callsThrough } from '../../core/ports/forwarding.js';
import type { Durability, Erasure, ErasureResult, Store, Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { eraseOvertaken } from '../../core/records/order.js';
import { isConditional } from '../../core/records/writes.js';
import { within } from '../../core/time.js';
import { isCatchingUp } from '../catching-up.js';
import { isShortLived } from '../local/hosts.js';
import { outlasting } from './freeze.js';

const PROBE_KEY = digest('probe');
/** The timeout of a scan, an erasure or a batch from the outbox, in deadlines. Any other call has one. */
const LONG_CALL_DEADLINES = 60;
/** How many deadlines one slow call may take, on a store that answers others. */
const SLOW_CALL_DEADLINES = 3;
const STILL_WORKING = Symbol('still working');

/** A `long` call has `LONG_CALL_DEADLINES`, a `patient` one `SLOW_CALL_DEADLINES`, and a `prompt` one a single deadline. */
type Pace = 'long' | 'patient' | 'prompt';

/** The failure of one call on a store that is up. It opens no circuit. */
class SlowCall extends HindsightError {}

/** A store with a deadline on every call, behind a circuit. */
export type Breaker = Store & Guard;

export function withBreaker(store: Store, deadlineMs: number): Breaker {
  const guard = new Guard(store, deadlineMs);
  const { erase, ...calls } = callsThrough((send, { method }) =>
    guard.call(() => outlasting(() => send(store)), ['scan', 'erase', 'compact'].includes(method) ? 'long' : 'patient'),
  );
  // A slow write is better off in the outbox, unless that vanishes with the instance.
  const writePace = isShortLived() ? 'patient' : 'prompt';
  const generation = store.generation?.bind(store);
  return Object.assign(guard, calls, {
    async apply(writes: readonly Write[]): Promise<Durability> {
      let sent: Promise<Durability> | undefined;
      const send = (): Promise<Durability> => {
        sent = writes.some(isConditional) ? store.apply(writes) : outlasting(() => store.apply(writes));
        return sent;
      };
      return guard.call(send, writePace).catch((error: unknown) => {
        // One that timed out may still land, after an erasure of its person. Its caller is no longer there to check.
        void Promise.allSettled([sent?.then(() => eraseOvertaken(store, writes))]);
        throw error;
      });
    },
    keySource: store.keySource,
    migrate: store.migrate?.bind(store),
    generation: generation && (() => guard.call(() => outlasting(async () => generation()), 'patient')),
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
  return store instanceof Guard;
}

class Guard {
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
  /** A wrong set-up is told once, not at every call. */
  private readonly told = new Set<string>();
  private readonly inFlight = new Set<{ sentAt: number; queueMoved: boolean }>();
  private recovering?: Promise<boolean>;
  private checking?: Promise<unknown>;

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

  async call<T>(work: () => Promise<T>, pace: Pace): Promise<T> {
    if (this.closing.signal.aborted) throw closed();
    const timed = (): Promise<T> => (pace === 'long' ? this.timedWhileProbing(work()) : this.timed(work(), pace));
    return this.circuit.run(() => this.classified(timed));
  }

  /** For a batch that nobody waits on, and that a deadline could keep out for ever. */
  applyPatiently(writes: readonly Write[]): Promise<Durability> {
    return this.call(() => this.store.apply(writes), 'long');
  }

  /** Probes now, whatever the back-off says, and tells whether the store is up. */
  async recover(): Promise<boolean> {
    if (this.circuit.up) return true;
    this.recovering ??= this.probe()
      .then(
        () => true,
        (error: unknown) => !hasCode(error, 'store_unavailable', 'store_closed'),
      )
      .finally(() => {
        this.recovering = undefined;
      });
    if (await this.recovering) this.circuit.reset();
    return this.circuit.up;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await within(this.deadlineMs, this.store.close(), () => undefined);
  }

  private probe(): Promise<unknown> {
    return this.classified(() =>
      this.timed(
        outlasting(() => this.store.get([PROBE_KEY])),
        'probe',
      ),
    );
  }

  private async classified<T>(call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (cause) {
      if (!(cause instanceof HindsightError)) {
        throw new HindsightError(
          'store_unavailable',
          `The store failed: ${messageOf(cause)}. Check that it is running.`,
          { cause },
        );
      }
      if (!isRefusal(cause) && !hasCode(cause, 'store_unavailable', 'store_closed') && !this.told.has(cause.code)) {
        this.told.add(cause.code);
        this.emit({ type: 'store_down', code: cause.code, reason: cause.message });
      }
      throw cause;
    }
  }

  /** Halfway through each deadline of a patient call, a probe tells a slow call from a store that is down. */
  private async timed<T>(work: Promise<T>, pace: Pace | 'probe'): Promise<T> {
    for (let waited = 1; ; waited++) {
      let isUp = false;
      const check = async (): Promise<void> => {
        this.checking ??= this.probe().finally(() => {
          this.checking = undefined;
        });
        await this.checking;
        isUp = true;
      };
      const timer =
        pace === 'patient' ? setTimeout(() => Promise.allSettled([check()]), this.deadlineMs / 2) : undefined;
      const answer = await this.oneDeadline(work, pace !== 'probe').finally(() => clearTimeout(timer));
      if (answer !== STILL_WORKING) return answer;
      if (this.closing.signal.aborted) throw closed();
      if (isUp && waited < SLOW_CALL_DEADLINES) continue;
      // An answer that comes after all was a slow connection, not an outage; a late error may name the real cause.
      if (pace !== 'probe') void Promise.allSettled([this.classified(() => work).then(() => this.recover())]);
      throw this.timedOut(this.deadlineMs * waited, isUp ? SlowCall : HindsightError);
    }
  }

  /** A call that waits in the driver's queue is not late while the calls that were sent before or with it are answered. */
  private async oneDeadline<T>(work: Promise<T>, movesQueue: boolean): Promise<T | typeof STILL_WORKING> {
    const late = (): typeof STILL_WORKING => STILL_WORKING;
    const call = { sentAt: Date.now(), queueMoved: false };
    const restart = (): boolean => {
      const { queueMoved } = call;
      call.queueMoved = false;
      return queueMoved || isCatchingUp();
    };
    this.inFlight.add(call);
    const answer = await within<T | typeof STILL_WORKING>(
      this.deadlineMs,
      work,
      late,
      this.closing.signal,
      restart,
    ).finally(() => this.inFlight.delete(call));
    if (answer === STILL_WORKING || !movesQueue) return answer;
    for (const other of this.inFlight) other.queueMoved ||= call.sentAt <= other.sentAt + this.deadlineMs / 2;
    return answer;
  }

  /** For long work, which may go on while the store still answers probes. */
  private async timedWhileProbing<T>(work: Promise<T>): Promise<T> {
    for (let waited = 0; waited < LONG_CALL_DEADLINES; waited++) {
      const pause = waited === 0 ? this.deadlineMs / 10 : this.deadlineMs;
      const result = await within<T | symbol>(pause, work, () => STILL_WORKING, this.closing.signal);
      if (result !== STILL_WORKING) return result as T;
      await Promise.race([work, this.probe()]);
    }
    throw this.timedOut(this.deadlineMs * LONG_CALL_DEADLINES);
  }

  private timedOut(ms: number, Failure = HindsightError): HindsightError {
    return new Failure(
      'store_unavailable',
      `The store did not answer in ${ms} ms. Check that it can be reached, or raise deadlineMs.`,
    );
  }
}

export function closed(): HindsightError {
  return new HindsightError('store_closed', 'The store was closed. Make a new one.');
}
