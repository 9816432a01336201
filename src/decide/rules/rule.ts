import { isDeepStrictEqual } from 'node:util';
import type { AfterRuleInput, Rule, RuleInput } from '../../core/domain/decision.js';
import { decisionMeaning } from '../../core/domain/vocabulary.js';
import { isPlainObject } from '../../core/input/facts.js';
import { invalid } from '../../core/input/schema.js';
import { withoutWrites } from '../../core/read-only.js';
import { within } from '../../core/time.js';
import type { Attempt } from '../attempt.js';

/** Its message is the package's own, and so holds no fact. */
class Unchecked extends Error {}

/** `failure` says why the rule could not be checked. Neither field is present where it does not match. */
interface RuleResult {
  reasons?: string[];
  failure?: string;
}

/** Never throws. `absent` names the evidence that the case should have had, and lacks. */
export async function checkRule(
  attempt: Attempt,
  rule: Rule,
  input: RuleInput | AfterRuleInput,
  absent: readonly string[],
): Promise<RuleResult> {
  const { runtime, category, runId, signal, readOnly, recorded } = attempt;
  const lacked = new Set<string>();
  let readsUnstored = false;
  const noteMissing = (fact: string): void => {
    readsUnstored ||= !category.allows(fact);
  };
  // A copy for each call, so that no rule changes what another, or the executor, gets.
  const copy = (): AfterRuleInput =>
    new Proxy({ ...structuredClone(input), ...(signal && { signal }) } as AfterRuleInput, {
      get: (target: AfterRuleInput, name: keyof AfterRuleInput): unknown => {
        if (absent.includes(name)) lacked.add(name);
        return name === 'facts' && recorded ? watchMissing(target.facts, noteMissing) : target[name];
      },
    });
  const check = async (): Promise<RuleResult> => {
    const holds = await inTime(attempt, rule.when(copy()));
    // Missing evidence looks like low risk or no history, so it must not count in the case's favour.
    const clears = Boolean(holds) === (decisionMeaning(category, rule.decision) === 'accept');
    if (clears && lacked.size > 0) throw new Unchecked(`It reads ${[...lacked].join(' and ')}, which the case lacks.`);
    if (!holds) return {};
    const { reason, decision } = rule;
    if (typeof reason === 'string') return { reasons: [reason] };
    const reasons = await inTime(attempt, maskedReasons(attempt, decision, reason, copy));
    return { reasons: reasons.map(category.scrub) };
  };
  const [checked] = await Promise.allSettled([readOnly ? withoutWrites(check) : check()]);
  // In a stored case, a rule that reads a fact which was never stored would silently pass, so its recorded finding is
  // used.
  if (recorded && readsUnstored) {
    recorded.rules.add(rule.id);
    const rulings = [recorded.memory, ...(recorded.memory.overruled ?? [])];
    const ruling = rulings.find(({ decidedBy, by }) => decidedBy === 'rule' && by === rule.id);
    return ruling ? { reasons: ruling.reasons ?? [] } : {};
  }
  if (checked.status === 'fulfilled') return checked.value;
  const error = checked.reason;
  runtime.emit({ type: 'rule_failed', runId, category: attempt.case.category, id: rule.id, error });
  if (error instanceof Unchecked) return { failure: error.message };
  // Its message may quote an excluded fact in any wording.
  return { failure: 'It threw, or gave no reason. The event "rule_failed" has the error.' };
}

/** Tells `onMissing` the dotted name of each fact that is read and is not there. */
function watchMissing(facts: object, onMissing: (fact: string) => void, parent = ''): object {
  return new Proxy(facts, {
    get: (target: object, key: string | symbol): unknown => {
      const value = Reflect.get(target, key);
      if (typeof key === 'symbol') return value;
      if (!(key in target)) onMissing(parent + key);
      return isPlainObject(value) ? watchMissing(value, onMissing, `${parent}${key}.`) : value;
    },
  });
}

function inTime<T>({ runtime: { deadlineMs }, signal }: Attempt, value: T): T | Promise<T> {
  if (typeof Object(value).then !== 'function') return value;
  const late = (): never => {
    throw new Unchecked(signal?.aborted ? 'The run was aborted.' : `It took over deadlineMs, ${deadlineMs} ms.`);
  };
  return within(deadlineMs, Promise.resolve(value), late, signal);
}

/** A rule's reasons, with no value of a fact that the category leaves out. */
async function maskedReasons(
  attempt: Attempt,
  decision: string,
  reason: Exclude<Rule['reason'], string>,
  input: () => AfterRuleInput,
): Promise<string[]> {
  const given = await reason(input());
  const reasons = [given].flat();
  const isOwed = decisionMeaning(attempt.category, decision) === 'adverse';
  if ((isOwed && reasons.length === 0) || reasons.some((each) => typeof each !== 'string' || !each.trim()))
    throw invalid('What reason returns', 'a text, or a list of texts', given);
  const values = hiddenValues(input().facts, attempt.facts).sort((a, b) => b.length - a.length);
  const masked = reasons.map((each) => values.reduce(withoutValue, each));
  if (isDeepStrictEqual(masked, reasons)) return reasons;
  try {
    // The 2 of "2 late payments" is no secret just because the applicant has 2 children.
    const allowed = Object.assign(input(), { facts: structuredClone(attempt.facts) });
    return isDeepStrictEqual(await reason(allowed), given) ? reasons : masked;
  } catch {
    // It cannot be worded without the excluded facts.
    return masked;
  }
}

/** The usual ways to write each value that `all` has and `allowed` lacks. */
function hiddenValues(all: unknown, allowed: unknown): string[] {
  if (Array.isArray(all) || isPlainObject(all))
    return Object.entries(all).flatMap(([key, part]) => hiddenValues(part, Object(allowed)[key]));
  if (allowed !== undefined || all === null || all === undefined) return [];
  const ofDate = all instanceof Date ? [all.toJSON(), all.toJSON().slice(0, 10), all.toLocaleDateString()] : [];
  return [String(all).trim(), all.toLocaleString().trim(), ...ofDate].filter(Boolean);
}

function withoutValue(text: string, value: string): string {
  const literal = value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const part = /^\d/.test(value) ? '\\d' : '[a-z]';
  return text.replace(new RegExp(`(?<!${part})${literal}(?!${part})`, 'gi'), '[excluded]');
}
