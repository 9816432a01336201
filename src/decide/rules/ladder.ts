import { sameLabel } from '../../core/domain/category.js';
import type { AfterRuleInput, Rule, RuleInput } from '../../core/domain/decision.js';
import { decisionMeaning, normalizeWord, vocabulary } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import type { Category, Runtime } from '../../core/runtime.js';
import { type Answer, storable } from '../answer.js';
import type { Attempt } from '../attempt.js';
import type { Gathered } from '../gather.js';
import { checkRule } from './rule.js';
import { triage } from './triage.js';

/** For the applicant, to whom a rule's fault means nothing. */
const UNCHECKED = 'A required check could not be completed';

export function hasLadder({ rules, triage }: Pick<Category, 'rules' | 'triage'>): boolean {
  return Boolean(rules?.length || triage);
}

/** For a way in that can neither skip the model nor overrule it. */
export function refuseLadder(runtime: Runtime, category: string, way: string): void {
  if (!hasLadder(runtime.category(category))) return;
  throw new HindsightError(
    'invalid_argument',
    `The category "${category}" has rules or triage, which ${way} cannot apply. Decide its cases with hindsight.run, runWithHindsight or defineHindsightFlow.`,
  );
}

/** A copy, since the executor may change its own before the last rule is checked. */
export function ruleInput({ allFacts: facts, case: own }: Attempt, { given }: Gathered): RuleInput {
  const { risk, links, previous, memories, evidenceMissing } = given;
  const { request, policyVersion, subjectId, caseId } = own;
  const current = { request, facts: own.facts, policyVersion, subjectId, caseId };
  return structuredClone({ facts, risk, links, previous, memories, current, evidenceMissing });
}

/** Who decides one attempt, if not the model. What each step finds goes to the attempt's trace. */
export class Ladder {
  private readonly category: Category;

  constructor(
    private readonly attempt: Attempt,
    private readonly input: RuleInput,
    private readonly absent: Gathered['absent'],
  ) {
    this.category = attempt.runtime.category(attempt.case.category);
  }

  /** The answer, where the case needs no model. */
  async before(): Promise<Answer | undefined> {
    const ruled = await this.firstThatHolds();
    if (ruled) return ruled;
    const triaged = triage(this.attempt, this.input);
    if (triaged) this.attempt.trace.push(triaged.trace);
    if (triaged?.trace.found !== 'decided') return undefined;
    const { trace, reasons } = triaged;
    return { ...storable(this.attempt, { response: '', decision: trace.decision, reasons }), decidedBy: 'estimate' };
  }

  /** The answer that stands, given the first one. */
  async after(answer: Answer): Promise<Answer> {
    if (answer.decidedBy === 'rule') return answer;
    const ruled = await this.firstThatHolds(answer);
    if (!ruled) return answer;
    const { decision, reasons, decidedBy = 'model' } = answer;
    const at = new Date(this.attempt.runtime.now()).toISOString();
    return {
      ...answer,
      decision: ruled.decision,
      reasons: ruled.reasons,
      decidedBy: 'rule',
      by: ruled.by,
      overruled: [{ decision, reasons, decidedBy, at }],
    };
  }

  /** Once a rule has failed, only a refusal or a referral can stand. */
  private async firstThatHolds(answer?: Answer): Promise<Answer | undefined> {
    const { attempt, category } = this;
    const stops = (decision = ''): boolean => ['adverse', 'refer'].includes(decisionMeaning(category, decision));
    let failed: Rule | undefined;
    for (const rule of category.rules?.filter(({ after = false }) => after === Boolean(answer)) ?? []) {
      const { id, decision } = rule;
      const input = answer ? { ...this.input, answer: this.shownTo(rule, answer) } : this.input;
      const { reasons, failure } = await checkRule(attempt, rule, input, this.absent);
      const step = { step: 'rule', id, ...(answer && { after: true as const }) } as const;
      if (failure) {
        failed ??= rule;
        attempt.trace.push({ ...step, found: 'failed', note: failure });
      } else if (!reasons) {
        attempt.trace.push({ ...step, found: 'passed' });
      } else if (failed && !stops(decision)) {
        attempt.trace.push({ ...step, found: 'passed', note: 'It holds, but an earlier rule failed.' });
        break;
      } else {
        attempt.trace.push({ ...step, found: 'decided', decision });
        return this.ruling(id, decision, reasons);
      }
    }
    if (!failed || stops(answer?.decision)) return undefined;
    const { refer } = vocabulary(category).decisions;
    const referral = category.referDecisions?.[0] ?? refer.find((word) => word === 'refer') ?? refer[0] ?? 'refer';
    return this.ruling(failed.id, referral, [UNCHECKED]);
  }

  private ruling(by: string, decision: string, reasons: string[]): Answer {
    return { ...storable(this.attempt, { response: '', decision, reasons }), decidedBy: 'rule', by };
  }

  /** A model's "Approve" must not slip past a rule that looks for "approve", so the word is spelt as the settings do. */
  private shownTo(rule: Rule, { decision, reasons, confidenceScore }: Answer): AfterRuleInput['answer'] {
    if (decision === undefined) return { reasons, confidenceScore };
    const { acceptDecisions = [], referDecisions = [], adverseDecisions = [] } = this.category;
    const declared = [...acceptDecisions, ...referDecisions, ...adverseDecisions].find((word) =>
      sameLabel(word, decision),
    );
    const isLowerCase = rule.decision === normalizeWord(rule.decision);
    return { decision: declared ?? (isLowerCase ? normalizeWord(decision) : decision), reasons, confidenceScore };
  }
}
