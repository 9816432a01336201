import * as v from 'valibot';
import { checkBlind, parseCall } from '../core/domain/call-options.js';
import { QUERY, type RecalledMemory, type RecallQuery, type Reflection } from '../core/domain/memory.js';
import { checkNearMiss, memoryKey, ownersOf } from '../core/domain/scope.js';
import { reporter } from '../core/events.js';
import { cutTo, LIMITS } from '../core/input/limits.js';
import { having, ID, options, parse, parseOptions, TEXT, TIME } from '../core/input/schema.js';
import type { Runtime } from '../core/runtime.js';
import { brief, textOf } from '../evidence/briefing.js';
import { precedentSection } from '../evidence/precedents/precedents.js';
import { screenedRecall } from '../evidence/risk/screened-recall.js';
import { CHECKS } from '../evidence/sources.js';
import { checkQuery } from '../memory/recall-query.js';
import { checkServable } from '../memory/server-recall.js';
import { storable } from './answer.js';
import { type Attempt, activeRun, attemptFrom } from './attempt.js';
import { gather, quotesAndMemories } from './briefing.js';
import { conclude, finish, requiresAudit } from './conclusion.js';
import { refuseLadder } from './rules/ladder.js';
import { type HindsightFlowOptions, type Interaction, RUN_OPTIONS, type Shown } from './types.js';

const MEMORIES = v.array(having<RecalledMemory>('a recalled memory', { id: ID, at: TIME }));
const CONTEXT_OPTIONS = options({ freeText: v.optional(v.boolean()) });
const RETRIEVAL_OPTIONS = options({ ...RUN_OPTIONS.entries, ...QUERY.entries, request: v.optional(TEXT) });
/** A wrong field of the answer is flagged, as in a run. */
const ANSWER_FIELDS = ['response', 'confidenceScore', 'decision', 'reasons', 'calls'];
const INTERACTION = options({
  ...Object.fromEntries(ANSWER_FIELDS.map((name) => [name, v.optional(v.unknown())])),
  ...RUN_OPTIONS.entries,
  context: v.optional(TEXT, ''),
  memories: v.optional(MEMORIES, []),
});

/** It takes a run's options as well as a query's, so that one object serves all the steps. */
export async function retrieveMemories(
  runtime: Runtime,
  given: RecallQuery & Partial<HindsightFlowOptions>,
): Promise<RecalledMemory[]> {
  const { at, blind, caseId } = parseCall('retrieveRelevantMemories', RETRIEVAL_OPTIONS, given);
  checkNearMiss(given.category, runtime.categories.keys());
  const query = checkServable(runtime, checkQuery(runtime, given, { at, blindTo: checkBlind(blind, caseId) }));
  const category = runtime.category(query.category);
  // The steps take no part in a holdout, since they may be given any context.
  if (category.shadow || activeRun()?.monitored.arm?.heldOut) return [];
  return (await screenedRecall({ runtime, query, category, report: reporter(runtime), readOnly: true })).memories;
}

export function memoryContext(
  memories: readonly RecalledMemory[],
  given: { freeText?: boolean },
  runtime?: Runtime,
): string {
  parse('memories', MEMORIES, memories);
  const freeText =
    parseOptions('buildMemoryContext', CONTEXT_OPTIONS, given).freeText ??
    memories.every(({ category }) => runtime?.category(category).freeText !== false);
  return textOf(brief([precedentSection(memories, { freeText })]));
}

/** Its result has no place to say that nothing was stored, so a failed write is an error here. */
export async function finalizeInteraction(
  runtime: Runtime,
  interaction: Interaction,
): Promise<{ reflection: Reflection; runId: string }> {
  const call = 'finalizeHindsightInteraction';
  const { context, memories, ...own } = parseCall(call, INTERACTION, interaction);
  const attempt = attemptFrom(runtime, own);
  refuseLadder(attempt.case.category, attempt.category, call);
  // The caller has made its own context, so the run is in neither arm.
  attempt.monitored.arm = undefined;
  const shown = quoteCallerContext(attempt, context, memories);
  [interaction.calls ?? []].flat().forEach(attempt.calls.record);
  const answer = storable(attempt, interaction);
  const concluded = await conclude(attempt, { ...(await gather(attempt, CHECKS)), shown }, answer);
  if (concluded.failure && !requiresAudit(attempt.category)) throw concluded.failure;
  const finalized = { reflection: concluded.reflection, runId: attempt.runId };
  finish(attempt, concluded, finalized);
  return finalized;
}

/** A context that the caller arranged cannot be split by source, so erasing anyone it may quote blanks all of it. */
function quoteCallerContext(attempt: Attempt, context: string, memories: RecalledMemory[]): Shown {
  const whole = attempt.clean(context);
  const text = cutTo(whole, LIMITS.contextBytes);
  if (text !== whole) attempt.report({ part: 'context', reason: 'Only the start of the context was stored.' });
  const at = memories.reduce((first, memory) => Math.min(first, new Date(memory.at).getTime()), attempt.runtime.now());
  const of = memories.filter((memory) => ownersOf(memory).length > 0).map((memory) => memoryKey(memory, memory.id));
  return quotesAndMemories([{ text, at, of, owners: [...new Set(memories.flatMap(ownersOf))] }], memories);
}
