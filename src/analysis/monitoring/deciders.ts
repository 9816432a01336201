import { mean, sum } from 'd3-array';
import { decisionOf } from '../../audit/decisions.js';
import { decisionMeaning } from '../../core/domain/vocabulary.js';
import type { CaseFilter, DecisionStep } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import { isLive } from '../../core/records/record.js';
import type { Category } from '../../core/runtime.js';
import { accepts, firstStep, type RunCount } from './counts.js';
import type { Monitoring, Overruling, TriageWatch } from './report.js';
import { sampleSize } from './sample.js';
import { wilson } from './statistics.js';
import { finalCounts, sumRows } from './totals.js';

/** The cost of a call is the mean of so many runs' decision records. */
const PRICED_RUNS = 100;

export type OverrulingKind = Omit<Overruling, 'cases' | 'right' | 'wrong' | 'unknown'>;

/** Who gave the final decisions, and whom they overruled. A part with nothing in it is left out. */
export function countDeciders(
  counts: readonly RunCount[],
  category: Category,
): Pick<Monitoring, 'decidedBy' | 'rules' | 'overrulings'> {
  const decidedBy = finalCounts(counts, (count) => (count.decision === undefined ? undefined : count.decidedBy));
  const rules = finalCounts(counts, (count) => (count.decidedBy === 'rule' ? count.decider : undefined));
  const overrulings = countOverrulings(counts, category);
  return {
    ...(Object.keys(decidedBy).length > 0 && { decidedBy }),
    ...(decidedBy.rule && { rules }),
    ...(overrulings.length > 0 && { overrulings }),
  };
}

/** Two words of one list, such as "approve" and "accept", are one decision. */
function agree(category: Category, a?: string, b?: string): boolean {
  if (a === b || a === undefined || b === undefined) return a === b;
  const meaning = decisionMeaning(category, a);
  return meaning !== 'unknown' && meaning === decisionMeaning(category, b);
}

/** Each step of a run that changed its decision. */
export function overrulingsOf(
  run: DecisionStep & Pick<RunCount, 'overruled'>,
  category: Category,
): { step: DecisionStep; kind: OverrulingKind }[] {
  return (run.overruled ?? []).flatMap((old, i, all) => {
    const step = all[i + 1] ?? run;
    if (!old.decidedBy || !step.decidedBy || agree(category, old.decision, step.decision)) return [];
    const who = { decidedBy: step.decidedBy, by: step.decider, over: old.decidedBy, overRule: old.decider };
    return { step, kind: { ...who, from: old.decision, to: step.decision } };
  });
}

function countOverrulings(counts: readonly RunCount[], category: Category): Overruling[] {
  const found = new Map<string, Overruling>();
  for (const count of counts.filter(({ final }) => final)) {
    for (const { step, kind } of overrulingsOf(count, category)) {
      const name = JSON.stringify(kind);
      const entry = found.get(name) ?? { ...kind, cases: 0, right: 0, wrong: 0, unknown: 0 };
      entry.cases += count.rows;
      // An outcome on another run of a case stops this one from maturing.
      const known = count.presumed ? Math.min(count.cases, count.rows) : count.rows;
      entry[judgeDecision(step, count, category)] += known;
      entry.unknown += count.rows - known;
      found.set(name, entry);
    }
  }
  return [...found].sort(([a, x], [b, y]) => y.cases - x.cases || a.localeCompare(b)).map(([, entry]) => entry);
}

/** Whether a decision proved right, by how the case ended, or else by a verdict on the same decision. */
function judgeDecision(step: DecisionStep, count: RunCount, category: Category): 'right' | 'wrong' | 'unknown' {
  const accepted = accepts(category, step);
  const verdict = agree(category, step.decision, count.decision) ? count.correct : undefined;
  const isRight = accepted === undefined || count.adverse === undefined ? verdict : accepted !== count.adverse;
  if (isRight === undefined) return 'unknown';
  return isRight ? 'right' : 'wrong';
}

/** Triage's savings and its agreement with the model. Undefined where it neither decided nor sampled a case. */
export async function watchTriage(
  store: Store,
  counts: readonly RunCount[],
  period: CaseFilter,
  category: Category,
): Promise<TriageWatch | undefined> {
  const settled = counts.filter((count) => firstStep(count).decidedBy === 'estimate');
  const sample = counts.filter(({ final, triageWould }) => final && triageWould !== undefined);
  const agreeing = sample.filter((count) => agree(category, firstStep(count).decision, count.triageWould));
  const [callsSaved, sampled, agreed] = [sumRows(settled), sumRows(sample), sumRows(agreeing)];
  if (callsSaved + sampled === 0) return undefined;
  const cost = await meanCost(store, period);
  return {
    callsSaved,
    ...(cost !== undefined && { moneySaved: callsSaved * cost }),
    sampled,
    agreed,
    ...(sampled > 0 && { agreement: wilson([agreed, sampled]) }),
  };
}

/**
 * The mean model cost of the latest runs, from before the period too. A run counts if every successful call has a cost.
 */
async function meanCost(store: Store, period: CaseFilter): Promise<number | undefined> {
  const rows = await store.cases({ ...period, since: undefined, order: 'newest', limit: sampleSize(store) });
  const latest = rows.filter((row) => firstStep(row).decidedBy === 'model').slice(0, PRICED_RUNS);
  const memories = await store.get(latest.map(({ key }) => key));
  const records = await store.get(memories.flatMap((memory) => memory?.audit ?? []));
  return mean(records.filter(isLive), (record) => {
    const { calls = [] } = decisionOf(record);
    const answered = calls.filter(({ success }) => success);
    const isKnown = answered.length > 0 && answered.every(({ cost }) => cost !== undefined);
    return isKnown ? sum(calls, ({ cost }) => cost) : undefined;
  });
}
