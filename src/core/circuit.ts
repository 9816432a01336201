import { CircuitState, ConsecutiveBreaker, circuitBreaker, ExponentialBackoff, handleWhen } from 'cockatiel';

const PROBE_AFTER = { initialDelay: 100, maxDelay: 5000 };

/**
 * A circuit breaker. One outage opens it, and calls then fail at once. Those calls also start the recovery probes,
 * without waiting for them, so no timer is needed.
 */
export class Circuit {
  /** The latest cause, while it is open. */
  outage?: Error;
  private readonly policy;

  constructor(
    private readonly probe: () => Promise<unknown>,
    isOutage: (error: Error) => boolean,
    /** Called with the error when an outage begins, and with undefined when it ends. */
    onChange?: (outage?: Error) => void,
  ) {
    const halfOpenAfter = new ExponentialBackoff(PROBE_AFTER);
    this.policy = circuitBreaker(handleWhen(isOutage), { breaker: new ConsecutiveBreaker(1), halfOpenAfter });
    const change = (outage?: Error): void => {
      const changed = Boolean(outage) !== Boolean(this.outage);
      this.outage = outage;
      if (changed) onChange?.(outage);
    };
    this.policy.onBreak((cause) => 'error' in cause && change(cause.error));
    this.policy.onReset(() => change());
  }

  get up(): boolean {
    return this.policy.state === CircuitState.Closed;
  }

  async run<T>(call: () => Promise<T>): Promise<T> {
    if (this.up) return this.policy.execute(call);
    this.probeWhenDue();
    throw this.outage;
  }

  probeWhenDue(): void {
    if (this.policy.state === CircuitState.Open) void Promise.allSettled([this.policy.execute(this.probe)]);
  }

  /** Closes the circuit, once the service is known to be up. */
  reset(): void {
    if (!this.up) this.policy.isolate().dispose();
  }
}
