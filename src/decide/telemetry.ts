import { decisionMeaning, normalizeWord } from '../core/domain/vocabulary.js';
import { countCost, instruments } from '../core/metrics.js';
import type { Runtime } from '../core/runtime.js';
import { span } from '../core/tracing.js';
import type { Attempt } from './attempt.js';
import type { Conclusion } from './types.js';

/** A category may be made per customer, and a decision is a model's text, so only known words become labels. */
export function metricLabels(runtime: Runtime, name: string, decision = ''): { category: string; decision: string } {
  return {
    category: runtime.categories.has(name) ? name : 'other',
    decision: decisionMeaning(runtime.category(name), decision) === 'unknown' ? 'other' : normalizeWord(decision),
  };
}

/** Times one stage of a run for the metrics. With a `summary`, it is a span of the caller's trace too. */
export async function stage<T>(
  { runtime, case: own }: Attempt,
  name: string,
  work: () => Promise<T>,
  summary?: (value: T) => unknown,
): Promise<T> {
  const start = performance.now();
  try {
    return await (summary ? span(name, work, summary) : work());
  } finally {
    const category = runtime.categories.has(own.category) ? own.category : 'other';
    instruments()?.stages.record(performance.now() - start, { category, stage: name });
  }
}

/** Tells the listener and the metrics that a run has ended. One with no `answer` has failed. */
export function announceEnd(
  attempt: Attempt,
  stored: Conclusion['stored'],
  answer?: Pick<Conclusion, 'decision' | 'reflection'> & { decidedBy: 'rule' | 'estimate' | 'model' },
): void {
  const { runtime, runId, readOnly, degraded, monitored, startedAt, case: own } = attempt;
  const { decision, decidedBy, reflection } = answer ?? {};
  const heldOut = monitored.arm?.heldOut ?? false;
  // What a model cost is real money even where nothing is stored. The router counts its own calls.
  countCost(attempt.calls.all.filter(({ tier }) => tier === undefined));
  if (readOnly) return;
  runtime.emit({
    type: 'run_finished',
    runId,
    tenantId: own.tenantId,
    category: own.category,
    decision,
    decidedBy,
    failed: !answer,
    needsReview: reflection?.needsReview ?? false,
    heldOut,
    stored,
    durationMs: performance.now() - startedAt,
  });
  const meters = instruments();
  if (!meters) return;
  const labels = metricLabels(runtime, own.category, decision);
  if (decision === undefined) labels.decision = answer ? 'none' : 'failed';
  meters.runs.add(1, { ...labels, decided_by: decidedBy ?? 'none', stored, held_out: heldOut });
  for (const { code } of reflection?.issues ?? []) meters.flags.add(1, { category: labels.category, code });
  for (const { part } of degraded) meters.degraded.add(1, { category: labels.category, part });
}
