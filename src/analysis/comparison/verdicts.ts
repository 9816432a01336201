import { sameLabel } from '../../core/domain/category.js';
import { firstDecision } from '../../core/domain/decision.js';
import type { Reflection } from '../../core/domain/memory.js';
import type { ModelCall } from '../../core/domain/model-call.js';
import { decisionMeaning, howToDeclareDecision, isDecisionCategory } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import type { Category } from '../../core/runtime.js';
import { tokenCost } from '../../routing/prices.js';
import type { StoredCase } from './past-cases.js';
import type { CompareOptions, Usage, Verdict } from './types.js';

export type Decided = Pick<Verdict, 'decision' | 'reasons' | 'decidedBy'> & { reflection?: Reflection };

/** Throws where the decision cannot be compared, so that it is never taken for a decline, or for no change. */
export function verdictOf(category: Category, whose: string, decided: Decided, model: Usage): Verdict {
  const { decision, reasons, decidedBy, reflection } = decided;
  if (decision === undefined)
    throw new HindsightError('invalid_argument', `${whose} names no decision. Return one, or pass finalize.`);
  const meaning = decisionMeaning(category, decision);
  if (meaning === 'unknown' && isDecisionCategory(category)) {
    const message = `${whose} has the undeclared decision ${JSON.stringify(decision)}. ${howToDeclareDecision(category)}`;
    throw new HindsightError('invalid_argument', message);
  }
  const flags = [...new Set(reflection?.issues.map(({ code }) => code))];
  return { decision, ...(meaning !== 'unknown' && { meaning }), reasons, decidedBy, flags, model };
}

export function recordedVerdict(
  category: Category,
  { memory, row, record }: StoredCase,
  prices: CompareOptions['prices'],
): Verdict {
  const model = usageOf(record?.calls ?? [], row.kind === 'run' && firstDecision(memory).decidedBy === 'model', prices);
  if (row.kind === 'case' && memory.decision === undefined) return { meaning: 'accept', flags: [], model };
  return verdictOf(category, 'The record', { ...memory, decidedBy: row.decidedBy }, model);
}

/** A person who replaced a run's decision would have replaced the same one of the candidate's, so that is no change. */
export function afterPerson(category: Category, { memory, row }: StoredCase, candidate: Verdict): Verdict {
  const replaced = memory.overruled?.findLast(({ decidedBy }) => decidedBy !== 'person')?.decision;
  if (row.kind !== 'run' || memory.decidedBy !== 'person' || replaced === undefined) return candidate;
  const isSame = candidate.meaning
    ? candidate.meaning === decisionMeaning(category, replaced)
    : sameLabel(candidate.decision ?? '', replaced);
  return isSame ? { ...verdictOf(category, 'The record', memory, candidate.model), flags: candidate.flags } : candidate;
}

/** A model that was `asked` and left no call has an unknown cost, which is not 0. */
export function usageOf(calls: readonly ModelCall[], asked: boolean, prices: CompareOptions['prices'] = {}): Usage {
  if (asked && calls.length === 0) return { calls: 0 };
  const priced = ({ model, tokens, success }: ModelCall): number | undefined => {
    const price = prices[model];
    if (price && tokens) return tokenCost({ price }, tokens);
    return success || tokens ? undefined : 0;
  };
  return totalUsage(calls.map((call) => ({ calls: 1, cost: call.cost ?? priced(call), latencyMs: call.latencyMs })));
}

export function totalUsage(usages: readonly Usage[]): Usage {
  const sum = (field: keyof Usage): number => usages.reduce((total, each) => total + (each[field] ?? Number.NaN), 0);
  const [cost, latencyMs] = [sum('cost'), sum('latencyMs')];
  return { calls: sum('calls'), ...(cost >= 0 && { cost }), ...(latencyMs >= 0 && { latencyMs }) };
}
