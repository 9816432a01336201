import type { AfterRuleInput, Rule, RuleInput } from '../../core/domain/decision.js';
import { decisionMeaning } from '../../core/domain/vocabulary.js';
import { withoutWrites } from '../../core/read-only.js';
import { within } from '../../core/time.js';
import type { Attempt } from '../attempt.js';
import { reasonsOf } from './reasons.js';
import { watchUnstored } from './unstored.js';

/** Its message is the package's own, and so holds no fact. */
class Unchecked extends Error {}

/** `failure` says why the rule could not be checked. Neither is present where it does not hold. */
export interface Finding {
  reasons?: string[];
  failure?: string;
}

/** Never throws. `absent` names the evidence that the case should have had, and lacks. */
export async function checkRule(
  attempt: Attempt,
  rule: Rule,
  input: RuleInput | AfterRuleInput,
  absent: readonly string[],
): Promise<Finding> {
  const { runtime, category, runId, signal, readOnly, case: own } = attempt;
  const lacked = new Set<string>();
  const unstored = watchUnstored(category, rule);
  // A copy for each call, so that no rule changes what another, or the executor, gets.
  const copy = (): AfterRuleInput =>
    new Proxy({ ...structuredClone(input), ...(signal && { signal }) } as AfterRuleInput, {
      get: (target: AfterRuleInput, name: keyof AfterRuleInput): unknown => {
        if (absent.includes(name)) lacked.add(name);
        return name === 'facts' && unstored ? unstored.facts(target.facts) : target[name];
      },
    });
  const check = async (): Promise<Finding> => {
    const holds = await inTime(attempt, rule.when(copy()));
    // Absent evidence reads as a low risk, or as no history, so it can clear nobody.
    const clears = Boolean(holds) === (decisionMeaning(category, rule.decision) === 'accept');
    if (clears && lacked.size > 0) throw new Unchecked(`It reads ${[...lacked].join(' and ')}, which the case lacks.`);
    if (!holds) return {};
    const { reason, decision } = rule;
    if (typeof reason === 'string') return { reasons: [reason] };
    const reasons = await inTime(attempt, reasonsOf(attempt, decision, reason, copy));
    return { reasons: reasons.map(category.scrub) };
  };
  try {
    const finding = await (readOnly ? withoutWrites(check) : check());
    return unstored?.finding() ?? finding;
  } catch (error) {
    const recorded = unstored?.finding();
    if (recorded) return recorded;
    runtime.emit({ type: 'rule_failed', runId, category: own.category, id: rule.id, error });
    if (error instanceof Unchecked) return { failure: error.message };
    // Its message may quote an excluded fact in any wording.
    return { failure: 'It threw, or gave no reason. The event "rule_failed" has the error.' };
  }
}

function inTime<T>({ runtime: { deadlineMs }, signal }: Attempt, value: T): T | Promise<T> {
  if (typeof Object(value).then !== 'function') return value;
  const late = (): never => {
    throw new Unchecked(signal?.aborted ? 'The run was aborted.' : `It took over deadlineMs, ${deadlineMs} ms.`);
  };
  return within(deadlineMs, Promise.resolve(value), late, signal);
}
