import type { Risk } from '../../core/domain/assessment.js';
import { costsOf, type TriageBounds, triageBounds } from '../../core/domain/cut-off.js';
import type { RuleInput, TraceStep } from '../../core/domain/decision.js';
import type { CheckedScope } from '../../core/domain/scope.js';
import { decisionMeaning, type VocabularyOptions, vocabulary } from '../../core/domain/vocabulary.js';
import { pastCase } from '../../core/horizon.js';
import { digest } from '../../core/records/digest.js';
import type { Category } from '../../core/runtime.js';
import type { Attempt } from '../attempt.js';

const DEFAULT_SAMPLE = 0.05;
/** The minimum for an estimate to decide alone: cases in all, cases of each ending, and AUC. */
const LEAST = { cases: 100, each: 20, auc: 0.6 };
/** One-sided, at 95%. */
const Z = 1.645;

export type TriageInput = Partial<Pick<RuleInput, 'facts' | 'risk' | 'previous' | 'evidenceMissing'>>;

/**
 * Where it `decided`, no model is called, and `reasons` are the decision's. Where it `sampled`, its `decision` is the
 * memory's `triageWould`.
 */
export interface TriageResult {
  trace: TraceStep;
  reasons: string[];
}

export type Side = 'accept' | 'adverse';

/** The side of the cut-off that triage picks, or why the case is left to the model. */
type Leaning = { side: Side } | { side?: undefined; why: string };

/** What the estimate makes of a case that no rule has decided. Absent where triage is off. It never throws. */
export function triage(attempt: Attempt, input: TriageInput): TriageResult | undefined {
  const { category } = attempt;
  if (!category.triage) return undefined;
  const passed = (note: string): TriageResult => ({ trace: { step: 'triage', found: 'passed', note }, reasons: [] });
  if (category.shadow) return passed('The category is in shadow.');
  if (attempt.monitored.arm?.heldOut) return passed('The case is held out.');
  // In a case with facts, only attachments have a digest.
  if (input.risk && (attempt.case.inputs ?? attempt.outer?.case.inputs))
    return passed('The estimate cannot read its attachments.');
  const bounds = triageBounds(category, costsOf(category, input.facts));
  if (!bounds) return passed('costs threw, or gave no two prices above 0 that fit the bounds.');
  const leaning = pickSide(category, input, bounds);
  if (!leaning.side) return passed(leaning.why);

  const accepts = leaning.side === 'accept';
  const drawnBy = attempt.case.caseId ?? pastCase()?.runId ?? attempt.runId;
  const found = isSampled(category, attempt.case, drawnBy) ? 'sampled' : 'decided';
  // A bound that follows from a function of the facts would give a fact away.
  const note = accepts ? 'The risk is below acceptBelow.' : 'The risk is above declineAbove.';
  return {
    trace: { step: 'triage', found, decision: wordFor(category, leaning.side), note },
    reasons: accepts ? [] : [...(input.risk?.reasons ?? [])],
  };
}

/** The first decision word for a side, as the settings spell it. */
export function wordFor(category: VocabularyOptions, side: Side): string {
  const declared = side === 'accept' ? category.acceptDecisions : category.adverseDecisions;
  return declared?.[0] ?? vocabulary(category).decisions[side][0] ?? side;
}

/** The part of triage that depends on the bounds, so that a backtest can try others. */
export function pickSide(
  category: VocabularyOptions,
  { risk, evidenceMissing, previous }: TriageInput,
  bounds: TriageBounds,
): Leaning {
  if (evidenceMissing) return { why: 'Evidence is missing.' };
  if (!risk) return { why: 'There is no risk estimate.' };
  if (risk.unusual.length > 0) return { why: 'The case is unlike those that the estimate learned from.' };
  const accepts = risk.probability < bounds.acceptBelow;
  if (!accepts && !(risk.probability > bounds.declineAbove)) return { why: 'The risk is near the cut-off.' };
  const why = whyUntrusted(risk, accepts ? bounds.acceptBelow : 1 - bounds.declineAbove);
  if (why) return { why };
  if (!accepts && risk.reasons.length === 0) return { why: 'The estimate has no reason to give for a decline.' };
  const side = accepts ? 'accept' : 'adverse';
  if (previous?.decidedBy === 'person' && decisionMeaning(category, previous.decision ?? '') !== side)
    return { why: 'A person has decided this case otherwise.' };
  return { side };
}

/** Why an estimate cannot be trusted to be wrong in under `errorRate` of the cases that it settles. */
function whyUntrusted({ cases, overall, auc }: Risk, errorRate: number): string | undefined {
  // The rule of three: even n cases without an error show only that the rate is below 3 / n.
  if (cases < Math.max(LEAST.cases, 3 / errorRate)) return 'The estimate has learned from too few outcomes.';
  const rarer = Math.round(cases * Math.min(overall, 1 - overall));
  if (rarer < LEAST.each) return 'The estimate has learned from too few outcomes of one kind.';
  // No AUC has a larger standard error than this.
  const isTelling = auc - Z * Math.sqrt((auc * (1 - auc)) / rarer) >= LEAST.auc;
  return isTelling ? undefined : 'The estimate has not shown that it ranks cases well above chance.';
}

/** Whether a case is in triage's sample, by a hash independent of the holdout's. A larger share only adds cases. */
export function isSampled({ triage: options }: Category, scope: CheckedScope, caseId: string): boolean {
  const { sample = DEFAULT_SAMPLE } = typeof options === 'object' ? options : {};
  const hash = digest('triage', scope.tenantId, scope.category, caseId);
  return Number.parseInt(hash.slice(0, 8), 16) / 2 ** 32 < sample;
}
