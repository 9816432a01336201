import { addTokens, type ModelCall } from '../core/domain/model-call.js';
import { type Chooser, expectedCost, type Size, type Wish } from './chooser.js';
import { costOf } from './prices.js';
import type { Tier } from './types.js';

/** What one call has reserved of its tenant's budget, and what its attempts have cost. */
export class Bill {
  readonly attempts: ModelCall[] = [];
  cost = 0;
  topTierCost = 0;
  /** True once the budget has turned a tier down. */
  refused = false;
  private reserved = 0;
  private unreachable = false;
  /** The latest reservation. One that was given up on may still land, and must then be given back. */
  private reserving?: Promise<boolean>;

  constructor(
    private readonly chooser: Chooser,
    private readonly wish: Wish,
    private readonly runId: string,
  ) {}

  /** Whether the tier may take a turn. Its expected cost is set aside first, so that calls side by side cannot overspend. */
  async reserve(tier: Tier, size: Size, anyway: boolean): Promise<boolean> {
    const { budget } = this.wish;
    const needed = this.cost + expectedCost(tier, size) - this.reserved;
    if (!budget || this.unreachable || needed <= 0 || expectedCost(tier, size) === 0) return true;
    const { spending } = this.chooser;
    const reserving = anyway ? spending.charge(budget, needed).then(() => true) : spending.reserve(budget, needed);
    this.reserving = reserving.then((landed) => {
      if (landed) this.reserved += needed;
      return landed;
    });
    const taken = await this.chooser.tolerate('budget', this.reserving, this.runId);
    this.unreachable = taken === undefined;
    this.refused ||= taken === false;
    return taken ?? true;
  }

  /** Counts a turn, and returns what takes its answer. A tier's turns in a row are one attempt. */
  add<T>(
    tier: Tier,
    turn: Pick<ModelCall, 'tokens' | 'estimated'> & { value?: T; flaw?: string; latencyMs: number },
  ): () => T {
    const { name, model } = tier;
    const latest = this.attempts.at(-1);
    const attempt: ModelCall =
      latest?.tier === name && latest.success
        ? latest
        : { model, tier: name, complexity: this.wish.complexity, success: false };
    if (attempt !== latest) this.attempts.push(attempt);
    attempt.tokens = addTokens(attempt.tokens, turn.tokens);
    attempt.latencyMs = (attempt.latencyMs ?? 0) + turn.latencyMs;
    if (tier.price) attempt.cost = costOf(tier, attempt.tokens);
    Object.assign(attempt, { success: false, escalation: turn.flaw }, turn.estimated && { estimated: true });
    this.cost += costOf(tier, turn.tokens);
    return (): T => {
      Object.assign(attempt, { success: true, escalation: undefined });
      this.topTierCost += costOf(this.chooser.top, turn.tokens);
      return turn.value as T;
    };
  }

  async settle(): Promise<void> {
    const { budget } = this.wish;
    if (!budget) return;
    const { spending } = this.chooser;
    const charging = Promise.allSettled([this.reserving]).then(() =>
      spending.charge(budget, this.cost - this.reserved),
    );
    await this.chooser.tolerate('budget', charging, this.runId);
  }
}
