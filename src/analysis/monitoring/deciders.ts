import { decisionMeaning } from '../../core/domain/vocabulary.js';
import type { Step } from '../../core/ports/cases.js';
import type { Category } from '../../core/runtime.js';
import { accepts, type RunCount } from './counts.js';
import type { Monitoring, Overruling } from './report.js';
import { finalCounts } from './totals.js';

export type OverrulingKind = Omit<Overruling, 'cases' | 'right' | 'wrong' | 'unknown'>;

/** Who gave the final decisions, and whom they overruled. A part with nothing in it is left out. */
export function decidersOf(
  counts: readonly RunCount[],
  category: Category,
): Pick<Monitoring, 'decidedBy' | 'rules' | 'overrulings'> {
  const decidedBy = finalCounts(counts, (count) => (count.decision === undefined ? undefined : count.decidedBy));
  const rules = finalCounts(counts, (count) => (count.decidedBy === 'rule' ? count.decider : undefined));
  const overrulings = overrulingsIn(counts, category);
  return {
    ...(Object.keys(decidedBy).length > 0 && { decidedBy }),
    ...(decidedBy.rule && { rules }),
    ...(overrulings.length > 0 && { overrulings }),
  };
}

/** Two words of one list, such as "approve" and "accept", are one decision. */
export function agree(category: Category, a?: string, b?: string): boolean {
  if (a === b || a === undefined || b === undefined) return a === b;
  const meaning = decisionMeaning(category, a);
  return meaning !== 'unknown' && meaning === decisionMeaning(category, b);
}

/** Each step of a run that changed its decision. */
export function overrulingsOf(
  run: Step & Pick<RunCount, 'overruled'>,
  category: Category,
): { step: Step; kind: OverrulingKind }[] {
  return (run.overruled ?? []).flatMap((old, i, all) => {
    const step = all[i + 1] ?? run;
    if (!old.decidedBy || !step.decidedBy || agree(category, old.decision, step.decision)) return [];
    const who = { decidedBy: step.decidedBy, by: step.decider, over: old.decidedBy, overRule: old.decider };
    return { step, kind: { ...who, from: old.decision, to: step.decision } };
  });
}

function overrulingsIn(counts: readonly RunCount[], category: Category): Overruling[] {
  const found = new Map<string, Overruling>();
  for (const count of counts.filter(({ final }) => final)) {
    for (const { step, kind } of overrulingsOf(count, category)) {
      const name = JSON.stringify(kind);
      const entry = found.get(name) ?? { ...kind, cases: 0, right: 0, wrong: 0, unknown: 0 };
      entry.cases += count.rows;
      // News in another run of a case stops this one from maturing.
      const known = count.presumed ? Math.min(count.cases, count.rows) : count.rows;
      entry[proofOf(step, count, category)] += known;
      entry.unknown += count.rows - known;
      found.set(name, entry);
    }
  }
  return [...found].sort(([a, x], [b, y]) => y.cases - x.cases || a.localeCompare(b)).map(([, entry]) => entry);
}

/** By how the case ended, or else by a verdict on the same decision. */
function proofOf(step: Step, count: RunCount, category: Category): 'right' | 'wrong' | 'unknown' {
  const accepted = accepts(category, step);
  const verdict = agree(category, step.decision, count.decision) ? count.correct : undefined;
  const isRight = accepted === undefined || count.adverse === undefined ? verdict : accepted !== count.adverse;
  if (isRight === undefined) return 'unknown';
  return isRight ? 'right' : 'wrong';
}
