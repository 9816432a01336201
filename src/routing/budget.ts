import { randomUUID } from 'node:crypto';
import { hasCode } from '../core/errors.js';
import type { Store } from '../core/ports/store.js';
import { digest } from '../core/records/digest.js';
import { bodyOf, isLive, newRecord } from '../core/records/record.js';
import type { Budget } from './types.js';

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
export interface Account {
  key: string;
  usd: number;
}

export function accountOf(tenantId: string, { usd, period }: Budget, now: number): Account {
  return { key: digest('budget', tenantId, new Date(now).toISOString().slice(0, PERIOD_LENGTH[period])), usd };
}

/** Counters that the store raises atomically, and only up to their limit, so that they hold across processes. */
export class Spending {
  /** One write for each account is under way at a time, and takes all that has gathered: Firestore is slow on a hot document. */
  private readonly waiting = new Map<string, Charge[]>();

  constructor(private readonly store: Store) {}

  async left({ key, usd }: Account): Promise<number> {
    const [record] = await this.store.get([key]);
    return usd - (isLive(record) ? bodyOf<{ spent: number }>(record).spent / UNITS : 0);
  }

  /** False, with nothing taken, where the amount would pass the budget. */
  reserve(account: Account, usd: number): Promise<boolean> {
    return this.queue(account.key, Math.round(usd * UNITS), Math.round(account.usd * UNITS));
  }

  /** Counts whatever the budget. A negative amount gives back what was reserved and not spent. */
  async charge(account: Account, usd: number): Promise<void> {
    await this.queue(account.key, Math.round(usd * UNITS));
  }

  private queue(key: string, units: number, max?: number): Promise<boolean> {
    if (units === 0) return Promise.resolve(true);
    return new Promise((settle) => {
      const queue = this.waiting.get(key) ?? [];
      queue.push({ units, max, settle });
      if (!this.waiting.has(key)) void this.drain(key, queue);
    });
  }

  private async drain(key: string, queue: Charge[]): Promise<void> {
    this.waiting.set(key, queue);
    while (queue.length > 0) {
      const { max } = queue[0] as Charge;
      const all = queue.splice(0);
      queue.push(...all.filter((charge) => charge.max !== max));
      await this.write(
        key,
        all.filter((charge) => charge.max === max),
      );
    }
    this.waiting.delete(key);
  }

  private async write(key: string, charges: readonly Charge[]): Promise<void> {
    const max = charges[0]?.max;
    const head = { at: Date.now(), tags: [], owners: [] };
    const receipt = { key: digest('charge', randomUUID()), type: 'receipt', tags: [digest('charges', key)] };
    const spent = charges.reduce((sum, { units }) => sum + units, 0);
    try {
      await this.store.apply([
        { op: 'once', record: newRecord({ ...head, ...receipt }, {}) },
        {
          op: 'add',
          record: newRecord({ ...head, key, type: 'budget' }, { spent }),
          ...(max !== undefined && { max: { spent: max } }),
        },
      ]);
      for (const { settle } of charges) settle(true);
    } catch (error) {
      if (!hasCode(error, 'conflict')) for (const { settle } of charges) settle(Promise.reject(error));
      else if (charges.length === 1) charges[0]?.settle(false);
      else
        for (const half of [charges.slice(0, charges.length >> 1), charges.slice(charges.length >> 1)])
          await this.write(key, half);
    }
  }
}
