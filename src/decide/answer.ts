import type { Memory } from '../core/domain/memory.js';
import { messageOf } from '../core/errors.js';
import { checkId, checkObject, checkShare, invalid, optional } from '../core/input/arguments.js';
import { checkMetadata, toJson } from '../core/input/json.js';
import { cutTo, fitsIn, inKib, LIMITS } from '../core/input/limits.js';
import { scrubbed } from '../memory/scrubbed.js';
import type { Attempt } from './attempt.js';
import type { Issue } from './checks/reflection.js';
import { withoutBriefings } from './private-errors.js';
import { readDecision } from './read-decision.js';
import type { Finalize, Finalized } from './types.js';

/** What can be stored of a result, and the issues met in getting it. */
export interface Answer extends Finalized, Pick<Memory, 'by' | 'overruled'> {
  /** The model, when absent. */
  decidedBy?: 'rule' | 'estimate';
  issues: Issue[];
}

/** A result is read up to this size, and its start is stored. */
const MOST_RESULT_BYTES = LIMITS.responseBytes * 16;

/** Stands for a decision that is no word, so that a decision category flags it as unknown. */
const UNREADABLE = 'unreadable';

/** Never throws: the executor has returned, and nothing after that may cost the caller the result. */
export async function answerOf<T>(
  attempt: Attempt,
  result: T,
  context: string,
  finalize?: Finalize<T>,
): Promise<Answer> {
  const issues: Issue[] = [];
  try {
    if (finalize) return storable(attempt, withUsualNames(await finalize(result, context)));
  } catch (error) {
    issues.push({ code: 'finalize_failed', message: storableMessage(attempt, withoutBriefings(error, [context])) });
  }
  try {
    const response = toJson('The result', result, MOST_RESULT_BYTES);
    const answer = storable(attempt, { ...readDecision(result), response });
    return { ...answer, issues: [...issues, ...answer.issues] };
  } catch (error) {
    attempt.report({ part: 'response', reason: `The result was not stored. ${messageOf(error)}` });
    return { response: '', issues };
  }
}

/** So that `confidence` or `reason` is read from what `finalize` returns, as it is from a result. */
function withUsualNames(finalized: Finalized): Finalized {
  const { response, metadata } = checkObject('What finalize returns', finalized);
  return { response, metadata, ...readDecision(finalized) } as Finalized;
}

/** Throws only where there is no response. A wrong field beside it is left out, with an issue. */
export function storable(attempt: Attempt, finalized: Finalized): Answer {
  const given = checkObject('What finalize returns', finalized);
  if (typeof given.response !== 'string') throw invalid('response', 'a string', given.response);
  const room = roomForResponse(attempt.case.request);
  const response = redactedStart(attempt, given.response, room);
  if (!fitsIn(response, room) || given.response.length > 2 * room) {
    attempt.report({
      part: 'response',
      reason: `Only the first ${inKib(room)} of the response were stored.`,
    });
  }
  const issues: Issue[] = [];
  const field = <T>(
    name: string,
    check: (name: string, value: unknown) => T,
    code = 'finalize_failed',
  ): T | undefined => {
    try {
      return optional(name, given[name], check);
    } catch (error) {
      issues.push({ code, message: storableMessage(attempt, error) });
      return undefined;
    }
  };
  const checkReasons = (name: string, reasons: unknown): string[] => {
    if (!Array.isArray(reasons) || reasons.findIndex((reason) => typeof reason !== 'string') >= 0) {
      throw invalid(name, 'an array of strings', reasons);
    }
    const first = reasons
      .slice(0, LIMITS.reasons)
      .map((reason: string) => redactedStart(attempt, reason, LIMITS.reasonBytes));
    const kept = first.map((reason) => cutTo(reason, LIMITS.reasonBytes));
    if (reasons.length > first.length || first.some((reason, i) => reason !== kept[i])) {
      const limit = `${LIMITS.reasons} reasons of ${inKib(LIMITS.reasonBytes)} each`;
      attempt.report({ part: 'reasons', reason: `Only the first ${limit} were stored.` });
    }
    return kept;
  };
  const withRunMetadata = (name: string, own: unknown): Record<string, unknown> =>
    checkMetadata(name, { ...attempt.case.metadata, ...attempt.redact(checkMetadata(name, own)) });
  const checkDecision = (name: string, value: unknown): string | undefined => {
    if (value === null || value === '') return undefined;
    return attempt.redact(
      checkId(name, typeof value === 'boolean' || typeof value === 'number' ? String(value) : value),
    );
  };
  const mustDecide = given.decision !== undefined && attempt.runtime.category(attempt.case.category).adverseOutcomes;
  return {
    response: cutTo(response, room),
    confidenceScore: field('confidenceScore', checkShare, 'invalid_confidence'),
    decision: field('decision', checkDecision) ?? (mustDecide ? UNREADABLE : undefined),
    reasons: field('reasons', checkReasons),
    metadata: field('metadata', withRunMetadata),
    issues,
  };
}

/** The answer as it is stored. The checks read it before this, so that they see a reason that cites a hidden fact. */
export function withoutHiddenFacts({ runtime, case: own }: Attempt, answer: Answer): Answer {
  const category = runtime.category(own.category);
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

/** In whole KiB. */
function roomForResponse(request: string): number {
  const left = LIMITS.requestAndResponseBytes - (Buffer.byteLength(JSON.stringify(request)) - 2);
  return Math.min(LIMITS.responseBytes, left - (left % 1024));
}

/** Well past where the text will be cut, so that the cut cannot hide a number from redaction. */
function redactedStart({ redact }: Attempt, text: string, bytes: number): string {
  return redact(text.slice(0, 2 * bytes));
}

export function storableMessage(attempt: Attempt, error: unknown): string {
  try {
    return cutTo(attempt.clean(messageOf(error).slice(0, 2 * LIMITS.reasonBytes)), LIMITS.reasonBytes);
  } catch (hookFailure) {
    return messageOf(hookFailure);
  }
}
