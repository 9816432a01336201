// Who decides an attempt, if not the model. What each step finds goes to the attempt's trace.

import { sameLabel } from '../../core/domain/category.js';
import type { AfterRuleInput, Rule } from '../../core/domain/decision.js';
import { decisionMeaning, normalizeWord, vocabulary } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import type { Category } from '../../core/runtime.js';
import { type Answer, storable } from '../answer.js';
import type { Attempt } from '../attempt.js';
import { stage } from '../telemetry.js';
import type { Briefing } from '../types.js';
import { checkRule } from './rule.js';
import { triage } from './triage.js';

/** The reason given to the applicant when a rule fails. */
const UNCHECKED = 'A required check could not be completed';

export function hasLadder({ rules, triage }: Pick<Category, 'rules' | 'triage'>): boolean {
  return Boolean(rules?.length || triage);
}

export function hasAfterRules({ rules = [] }: Category): boolean {
  return rules.some(({ after }) => after);
}

/** Throws if the category has rules or triage, for an entry point that can neither skip nor overrule the model. */
export function refuseLadder(name: string, category: Category, way: string): void {
  if (!hasLadder(category)) return;
  throw new HindsightError(
    'invalid_argument',
    `The category "${name}" has rules or triage, which ${way} cannot apply. Decide its cases with hindsight.run, runWithHindsight or defineHindsightFlow.`,
  );
}

/** The answer of a rule or of the estimate, where the case needs no model. */
export async function beforeModel(attempt: Attempt, { evidence, absent }: Briefing): Promise<Answer | undefined> {
  if (!hasLadder(attempt.category)) return undefined;
  const { risk, links, previous, memories, evidenceMissing } = evidence;
  const { request, facts, policyVersion, subjectId, caseId } = attempt.case;
  const current = { request, facts, policyVersion, subjectId, caseId };
  // A copy, since the executor may change its own before the last rule is checked.
  const input = structuredClone({ facts: attempt.allFacts, risk, links, previous, memories, current, evidenceMissing });
  const rules = { input, absent };
  attempt.rules = rules;
  const decide = async (): Promise<Answer | undefined> => {
    const ruled = await firstThatHolds(attempt, rules);
    if (ruled) return ruled;
    const { trace, reasons } = triage(attempt, input) ?? {};
    if (trace) attempt.trace.push(trace);
    return trace?.found === 'decided' ? answerBy(attempt, 'estimate', trace.decision, reasons) : undefined;
  };
  return stage(attempt, 'rules', decide, () => attempt.trace);
}

/** Applies the after-rules to the first answer, and returns the final one. */
export async function afterModel(attempt: Attempt, answer: Answer): Promise<Answer> {
  const { rules, trace } = attempt;
  if (!rules || answer.decidedBy === 'rule') return answer;
  const decide = (): Promise<Answer | undefined> => firstThatHolds(attempt, rules, answer);
  const ruled = await stage(attempt, 'rules', decide, () => trace);
  if (!ruled) return answer;
  const { decision, reasons, decidedBy = 'model' } = answer;
  const overruled: Answer['overruled'] = [
    { decision, reasons, decidedBy, at: new Date(attempt.runtime.now()).toISOString() },
  ];
  return { ...answer, decision: ruled.decision, reasons: ruled.reasons, decidedBy: 'rule', by: ruled.by, overruled };
}

export function answerBy(attempt: Attempt, who: Answer['decidedBy'], decision?: string, reasons?: string[]): Answer {
  return { ...storable(attempt, { response: '', decision, reasons }), decidedBy: who };
}

/** The first matching rule's answer. Once a rule has failed, only a refusal or a referral is allowed. */
async function firstThatHolds(
  attempt: Attempt,
  { input, absent }: NonNullable<Attempt['rules']>,
  answer?: Answer,
): Promise<Answer | undefined> {
  const { category, trace } = attempt;
  const stops = (decision = ''): boolean => ['adverse', 'refer'].includes(decisionMeaning(category, decision));
  let failed: Rule | undefined;
  for (const rule of category.rules?.filter(({ after = false }) => after === Boolean(answer)) ?? []) {
    const { id, decision } = rule;
    const shown = answer ? { ...input, answer: answerShownTo(rule, category, answer) } : input;
    const { reasons, failure } = await checkRule(attempt, rule, shown, absent);
    const step = { step: 'rule', id, ...(answer && { after: true as const }) } as const;
    if (failure) {
      failed ??= rule;
      trace.push({ ...step, found: 'failed', note: failure });
    } else if (!reasons) {
      trace.push({ ...step, found: 'passed' });
    } else if (failed && !stops(decision)) {
      trace.push({ ...step, found: 'passed', note: 'It holds, but an earlier rule failed.' });
      break;
    } else {
      trace.push({ ...step, found: 'decided', decision });
      return { ...answerBy(attempt, 'rule', decision, reasons), by: id };
    }
  }
  if (!failed || stops(answer?.decision)) return undefined;
  const { refer } = vocabulary(category).decisions;
  const referral = category.referDecisions?.[0] ?? refer.find((word) => word === 'refer') ?? refer[0] ?? 'refer';
  return { ...answerBy(attempt, 'rule', referral, [UNCHECKED]), by: failed.id };
}

/** A model's "Approve" must not slip past a rule that looks for "approve", so the word is spelt as the settings do. */
function answerShownTo(rule: Rule, category: Category, answer: Answer): AfterRuleInput['answer'] {
  const { decision, reasons, confidenceScore } = answer;
  if (decision === undefined) return { reasons, confidenceScore };
  const { acceptDecisions = [], referDecisions = [], adverseDecisions = [] } = category;
  const words = [...acceptDecisions, ...referDecisions, ...adverseDecisions];
  const usual = rule.decision === normalizeWord(rule.decision) ? normalizeWord(decision) : decision;
  return { decision: words.find((word) => sameLabel(word, decision)) ?? usual, reasons, confidenceScore };
}
