import { setMaxListeners } from 'node:events';
import { CircuitState, ConsecutiveBreaker, circuitBreaker, ExponentialBackoff, handleWhen } from 'cockatiel';
import { HindsightError, hasCode, isRefusal, messageOf } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import type { CandidateQuery, Found, Tally, TallyQuery } from '../../core/ports/search.js';
import type {
  Count,
  Durability,
  Erasure,
  ErasureResult,
  ListQuery,
  OnDegraded,
  ScanQuery,
  Store,
  TagRange,
  Write,
} from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { within } from '../../core/time.js';

const PROBE_AFTER = { initialDelay: 100, maxDelay: 5000 };
/** Long work may take this many deadlines, while the store still answers probes. */
const MOST_PATIENCE = 60;
const PROBE_KEY = digest('probe');
const STILL_WORKING = Symbol('still working');

/**
 * A store with a deadline on every call. One outage opens the circuit, and calls then fail at once. Those calls also
 * start the probes that close it, and never wait for them: recovery needs no timer, and costs no caller a deadline.
 */
export class Breaker implements Store {
  private readonly circuit = circuitBreaker(
    handleWhen((error) => hasCode(error, 'store_unavailable')),
    { breaker: new ConsecutiveBreaker(1), halfOpenAfter: new ExponentialBackoff(PROBE_AFTER) },
  );
  private readonly closing = new AbortController();
  private readonly listeners: Emit[] = [];
  /** A wrong set-up is told once, not at every call. */
  private readonly told = new Set<string>();
  private outage?: HindsightError;
  private recovering?: Promise<boolean>;

  constructor(
    private readonly store: Store,
    readonly deadlineMs: number,
  ) {
    setMaxListeners(0, this.closing.signal);
    this.circuit.onBreak((cause) => {
      if (!('error' in cause) || this.closing.signal.aborted) return;
      if (!this.outage) this.emit({ type: 'store_down', code: 'store_unavailable', reason: cause.error.message });
      this.outage = cause.error as HindsightError;
    });
    this.circuit.onReset(() => {
      if (!this.outage) return;
      this.outage = undefined;
      this.emit({ type: 'store_up' });
    });
  }

  get up(): boolean {
    return this.circuit.state === CircuitState.Closed;
  }

  readonly emit: Emit = (event) => {
    for (const listener of this.listeners) listener(event);
  };

  observe(emit: Emit): void {
    this.listeners.push(emit);
    this.store.observe?.(emit);
  }

  apply(writes: readonly Write[]): Promise<Durability> {
    return this.guarded(() => this.timed(this.store.apply(writes)));
  }

  /** For a batch that nobody waits on, and that a deadline could keep out for ever. */
  applyPatiently(writes: readonly Write[]): Promise<Durability> {
    return this.guarded(() => this.patiently(this.store.apply(writes)));
  }

  get(keys: readonly string[], report?: OnDegraded): Promise<(StoredRecord | undefined)[]> {
    return this.guarded(() => this.timed(this.store.get(keys, report)));
  }

  list(query: ListQuery, report?: OnDegraded): Promise<StoredRecord[]> {
    return this.guarded(() => this.timed(this.store.list(query, report)));
  }

  scan(query: ScanQuery, report?: OnDegraded): Promise<StoredRecord[]> {
    return this.guarded(() => this.patiently(this.store.scan(query, report)));
  }

  count(range: TagRange, report?: OnDegraded): Promise<Count> {
    return this.guarded(() => this.timed(this.store.count(range, report)));
  }

  candidates(query: CandidateQuery, report?: OnDegraded): Promise<Found> {
    return this.guarded(() => this.timed(this.store.candidates(query, report)));
  }

  tally(query: TallyQuery, report?: OnDegraded): Promise<readonly Tally[]> {
    return this.guarded(() => this.timed(this.store.tally(query, report)));
  }

  async erase(erasure: Erasure): Promise<ErasureResult> {
    const sent = { ...erasure };
    try {
      return await this.guarded(() => this.patiently(this.store.erase(sent)));
    } catch (error) {
      // The call may go on once the store is back, and must then spare what was written in the meantime.
      sent.late = true;
      throw error;
    }
  }

  /** Probes now, whatever the back-off says, and tells whether the store is up. */
  async recover(): Promise<boolean> {
    if (this.up) return true;
    this.recovering ??= this.probe()
      .then(
        () => true,
        (error: unknown) => !hasCode(error, 'store_unavailable', 'store_closed'),
      )
      .finally(() => {
        this.recovering = undefined;
      });
    if (await this.recovering) this.circuit.isolate().dispose();
    return this.up;
  }

  /** Starts a probe if the circuit is open and one is due. */
  probeWhenDue(): void {
    if (this.circuit.state === CircuitState.Open) void Promise.allSettled([this.circuit.execute(() => this.probe())]);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await within(this.deadlineMs, this.store.close(), () => undefined);
  }

  private async guarded<T>(call: () => Promise<T>): Promise<T> {
    if (this.closing.signal.aborted) throw closed();
    if (this.up) return this.circuit.execute(() => this.classified(call));
    this.probeWhenDue();
    throw this.outage;
  }

  private probe(): Promise<unknown> {
    return this.classified(() => this.timed(this.store.get([PROBE_KEY]), false));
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

  private timed<T>(work: Promise<T>, recoverIfLate = true): Promise<T> {
    const late = (): never => {
      if (this.closing.signal.aborted) throw closed();
      // An answer that comes after all was a slow connection, not an outage; a late error may name the real cause.
      if (recoverIfLate) void Promise.allSettled([this.classified(() => work).then(() => this.recover())]);
      throw this.timedOut(this.deadlineMs);
    };
    return within(this.deadlineMs, work, late, this.closing.signal);
  }

  private async patiently<T>(work: Promise<T>): Promise<T> {
    for (let waited = 0; waited < MOST_PATIENCE; waited++) {
      const pause = waited === 0 ? this.deadlineMs / 10 : this.deadlineMs;
      const result = await within<T | symbol>(pause, work, () => STILL_WORKING, this.closing.signal);
      if (result !== STILL_WORKING) return result as T;
      await Promise.race([work, this.probe()]);
    }
    throw this.timedOut(this.deadlineMs * MOST_PATIENCE);
  }

  private timedOut(ms: number): HindsightError {
    return new HindsightError(
      'store_unavailable',
      `The store did not answer in ${ms} ms. Check that it can be reached, or raise deadlineMs.`,
    );
  }
}

export function closed(): HindsightError {
  return new HindsightError('store_closed', 'The store was closed. Make a new one.');
}
