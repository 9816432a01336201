import { HindsightError } from '../errors.js';
import { checkBoolean, checkFunction, checkId, checkShare, fields, invalid } from '../input/arguments.js';
import type { Costs, Rule, TriageOptions } from './decision.js';
import { decisionMeaning, howToDeclareDecision, isDecisionCategory, type VocabularyOptions } from './vocabulary.js';

function orFunction<T>(check: (name: string, value: unknown) => T): (name: string, value: unknown) => T {
  return (name: string, value: unknown): T => (typeof value === 'function' ? (value as T) : check(name, value));
}

const checkRule = fields(
  { id: checkId, when: orFunction(checkFunction), decision: checkId, reason: orFunction(checkId), after: checkBoolean },
  ['id', 'when', 'decision', 'reason'],
);

export function checkRules(name: string, value: unknown): Rule[] {
  if (!Array.isArray(value)) throw invalid(name, 'an array of rules', value);
  const rules = value.map((rule, i) => checkRule(`${name}[${i}]`, rule) as unknown as Rule);
  const twice = rules.find(({ id }, i) => rules.findIndex((other) => other.id === id) < i);
  if (twice) throw new HindsightError('invalid_argument', `${name} has the id "${twice.id}" twice. Rename one.`);
  return rules;
}

/** A word that means nothing to the category would count as neither accepted nor refused, and reach no queue. */
export function checkRulesFit(name: string, category: VocabularyOptions & { rules?: readonly Rule[] }): void {
  const unknown = category.rules?.find(({ decision }) => decisionMeaning(category, decision) === 'unknown');
  if (!unknown || !isDecisionCategory(category)) return;
  throw new HindsightError(
    'invalid_argument',
    `${name} does not say what "${unknown.decision}", the decision of its rule "${unknown.id}", means. ${howToDeclareDecision(category)}`,
  );
}

function checkPrice(name: string, value: unknown): number {
  if (typeof value === 'number' && Number.isFinite(value) && value > 0) return value;
  throw invalid(name, 'a number above 0', value);
}

export const checkCosts = orFunction(
  fields({ acceptedBad: checkPrice, declinedGood: checkPrice }, ['acceptedBad', 'declinedGood']),
) as (name: string, value: unknown) => Costs;

export function checkTriage(name: string, value: unknown): boolean | TriageOptions {
  if (typeof value === 'boolean') return value;
  return fields({ acceptBelow: checkShare, declineAbove: checkShare, sample: checkShare })(name, value);
}
