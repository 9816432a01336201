import { deciderName } from '../../../analysis/monitoring/describe.js';
import type { TraceStep } from '../../../core/domain/decision.js';
import type { Ruling } from '../../../core/domain/memory.js';
import { badge, type Content, card, NONE, table, time } from '../parts.js';
import { reasonList } from './decision-parts.js';

/** Every decision on a case, the final one last. Nothing where the model's is the only one. */
export function rulingsCard(rulings: readonly Ruling[]): Content {
  const rows = rulings.map((each, i) => [
    deciderName(each.decidedBy, each.by),
    [each.decision ?? NONE, ' ', i < rulings.length - 1 && badge('replaced', 'warn')],
    reasonList(each) || NONE,
    time(each.at),
  ]);
  const isPlain = rulings.every(({ decidedBy }) => decidedBy === 'model');
  return !isPlain && card('Who decided', table(['Who', 'Decision', 'Reasons', 'Time'], rows));
}

export function traceCard(trace: readonly TraceStep[] = []): Content {
  const rows = trace.map(({ step, id, after, found, decision, note }) => [
    [step, ' ', id, after && ', after the model'],
    [badge(found, found === 'failed' ? 'bad' : 'plain'), decision],
    note ?? NONE,
  ]);
  return rows.length > 0 && card('Rules and triage', table(['Step', 'Found', 'Why'], rows));
}
