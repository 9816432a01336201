import * as v from 'valibot';
import { parseCall } from '../../core/domain/call-options.js';
import type { Statement } from '../../core/domain/decision.js';
import type { Memory } from '../../core/domain/memory.js';
import { decisionMeaning, howToDeclareDecision } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import { type Input, invalid, options } from '../../core/input/schema.js';
import type { Runtime } from '../../core/runtime.js';
import { isSpecific } from '../checks/adverse-action.js';
import { asFinal, CASE_REFERENCE, type CaseReference, finalMemory } from '../person/final-decision.js';
import { FORMATS } from './formats.js';
import { authorOf, usableReasons } from './reasons.js';

const NOTICE_QUERY = options({
  ...CASE_REFERENCE.entries,
  /** "markdown" when absent. */
  format: v.optional(v.picklist(['markdown', 'text', 'html']), 'markdown'),
});

export type NoticeQuery = Input<typeof NOTICE_QUERY>;

function usualWording({ caseId, decision, reasons, date }: Statement): (string | string[])[] {
  const why = reasons.length > 0 ? ['The main reasons:', reasons] : [];
  return ['Notice of our decision', `Reference: ${caseId}`, `Date: ${date}`, `Decision: ${decision}`, ...why];
}

export async function notice(runtime: Runtime, query: NoticeQuery): Promise<string> {
  const { format } = parseCall('notice', NOTICE_QUERY, query);
  const { title, blocks } = await wordedNotice(runtime, query);
  return FORMATS[format](title, blocks);
}

/** `leftOut` has the decision's reasons that the notice does not give. */
export async function wordedNotice(
  runtime: Runtime,
  query: CaseReference,
): Promise<{ title: string; blocks: (string | string[])[]; leftOut: string[] }> {
  const memory = await finalMemory(runtime, query);
  const statement = await statementOf(runtime, memory);
  const worded = (runtime.category(query.category).notice ?? usualWording)(statement);
  const [title, ...blocks] = Array.isArray(worded) ? worded : [];
  if (typeof title !== 'string' || blocks.flat().some((text) => typeof text !== 'string'))
    throw invalid(
      "What the category's notice returns",
      'an array of a title, and then strings or lists of them',
      worded,
    );
  const leftOut = (memory.reasons ?? []).filter((reason) => !statement.reasons.includes(reason));
  return { title, blocks: blocks.filter((block) => block.length > 0), leftOut };
}

async function statementOf(runtime: Runtime, memory: Memory): Promise<Statement> {
  const { decision, at } = asFinal(memory);
  const [caseId, category] = [memory.caseId ?? memory.id, runtime.category(memory.category)];
  const refusal = (
    why: string,
    cure = 'Have a person decide it with override, giving reasons of the case itself.',
  ): HindsightError => new HindsightError('conflict', `The case "${caseId}" can have no notice yet: ${why}. ${cure}`);
  const meaning = decisionMeaning(category, decision);
  if (meaning === 'refer') throw refusal('it is only referred');
  if (meaning === 'unknown')
    throw refusal(`the category does not say what the decision "${decision}" means`, howToDeclareDecision(category));
  const author = await authorOf(runtime, memory);
  const [adverse, byModel] = [meaning === 'adverse', asFinal(author).decidedBy === 'model'];
  // To leave that reason out would hide what the decision rests on.
  if (byModel && author.reflection?.issues.some(({ code }) => code === 'excluded_attribute'))
    throw refusal('the model turned it down, and cited an excluded attribute');
  const reasons = await usableReasons(runtime, memory, author);
  if (adverse && !reasons.some((reason) => !byModel || isSpecific(reason)))
    throw refusal(
      'it is turned down with no reason that is specific, and free of other cases, staff and probabilities',
    );
  return { caseId, decision, adverse, reasons, date: at.slice(0, 10) };
}
