import { randomUUID } from 'node:crypto';
import { group, sum } from 'd3-array';
import { hasCode } from '../core/errors.js';
import type { Store } from '../core/ports/store.js';
import { digest } from '../core/records/digest.js';
import { bodyOf, isLive, newRecord } from '../core/records/record.js';
import type { Budget } from './settings.js';

/** Sums are in billionths of a dollar, so that they are exact. */
const UNITS = 1e9;
/** How much of an ISO time names the period. */
const PERIOD_LENGTH = { hour: 13, day: 10, month: 7 };

interface Charge {
  units: number;
  max?: number;
  settle(taken: boolean | Promise<boolean>): void;
}

/** The spending of one tenant in one period. */
export type Account = Budget & { key: string };

export function accountOf(tenantId: string, budget: Budget, now: number): Account {
  const period = new Date(now).toISOString().slice(0, PERIOD_LENGTH[budget.period]);
  return { ...budget, key: digest('budget', tenantId, period) };
}

/** Counters that the store raises atomically, and only up to their limit, so that they hold across processes. */
export class Spending {
  /**
   * One write per account is in flight at a time, and batches all waiting charges: Firestore is slow on a hot document.
   */
  private readonly waiting = new Map<string, Charge[]>();

  constructor(private readonly store: Store) {}

  async left({ key, usd }: Account): Promise<number> {
    const [record] = await this.store.get([key]);
    return usd - (isLive(record) ? bodyOf<{ spent: number }>(record).spent / UNITS : 0);
  }

  /**
   * False, with nothing charged, where the amount would pass the budget, unless `anyway`. A negative amount refunds
   * what was reserved and not spent.
   */
  async charge({ key, usd: limit }: Account, usd: number, anyway: boolean): Promise<boolean> {
    const units = Math.round(usd * UNITS);
    if (units === 0) return true;
    return new Promise((settle) => {
      const queue = this.waiting.get(key) ?? [];
      queue.push({ units, max: anyway ? undefined : Math.round(limit * UNITS), settle });
      if (!this.waiting.has(key)) void this.drain(key, queue);
    });
  }

  private async drain(key: string, queue: Charge[]): Promise<void> {
    this.waiting.set(key, queue);
    while (queue.length > 0)
      for (const [max, charges] of group(queue.splice(0), (charge) => charge.max)) await this.write(key, charges, max);
    this.waiting.delete(key);
  }

  /** Charges that do not fit together are tried in halves. */
  private async write(key: string, charges: readonly Charge[], max?: number): Promise<void> {
    const at = Date.now();
    const receipt = { key: digest('charge', randomUUID()), type: 'receipt', at, tags: [digest('charges', key)] };
    const record = newRecord({ key, type: 'budget', at }, { spent: sum(charges, ({ units }) => units) });
    try {
      await this.store.apply([
        { op: 'once', record: newRecord(receipt, {}) },
        { op: 'add', record, ...(max !== undefined && { max: { spent: max } }) },
      ]);
      for (const { settle } of charges) settle(true);
    } catch (error) {
      const half = charges.length >> 1;
      if (!hasCode(error, 'conflict')) for (const { settle } of charges) settle(Promise.reject(error));
      else if (half === 0) charges[0]?.settle(false);
      else for (const part of [charges.slice(0, half), charges.slice(half)]) await this.write(key, part, max);
    }
  }
}
