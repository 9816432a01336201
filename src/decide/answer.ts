import * as v from 'valibot';
import type { Memory, Reflection } from '../core/domain/memory.js';
import { messageOf } from '../core/errors.js';
import { checkMetadata, toJson } from '../core/input/json.js';
import { cutTo, fitsIn, inKib, LIMITS } from '../core/input/limits.js';
import { ID, OBJECT, parse, SHARE } from '../core/input/schema.js';
import { scrubbed } from '../memory/scrubbed.js';
import type { Attempt } from './attempt.js';
import { withoutBriefings } from './private-errors.js';
import type { Finalize, Finalized } from './types.js';

/** What can be stored of a result, and the issues met in getting it. */
export interface Answer extends Finalized, Pick<Memory, 'by' | 'overruled'> {
  /** The model, when absent. */
  decidedBy?: 'rule' | 'estimate';
  issues: Reflection['issues'];
}

/** Other names for the fields of a result. */
type FieldNames = Partial<Record<'decision' | 'confidence' | 'reasons', string>>;

/** A result is read up to this size, and its start is stored. */
const MOST_RESULT_BYTES = LIMITS.responseBytes * 16;

const STRING = v.string();
const STRINGS = v.array(STRING);

/** Replaces a decision that is not a string, so that a decision category flags it as unknown. */
const UNREADABLE = 'unreadable';

/** Never throws: the executor has returned, and nothing after that may cost the caller the result. */
export async function readAnswer<T>(
  attempt: Attempt,
  result: T,
  context: string,
  finalize?: Finalize<T>,
): Promise<Answer> {
  const issues: Reflection['issues'] = [];
  try {
    if (finalize) {
      const finalized = parse('What finalize returns', OBJECT, await finalize(result, context));
      // By name, since a spread would skip a class's getters.
      const { response, metadata } = finalized as Partial<Finalized>;
      // So that `confidence` or `reason` is read here as it is from a result.
      return storable(attempt, { response, metadata, ...readDecision(finalized) });
    }
  } catch (error) {
    issues.push({ code: 'finalize_failed', message: storableMessage(attempt, withoutBriefings(error, [context])) });
  }
  try {
    const response = result === undefined ? '' : toJson('The result', result, MOST_RESULT_BYTES);
    const answer = storable(attempt, { ...readDecision(result), response });
    return { ...answer, issues: [...issues, ...answer.issues] };
  } catch (error) {
    attempt.report({ part: 'response', reason: `The result was not stored. ${messageOf(error)}` });
    return { response: '', issues };
  }
}

/** Reads a result by the usual field names. A value of the wrong kind is passed on, for reflection to flag. */
export function readDecision(result: unknown, names: FieldNames = {}): Omit<Finalized, 'response'> {
  const values = (named: string | undefined, ...usual: string[]): unknown[] =>
    (named ? [named] : usual).map((name) => Object(result)[name]).filter((value) => value !== undefined);
  const isGiven = (value: unknown): boolean => value !== null && value !== '';
  const decisions = values(names.decision, 'decision', 'verdict');
  const reasons = values(names.reasons, 'reasons', 'reason').find(isGiven);
  return {
    // An empty decision is passed on too, for a decision category to flag.
    decision: (decisions.find(isGiven) ?? decisions[0]) as string,
    confidenceScore: values(names.confidence, 'confidenceScore', 'confidence_score', 'confidence').find(
      isGiven,
    ) as number,
    reasons: (typeof reasons === 'string' ? [reasons] : reasons) as string[],
  };
}

/** Throws only where there is no response. A wrong field beside it is left out, with an issue. */
export function storable(attempt: Attempt, given: Partial<Finalized>): Answer {
  const { redact, category, case: own } = attempt;
  const response = storableResponse(attempt, parse('response', STRING, given.response));
  const issues: Reflection['issues'] = [];
  const field = <T>(value: unknown, check: () => T, code = 'finalize_failed'): T | undefined => {
    try {
      return value === undefined ? undefined : check();
    } catch (error) {
      issues.push({ code, message: storableMessage(attempt, error) });
      return undefined;
    }
  };
  const { confidenceScore: score, decision, reasons, metadata } = given;
  const word = typeof decision === 'boolean' || typeof decision === 'number' ? String(decision) : decision;
  const unreadable = decision !== undefined && category.adverseOutcomes ? UNREADABLE : undefined;
  const withRunMetadata = (): Record<string, unknown> =>
    checkMetadata('metadata', { ...own.metadata, ...redact(checkMetadata('metadata', metadata)) });
  return {
    response,
    confidenceScore: field(score, () => parse('confidenceScore', SHARE, score), 'invalid_confidence'),
    decision: field(word || undefined, () => redact(parse('decision', ID, word))) ?? unreadable,
    reasons: field(reasons, () => storableReasons(attempt, parse('reasons', STRINGS, reasons))),
    metadata: field(metadata, withRunMetadata),
    issues,
  };
}

function storableResponse(attempt: Attempt, response: string): string {
  const left = LIMITS.requestAndResponseBytes - (Buffer.byteLength(JSON.stringify(attempt.case.request)) - 2);
  const room = Math.min(LIMITS.responseBytes, left - (left % 1024));
  const start = redactedStart(attempt.redact, response, room);
  if (!fitsIn(start, room) || response.length > 2 * room)
    attempt.report({ part: 'response', reason: `Only the first ${inKib(room)} of the response were stored.` });
  return cutTo(start, room);
}

function storableReasons({ redact, report }: Attempt, reasons: string[]): string[] {
  const first = reasons.slice(0, LIMITS.reasons).map((reason) => redactedStart(redact, reason, LIMITS.reasonBytes));
  if (reasons.length > first.length || !first.every((reason) => fitsIn(reason, LIMITS.reasonBytes))) {
    const limit = `${LIMITS.reasons} reasons of ${inKib(LIMITS.reasonBytes)} each`;
    report({ part: 'reasons', reason: `Only the first ${limit} were stored.` });
  }
  return first.map((reason) => cutTo(reason, LIMITS.reasonBytes));
}

/** The answer as it is stored. The checks read it before this, so that they see a reason that cites a hidden fact. */
export function withoutHiddenFacts({ category }: Attempt, answer: Answer): Answer {
  const { response, reasons, metadata, overruled } = answer;
  return {
    ...answer,
    response: category.scrub(response),
    // A rule's fixed wording, such as "Age: under 18", only looks like a fact.
    reasons: answer.decidedBy === 'rule' ? reasons : reasons?.map(category.scrub),
    overruled: overruled?.map((ruling) => ({ ...ruling, reasons: ruling.reasons?.map(category.scrub) })),
    metadata: scrubbed(metadata, category),
  };
}

/** Redacts twice as much as will be kept, so that the cut cannot hide a number from redaction. */
function redactedStart(redact: Attempt['redact'], text: string, bytes: number): string {
  return redact(text.slice(0, 2 * bytes));
}

export function storableMessage(attempt: Attempt, error: unknown): string {
  try {
    return cutTo(redactedStart(attempt.clean, messageOf(error), LIMITS.reasonBytes), LIMITS.reasonBytes);
  } catch (hookFailure) {
    return messageOf(hookFailure);
  }
}
