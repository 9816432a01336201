import type { CategoryOptions } from 'genkitx-hindsight';
import type { WorkerProcess } from '../worker-process.js';

export const category = 'fraud';
export const categories: Record<string, CategoryOptions> = {
  fraud: { adverseOutcomes: ['fraud'], links: ['customer', 'terminal'], amountFact: 'amount' },
};

export type PaymentFacts = { customer: string; terminal: string; amount: number };

export type Job =
  | { kind: 'run'; id: string; facts: PaymentFacts }
  | { kind: 'outcome'; id: string; label: string }
  | { kind: 'forget'; customer: string }
  | { kind: 'maintain' };

export interface Result {
  error?: string;
  stored?: string;
  /** Of an erasure: how many wait in an outbox. */
  pending?: number;
  hasEstimate?: boolean;
  /** By link: how many earlier cases it counted. */
  links?: Record<string, number>;
  /** The customers that the recalled memories and the context name. */
  shown?: string[];
  /** Of `maintain`: the parts that had work to do. */
  done?: string[];
}

export interface Reply extends Result {
  ms: number;
  first: boolean;
  resident: number;
  /** The reasons of the `store_down` and `degraded` events since the last reply. */
  outages: string[];
  degraded: string[];
}

export type Worker = WorkerProcess<Job, Reply>;

/** Marks a customer's id, so that it can be traced wherever it turns up. */
export function markOf(customer: string): string {
  return `zq${customer.toLowerCase()}qz`;
}

export function marksIn(text: string): string[] {
  return [...new Set(text.match(/zq\w+?qz/g))];
}
