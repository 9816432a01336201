const FAILURES = 3;
const REST_MS = 30_000;

interface State {
  failures: number;
  restsUntil: number;
  /** From `Retry-After`. Unlike a cool-down, it applies even when no other tier is left. */
  bannedUntil: number;
}

/** Which models this process has found to be down. */
export class Health {
  private readonly states = new Map<string, State>();

  constructor(private readonly now: () => number) {}

  isDown(model: string): boolean {
    const state = this.states.get(model);
    return state !== undefined && Math.max(state.restsUntil, state.bannedUntil) > this.now();
  }

  /** How long the provider has asked not to be called, in milliseconds. */
  waitFor(model: string): number {
    return Math.max(0, (this.states.get(model)?.bannedUntil ?? 0) - this.now());
  }

  /** After a cool-down one call tries the model, and the others go on skipping it. */
  trying(model: string): void {
    const state = this.states.get(model);
    if (state && state.failures >= FAILURES) state.restsUntil = this.now() + REST_MS;
  }

  answered(model: string): void {
    const state = this.states.get(model);
    if (state) this.states.set(model, { ...state, failures: 0, restsUntil: 0 });
  }

  failed(model: string, retryAfterMs?: number): void {
    const state = this.states.get(model) ?? { failures: 0, restsUntil: 0, bannedUntil: 0 };
    if (retryAfterMs !== undefined) state.bannedUntil = Math.max(state.bannedUntil, this.now() + retryAfterMs);
    else if (++state.failures >= FAILURES) state.restsUntil = this.now() + REST_MS;
    this.states.set(model, state);
  }
}
