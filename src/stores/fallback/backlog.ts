import { messageOf } from '../../core/errors.js';
import type { OnDegraded } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { within } from '../../core/time.js';
import type { Breaker } from './breaker.js';
import type { Delivery } from './delivery.js';
import type { Outbox } from './outbox.js';

/** A write waits this share of a deadline for the outbox to empty, so that steady traffic does not keep it full. */
const CATCH_UP_SHARE = 0.25;
const RETRY_MS = 60_000;

/** Decides when this process delivers the outbox, and how long a caller waits for that. */
export class Backlog {
  private delivering?: Promise<void>;
  /** A caller has waited in vain, and nothing has been sent since. */
  private stuck = false;
  private stopped = false;
  private retryAt = 0;

  constructor(
    private readonly primary: Breaker,
    private readonly outbox: Outbox,
    private readonly delivery: Delivery,
  ) {
    primary.observe((event) => {
      if (event.type === 'store_up') void this.send();
      if (event.type === 'replayed') this.stuck = false;
    });
  }

  /** Whether writes are waiting. A local file that cannot be read must not take a working primary store down with it. */
  async exists(report?: OnDegraded): Promise<boolean> {
    try {
      return !(await this.outbox.isEmpty());
    } catch (error) {
      report?.({ part: 'outbox', reason: messageOf(error) });
      return false;
    }
  }

  /** Settles when the one delivery of this process has ended, however it ended. */
  async send(retryAll = false): Promise<void> {
    if (!this.primary.circuit.up || this.stopped) return;
    this.delivering ??= this.delivery
      .run(retryAll)
      .catch((error: unknown) => {
        if (this.primary.circuit.up && !this.stopped)
          this.primary.emit({ type: 'degraded', part: 'outbox', reason: messageOf(error) });
      })
      .finally(() => {
        this.delivering = undefined;
      });
    return this.delivering;
  }

  /** An empty outbox may still have outcomes that are set aside, or not yet counted. */
  retryWhenDue(): void {
    if (performance.now() < this.retryAt || writesAreOff()) return;
    this.retryAt = performance.now() + RETRY_MS;
    void this.send();
  }

  async catchUp(): Promise<void> {
    if (this.stuck) return;
    await within(this.primary.deadlineMs * CATCH_UP_SHARE, this.send(), () => {
      this.stuck = true;
    });
  }

  async flush(): Promise<void> {
    // A delivery that is under way may have begun before the store came back, or may still be clearing the mirror.
    await this.delivering;
    if (!(await this.primary.recover())) return;
    // Recovery starts a delivery of its own, which retries only outcomes.
    await this.delivering;
    await this.send(true);
  }

  /** Starts no more deliveries, and settles when the one under way has ended. */
  async stop(): Promise<void> {
    this.stopped = true;
    await this.delivering;
  }
}
