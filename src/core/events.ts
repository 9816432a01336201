import type { HindsightErrorCode } from './errors.js';

/** A part of a call that did not work as it should, and why. */
export interface Degradation {
  part: string;
  reason: string;
}

/** A category's risk estimate changed version, or was pinned or unpinned. */
export interface EstimateChange {
  category: string;
  cause: 'fit' | 'pin' | 'unpin';
  /** Each is absent where there is, or was, no estimate. */
  version?: string;
  previous?: string;
  /** The share of the latest `decisions` that the two versions put on different sides of the cut-off. */
  flipped: number;
  decisions: number;
  by?: string;
}

export type HindsightEvent =
  /** A call went on without one of its parts. */
  | ({ type: 'degraded'; runId?: string } & Degradation)
  /** The error may quote an excluded fact, so it is only emitted, never stored. */
  | { type: 'rule_failed'; runId: string; category: string; id: string; error: unknown }
  /** A run that is not `readOnly` has ended. `failed` is true where its executor threw. */
  | {
      type: 'run_finished';
      runId: string;
      tenantId: string;
      category: string;
      decision?: string;
      /** Absent where the run failed. */
      decidedBy?: 'rule' | 'estimate' | 'model';
      failed: boolean;
      needsReview: boolean;
      heldOut: boolean;
      stored: 'primary' | 'outbox' | 'volatile' | 'none';
      durationMs: number;
    }
  /** A person decided a case, replacing `previous`. Sent by the process that stored it. */
  | {
      type: 'overridden';
      tenantId: string;
      category: string;
      userId?: string;
      caseId?: string;
      runId: string;
      decision: string;
      previous?: string;
      by: string;
    }
  /** The primary store stopped answering, or is set up wrongly; `reason` has the cure. */
  | { type: 'store_down'; code: HindsightErrorCode; reason: string }
  | { type: 'store_up' }
  /** Writes went from the outbox to the primary store. */
  | { type: 'replayed'; count: number }
  /** The primary store rejected a write permanently. It is kept in the local file with this reason. */
  | { type: 'set_aside'; key: string; reason: string }
  /** A write reached only a disk that vanishes with the instance. */
  | { type: 'volatile_write'; runId?: string }
  /** No store could save a run's record. */
  | { type: 'write_failed'; runId: string; reason: string }
  /** Sent by the one process that opened the incident. */
  | { type: 'incident_opened'; tenantId: string; category: string; kind: string; users: number }
  /** Sent by the one process that made the change. */
  | ({ type: 'estimate_changed'; tenantId: string } & EstimateChange)
  /** A fact that a category's settings name has matched no fact so far. Sent once for each name. */
  | { type: 'unmatched_fact'; category: string; name: string }
  /** A decision category left a fact out as a protected attribute. Sent once for each name. */
  | { type: 'protected_fact'; category: string; name: string };

export type Emit = (event: HindsightEvent) => void;

/** A callback that emits a `degraded` event, for use outside a run, where no result can carry it. */
export function reporter({ emit }: { emit: Emit }): (degradation: Degradation) => void {
  return (degradation: Degradation): void => emit({ type: 'degraded', ...degradation });
}
