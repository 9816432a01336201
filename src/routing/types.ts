import * as v from 'valibot';
import type { ModelCall } from '../core/domain/model-call.js';
import { TENANT } from '../core/domain/scope.js';
import type { Degradation } from '../core/events.js';
import { PAGING } from '../core/input/paging.js';
import { AMOUNT, ID, type Input, options, SUBJECTS, TIME } from '../core/input/schema.js';
import type { ErasureResult } from '../core/ports/store.js';

const CALLER = {
  ...TENANT,
  category: v.optional(ID),
  /** These two are for erasure. */
  userId: v.optional(ID),
  subjectId: v.optional(SUBJECTS),
  runId: v.optional(ID),
};

export const ROUTE_QUERY = options({
  ...CALLER,
  prompt: v.string(),
  /** All that the model will read beside the prompt, such as injected memory. */
  contextTokens: v.optional(AMOUNT, 0),
});

/**
 * Whether a tier answered a prompt correctly. For a call that `routed` made, its `runId` replaces the prompt and tier.
 */
export const TIER_OUTCOME = options({
  ...CALLER,
  prompt: v.optional(v.string()),
  tier: v.optional(ID),
  correct: v.boolean(),
});

export const REPORT_QUERY = options({ ...TENANT, since: v.optional(TIME), until: v.optional(TIME) });

export const LOG_QUERY = options({ ...REPORT_QUERY.entries, ...PAGING, runId: v.optional(ID) });

export type RouteQuery = Input<typeof ROUTE_QUERY>;
export type TierOutcome = Input<typeof TIER_OUTCOME>;
export type ReportQuery = Input<typeof REPORT_QUERY>;
export type LogQuery = Input<typeof LOG_QUERY>;

export type Complexity = 'SIMPLE' | 'MEDIUM' | 'COMPLEX';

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
  /** What the accepted turns would have cost on the top tier. */
  topTierCost: number;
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
  log(query?: LogQuery): Promise<{ calls: LoggedCall[]; next?: string }>;
  report(query?: ReportQuery): Promise<RoutingReport>;
  /** For a router with a store of its own. On a shared store, the instance's `forget` does this too. */
  forget(person: { tenantId?: string; userId?: string; subjectId?: string }): Promise<ErasureResult>;
  /** Closes a store that the router opened by name. */
  close(): Promise<void>;
}
