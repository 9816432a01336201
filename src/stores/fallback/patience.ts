import { within } from '../../core/time.js';

/** However busy the store or this process is, no call waits more deadlines than this. */
export const MOST_PATIENCE = 60;
/** Nor does a process that is busy excuse a silent store for more than this many. */
const MOST_WHILE_BUSY = 5;
const WAITING = Symbol('waiting');

/**
 * Tells a silent store from a queue. A call's deadline runs from the last answer to a call that went out before it or
 * beside it, and stands still while this process is too busy to read answers.
 */
export class Patience {
  /** When a call was last answered, by the half deadline in which it went out. */
  private readonly answered = new Map<number, number>();

  constructor(
    private readonly deadlineMs: number,
    private readonly signal: AbortSignal,
  ) {}

  /** The work's value, or what `late` gives. */
  async wait<T>(work: Promise<T>, late: () => T): Promise<T> {
    const { deadlineMs, signal } = this;
    const period = Math.floor((2 * Date.now()) / deadlineMs);
    for (let ms = deadlineMs, waited = 0; ms > 0 && waited < deadlineMs * MOST_PATIENCE && !signal.aborted; ) {
      const before = performance.eventLoopUtilization();
      const result = await within<T | typeof WAITING>(ms, work, () => WAITING, signal);
      if (result !== WAITING) {
        this.hear(period);
        return result;
      }
      waited += ms;
      const { active } = performance.eventLoopUtilization(before);
      const busy = active > Math.max(ms, deadlineMs / 4) / 2 && waited < deadlineMs * MOST_WHILE_BUSY;
      ms = Math.min(deadlineMs, Math.max(busy ? active : 0, this.lastAnswer(period) + deadlineMs - Date.now()));
    }
    return late();
  }

  private hear(period: number): void {
    const now = Date.now();
    for (const [each, at] of this.answered) if (Math.abs(now - at) > this.deadlineMs) this.answered.delete(each);
    this.answered.set(period, now);
  }

  private lastAnswer(period: number): number {
    return Math.max(...[...this.answered].flatMap(([each, at]) => (each <= period + 1 ? at : [])));
  }
}
