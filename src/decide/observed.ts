import type { CategoryOptions } from '../core/domain/category.js';
import type { Reflection } from '../core/domain/memory.js';
import { decisionMeaning, normalizeWord } from '../core/domain/vocabulary.js';
import { countCost, instruments } from '../core/metrics.js';
import type { Runtime } from '../core/runtime.js';
import type { Attempt } from './attempt.js';
import type { HindsightFlowResult } from './types.js';

interface End {
  decision?: string;
  decidedBy?: 'rule' | 'estimate' | 'model';
  reflection?: Reflection;
  stored: HindsightFlowResult<unknown>['stored'];
  failed?: true;
}

/** A category may be made per customer, and a decision is a model's text, so only known words become labels. */
function categoryOf(runtime: Runtime, category: string): string {
  return runtime.categories.has(category) ? category : 'other';
}

function decisionOf({ decision, failed }: Pick<End, 'decision' | 'failed'>, category: CategoryOptions): string {
  if (decision === undefined) return failed ? 'failed' : 'none';
  return decisionMeaning(category, decision) === 'unknown' ? 'other' : normalizeWord(decision);
}

/** Times one stage of a run, for the metrics. */
export async function timed<T>(attempt: Attempt, stage: string, work: () => Promise<T>): Promise<T> {
  const start = performance.now();
  try {
    return await work();
  } finally {
    const category = categoryOf(attempt.runtime, attempt.case.category);
    instruments()?.stages.record(performance.now() - start, { category, stage });
  }
}

export function countOverride(runtime: Runtime, name: string, decision: string): void {
  const labels = { category: categoryOf(runtime, name), decision: decisionOf({ decision }, runtime.category(name)) };
  instruments()?.overrides.add(1, labels);
}

/** Tells the listener and the metrics that a run has ended. */
export function finished(attempt: Attempt, end: End): void {
  const { runtime, runId, readOnly, degraded, monitored, startedAt } = attempt;
  const { tenantId, category: name } = attempt.case;
  const { decision, reflection, stored, failed = false } = end;
  const decidedBy = failed ? undefined : (end.decidedBy ?? 'model');
  const heldOut = monitored.arm?.heldOut ?? false;
  // What a model cost is real money even where nothing is stored. The router counts its own calls.
  countCost(attempt.calls.filter(({ tier }) => tier === undefined));
  if (readOnly) return;
  const [needsReview, durationMs] = [reflection?.needsReview ?? false, performance.now() - startedAt];
  runtime.emit({
    type: 'run_finished',
    runId,
    tenantId,
    category: name,
    decision,
    decidedBy,
    failed,
    needsReview,
    heldOut,
    stored,
    durationMs,
  });
  const meters = instruments();
  if (!meters) return;
  const category = categoryOf(runtime, name);
  meters.runs.add(1, {
    category,
    decision: decisionOf(end, runtime.category(name)),
    decided_by: decidedBy ?? 'none',
    stored,
    held_out: heldOut,
  });
  for (const { code } of reflection?.issues ?? []) meters.flags.add(1, { category, code });
  for (const { part } of degraded) meters.degraded.add(1, { category, part });
}
