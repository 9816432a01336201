import { isDeepStrictEqual } from 'node:util';
import type { AfterRuleInput, Rule } from '../../core/domain/decision.js';
import { decisionMeaning } from '../../core/domain/vocabulary.js';
import { isPlainObject } from '../../core/input/facts.js';
import { invalid } from '../../core/input/schema.js';
import type { Attempt } from '../attempt.js';

/** A rule's reasons, with no value of a fact that the category leaves out. */
export async function reasonsOf(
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
  const values = hiddenIn(input().facts, attempt.facts).sort((a, b) => b.length - a.length);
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
function hiddenIn(all: unknown, allowed: unknown): string[] {
  if (Array.isArray(all) || isPlainObject(all))
    return Object.entries(all).flatMap(([key, part]) => hiddenIn(part, Object(allowed)[key]));
  if (allowed !== undefined || all === null || all === undefined) return [];
  const ofDate = all instanceof Date ? [all.toJSON(), all.toJSON().slice(0, 10), all.toLocaleDateString()] : [];
  return [String(all).trim(), all.toLocaleString().trim(), ...ofDate].filter(Boolean);
}

function withoutValue(text: string, value: string): string {
  const literal = value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const part = /^\d/.test(value) ? '\\d' : '[a-z]';
  return text.replace(new RegExp(`(?<!${part})${literal}(?!${part})`, 'gi'), '[excluded]');
}
