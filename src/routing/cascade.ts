import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { addTokens, type ModelCall } from '../core/domain/model-call.js';
import { ownersOf } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { reporter } from '../core/events.js';
import { countCost } from '../core/metrics.js';
import type { Start } from '../core/ports/store.js';
import { applyInOrder, begin, begun } from '../core/records/order.js';
import { type Chooser, expectedCost, overBudget, type Preference, type Size } from './chooser.js';
import { type Ask, type Draft, draftFrom } from './draft.js';
import { logWrites } from './log.js';
import { tokenCost } from './prices.js';
import type { Tier } from './settings.js';
import type { Route } from './types.js';

/** One call through the tiers, over all the turns of its tool loop. */
export class Cascade {
  readonly runId: string;
  /** A tier's turns in a row are one attempt. */
  readonly attempts: ModelCall[] = [];
  /** Where the next turn starts. */
  private tier: Tier;
  private reason?: Route['reason'];
  private readonly began: Promise<Start>;
  /** In USD. */
  private readonly bill = { cost: 0, topTierCost: 0, reserved: 0 };
  private budgetIsUnreachable = false;
  /** The latest reservation. One that was given up on may still land, and must then be given back. */
  private reserving?: Promise<boolean>;

  constructor(
    private readonly chooser: Chooser,
    private readonly wish: Preference,
  ) {
    this.runId = wish.caller.runId ?? randomUUID();
    this.tier = wish.tier;
    this.began = begin(chooser.runtime.store, ownersOf(wish.caller));
  }

  /** One turn. No tool has run on a draft, so any tier can retry the turn. */
  async turn<T>(size: Size, ask: Ask<T>, signal?: AbortSignal): Promise<T> {
    const { chooser, wish, runId } = this;
    const { tiers } = chooser.settings;
    const candidates = chooser.candidates({ ...wish, tier: this.tier }, size);
    let failed: Draft<T> | undefined;
    let doubtful: { tier: Tier; take(): T } | undefined;
    let isOverBudget = false;
    const retried = new Set<Tier>();
    for (let tier = candidates.shift(); tier; tier = candidates.shift()) {
      const place = tiers.indexOf(tier);
      // A weaker model is no cure for an answer that was only unsure.
      if (doubtful && place < tiers.indexOf(doubtful.tier)) continue;
      if (chooser.health.waitFor(tier.model) > 0) {
        if (candidates.length > 0 || doubtful || !(await this.waitFor(tier, signal))) continue;
      }
      signal?.throwIfAborted();
      const anyway =
        !doubtful && chooser.lastResort(wish, [tier, ...candidates]) === tier && (!failed || wish.sensitive);
      const isAffordable = await this.reserve(tier, size, anyway);
      isOverBudget ||= !isAffordable;
      if (!isAffordable) continue;
      signal?.throwIfAborted();
      this.reason ??= chooser.reasonFor(wish, tier, size);
      this.tier = tier;
      const last = !candidates.some((each) => tiers.indexOf(each) > place);
      const draft = await draftFrom(chooser, tier, ask, { runId, size, last, signal });
      const take = this.count(tier, draft);
      signal?.throwIfAborted();
      if (!draft.flaw) return take();
      if (draft.streamed) throw draft.error;
      if (draft.flaw === 'low_confidence') doubtful = { tier, take };
      failed = draft;
      if (draft.retryAfterMs === undefined || retried.has(tier)) continue;
      retried.add(tier);
      candidates.push(tier);
    }
    if (doubtful) {
      this.tier = doubtful.tier;
      return doubtful.take();
    }
    if (failed) throw failed.error;
    if (isOverBudget) throw overBudget(wish);
    const message = 'Every tier that may answer has asked, by Retry-After, not to be called yet. Try again later.';
    throw new HindsightError('model_unavailable', message);
  }

  /** Settles the budget and writes the log. It never throws. */
  async finish(success: boolean, readOnly = false): Promise<Route & { runId: string; attempts: ModelCall[] }> {
    const { chooser, runId, tier, attempts, bill } = this;
    const { caller, complexity, traits, budget } = this.wish;
    const { cost, topTierCost } = bill;
    countCost(attempts);
    const reason = this.reason ?? this.wish.reason;
    const at = new Date(chooser.runtime.now()).toISOString();
    const call = { runId, category: caller.category, at, complexity, reason, attempts, success, cost, topTierCost };
    const writes = logWrites(caller.tenantId, ownersOf(caller), { ...call, traits });
    const log = async (): Promise<unknown> =>
      applyInOrder(chooser.runtime.store, begun(await this.began, writes), reporter(chooser.runtime));
    const logging = readOnly || attempts.length === 0 ? undefined : chooser.tolerate('routing_log', log(), runId);
    const settling =
      budget &&
      Promise.allSettled([this.reserving]).then(() => chooser.spending.charge(budget, cost - bill.reserved, true));
    await Promise.all([settling && chooser.tolerate('budget', settling, runId), logging]);
    return { runId, tier: tier.name, model: tier.model, complexity, reason, attempts };
  }

  /**
   * Reserves the tier's expected cost, so that concurrent calls cannot overspend. False if the budget does not allow
   * it.
   */
  private async reserve(tier: Tier, size: Size, anyway: boolean): Promise<boolean> {
    const { chooser, wish, bill } = this;
    const needed = bill.cost + expectedCost(tier, size) - bill.reserved;
    if (!wish.budget || this.budgetIsUnreachable || needed <= 0 || expectedCost(tier, size) === 0) return true;
    this.reserving = chooser.spending.charge(wish.budget, needed, anyway).then((landed) => {
      if (landed) bill.reserved += needed;
      return landed;
    });
    const taken = await chooser.tolerate('budget', this.reserving, this.runId);
    this.budgetIsUnreachable = taken === undefined;
    return taken ?? true;
  }

  /** Adds a draft to the attempts and the bill, and returns a function that accepts it as the answer. */
  private count<T>(tier: Tier, draft: Draft<T> & { latencyMs: number }): () => T {
    const latest = this.attempts.at(-1);
    const fresh = { model: tier.model, tier: tier.name, complexity: this.wish.complexity, success: false };
    const attempt: ModelCall = latest?.tier === tier.name && latest.success ? latest : fresh;
    if (attempt === fresh) this.attempts.push(attempt);
    attempt.tokens = addTokens(attempt.tokens, draft.tokens);
    attempt.latencyMs = (attempt.latencyMs ?? 0) + draft.latencyMs;
    if (tier.price) attempt.cost = tokenCost(tier, attempt.tokens);
    Object.assign(attempt, { success: false, escalation: draft.flaw }, draft.estimated && { estimated: true });
    this.bill.cost += tokenCost(tier, draft.tokens);
    return (): T => {
      Object.assign(attempt, { success: true, escalation: undefined });
      this.bill.topTierCost += tokenCost(this.chooser.top, draft.tokens);
      return draft.value as T;
    };
  }

  private async waitFor({ model }: Tier, signal?: AbortSignal): Promise<boolean> {
    const ms = this.chooser.health.waitFor(model);
    return ms <= this.chooser.settings.timeoutMs && sleep(ms, true, { signal });
  }
}
