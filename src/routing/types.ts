import type { GivenTime } from '../core/domain/memory.js';
import type { ModelCall } from '../core/domain/model-call.js';
import type { Degradation, HindsightEvent } from '../core/events.js';
import type { Embedder } from '../core/ports/embedder.js';
import type { ErasureResult, Store } from '../core/ports/store.js';

export interface Tier {
  name: string;
  /** As Genkit names it: "googleai/gemini-pro-latest". */
  model: string;
  /** USD for a million tokens. `cached` is as `input` when absent, and `reasoning` as `output`. Without it, no cost is recorded. */
  price?: { input: number; output: number; cached?: number; reasoning?: number };
  /** In tokens. A call that would not fit skips the tier. */
  contextWindow?: number;
  /** Laid over the call's own model config. */
  config?: Record<string, unknown>;
}

export interface Budget {
  usd: number;
  /** Calendar periods, in UTC. */
  period: 'hour' | 'day' | 'month';
  /** When not even the cheapest tier fits: throw `budget_exceeded` (the default), or go on with that tier. */
  whenSpent?: 'refuse' | 'cheapest';
}

export interface RouterOptions {
  /** Cheapest first. */
  tiers: Tier[];
  /** Categories that never go below the top tier. With any, neither does a call with no category. */
  sensitive?: string[];
  /** The share of the top tier's accuracy to keep, once outcomes are known. 0.95 when absent. */
  quality?: number;
  /** The share of calls that try another tier, once a category has an outcome. 0.05 when absent. */
  exploration?: number;
  /** An answer that states less confidence escalates. 0.55 when absent. */
  confidenceThreshold?: number;
  /** How long a tier below the top may take over one turn. 15,000 when absent. */
  timeoutMs?: number;
  /** For each tenant. */
  budget?: Budget | ((tenantId: string) => Budget | undefined);
  /** Where the log, budgets and learning last: a store, a path or a URL. In this process alone when absent. */
  store?: Store | string;
  /** Adds the prompt's meaning to what is learned from. */
  embedder?: Embedder;
  /** How long the store or the embedder may take; 2,000 when absent. */
  deadlineMs?: number;
  now?: () => Date;
  random?: () => number;
  onEvent?: (event: HindsightEvent) => void;
}

export type Complexity = 'SIMPLE' | 'MEDIUM' | 'COMPLEX';

export interface Caller {
  tenantId?: string;
  category?: string;
  /** These two are for erasure. */
  userId?: string;
  subjectId?: string | string[];
  runId?: string;
}

export interface RouteQuery extends Caller {
  prompt: string;
  /** All that the model will read beside the prompt, such as injected memory. */
  contextTokens?: number;
}

export interface Route {
  /** The tier's name. */
  tier: string;
  model: string;
  complexity: Complexity;
  reason:
    | 'sensitive'
    | 'rules'
    | 'learned'
    | 'exploration'
    | 'context_window'
    | 'unsupported'
    | 'provider_down'
    | 'budget';
}

/** Whether a tier answered a prompt rightly. For a call that `routed` made, its `runId` stands for both. */
export interface TierOutcome extends Caller {
  prompt?: string;
  tier?: string;
  correct: boolean;
}

export const ESCALATIONS = ['error', 'timeout', 'rate_limit', 'schema', 'low_confidence'] as const;

export type Escalation = (typeof ESCALATIONS)[number];

export interface LoggedCall extends Pick<Route, 'complexity' | 'reason'> {
  runId: string;
  category?: string;
  at: string;
  /** One for each tier that was tried, with all its turns summed. */
  attempts: ModelCall[];
  success: boolean;
  /** In USD. NaN where the tiers had no price. */
  cost: number;
  /** What the turns that were taken would have cost on the top tier. */
  topTierCost: number;
}

export interface LogQuery {
  tenantId?: string;
  since?: GivenTime;
  until?: GivenTime;
}

export interface RoutingReport {
  calls: number;
  /** In USD, with the drafts that were thrown away. Every amount is NaN where the tiers have no price. */
  cost: number;
  topTierCost: number;
  saving: number;
  tiers: Record<string, { attempts: number; cost: number }>;
  escalations: Record<Escalation, { attempts: number; cost: number }>;
  degraded: Degradation[];
}

export interface Router {
  /** The tier for a prompt. It calls no model, and spends none of the budget. */
  choose(query: RouteQuery): Promise<Route>;
  learn(outcomes: TierOutcome | readonly TierOutcome[]): Promise<void>;
  /** The calls that `routed` made, newest first. */
  log(
    query?: LogQuery & { runId?: string; limit?: number; after?: string },
  ): Promise<{ calls: LoggedCall[]; next?: string }>;
  report(query?: LogQuery): Promise<RoutingReport>;
  /** For a router with a store of its own. On a shared store, the instance's `forget` does this too. */
  forget(person: { tenantId?: string; userId?: string; subjectId?: string }): Promise<ErasureResult>;
  /** Closes a store that the router opened by name. */
  close(): Promise<void>;
}
