import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelCall } from '../core/domain/model-call.js';
import { ownersOf } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { reporter } from '../core/events.js';
import { countCost } from '../core/metrics.js';
import type { Start } from '../core/ports/store.js';
import { applyInOrder, begin, begun } from '../core/records/order.js';
import { Bill } from './bill.js';
import { type Chooser, overBudget, type Size, type Wish } from './chooser.js';
import { type Ask, type Draft, draftFrom } from './draft.js';
import { logWrites } from './log.js';
import { packed } from './traits.js';
import type { Route, Tier } from './types.js';

/** One call through the tiers, over all the turns of its tool loop. */
export class Cascade {
  readonly runId: string;
  private readonly bill: Bill;
  /** Where the next turn starts. */
  private tier: Tier;
  private reason?: Route['reason'];
  private readonly began: Promise<Start>;

  constructor(
    private readonly chooser: Chooser,
    private readonly wish: Wish,
  ) {
    this.runId = wish.caller.runId ?? randomUUID();
    this.bill = new Bill(chooser, wish, this.runId);
    this.tier = wish.tier;
    this.began = begin(chooser.runtime.store, ownersOf(wish.caller));
  }

  get attempts(): ModelCall[] {
    return this.bill.attempts;
  }

  /** One turn. No tool has run on a draft, so any tier can take the turn again. */
  async turn<T>(size: Size, ask: Ask<T>, signal?: AbortSignal): Promise<T> {
    const { chooser, wish, bill, runId } = this;
    const { tiers } = chooser.settings;
    const candidates = chooser.candidates({ ...wish, tier: this.tier }, size);
    let failed: Draft<T> | undefined;
    let doubtful: { tier: Tier; take(): T } | undefined;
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
      if (!(await bill.reserve(tier, size, anyway))) continue;
      signal?.throwIfAborted();
      this.reason ??= chooser.reasonFor(wish, tier, size);
      this.tier = tier;
      const last = !candidates.some((each) => tiers.indexOf(each) > place);
      const draft = await draftFrom(chooser, tier, ask, { runId, size, last, signal });
      const take = bill.add(tier, draft);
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
    throw bill.refused
      ? overBudget(wish)
      : new HindsightError(
          'model_unavailable',
          'Every tier that may answer has asked, by Retry-After, not to be called yet. Try again later.',
        );
  }

  /** Settles the budget and writes the log. It never throws. */
  async finish(success: boolean, readOnly = false): Promise<Route & { runId: string; attempts: ModelCall[] }> {
    const { chooser, runId, tier, bill } = this;
    const { caller, complexity, traits } = this.wish;
    const { attempts, cost, topTierCost } = bill;
    countCost(attempts);
    const reason = this.reason ?? this.wish.reason;
    const at = new Date(chooser.runtime.now()).toISOString();
    const call = { runId, category: caller.category, at, complexity, reason, attempts, success, cost, topTierCost };
    const writes = logWrites(caller.tenantId, ownersOf(caller), { ...call, traits: traits && packed(traits) });
    const log = async (): Promise<unknown> =>
      applyInOrder(chooser.runtime.store, begun(await this.began, writes), reporter(chooser.runtime));
    const logging = readOnly || attempts.length === 0 ? undefined : chooser.tolerate('routing_log', log(), runId);
    await Promise.all([bill.settle(), logging]);
    return { runId, tier: tier.name, model: tier.model, complexity, reason, attempts };
  }

  private async waitFor({ model }: Tier, signal?: AbortSignal): Promise<boolean> {
    const ms = this.chooser.health.waitFor(model);
    return ms <= this.chooser.settings.timeoutMs && sleep(ms, true, { signal });
  }
}
