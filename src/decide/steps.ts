import { checkBlind, checkOptions } from '../core/domain/call-options.js';
import type { RecalledMemory, RecallQuery, Reflection } from '../core/domain/memory.js';
import { checkNearMiss, memoryKey, ownersOf } from '../core/domain/scope.js';
import { reporter } from '../core/events.js';
import {
  checkBoolean,
  checkId,
  checkKeys,
  checkObject,
  checkText,
  checkTime,
  invalid,
  optional,
} from '../core/input/arguments.js';
import { cutTo, LIMITS } from '../core/input/limits.js';
import type { Durability } from '../core/ports/store.js';
import type { Runtime } from '../core/runtime.js';
import { activeRun } from '../core/tracing.js';
import { brief, textOf } from '../evidence/briefing.js';
import { precedentSection } from '../evidence/precedents/precedents.js';
import { screenedRecall } from '../evidence/risk/screened-recall.js';
import { CHECKS } from '../evidence/sources.js';
import { checkQuery } from '../memory/recall-query.js';
import { checkServable } from '../memory/served.js';
import { storable } from './answer.js';
import { Attempt } from './attempt.js';
import { type Shown, shownOf } from './brief.js';
import { gather } from './gather.js';
import { finished } from './observed.js';
import { recordSuccess } from './record-run.js';
import { refuseLadder } from './rules/ladder.js';
import { type HindsightFlowOptions, type Interaction, RUN_OPTIONS } from './types.js';
import { enforceAudit, reflectionOf, requiresAudit } from './wrapper.js';

const OF_ANSWER = ['response', 'confidenceScore', 'decision', 'reasons', 'context', 'memories', 'calls'];

function checkMemories(memories: readonly RecalledMemory[]): void {
  if (!Array.isArray(memories)) throw invalid('memories', 'an array of recalled memories', memories);
  memories.forEach((memory: RecalledMemory, i) => {
    checkObject(`memories[${i}]`, memory);
    checkId(`memories[${i}].id`, memory.id);
    checkTime(`memories[${i}].at`, memory.at);
  });
}

/** It takes a run's options as well as a query's, so that one object serves all the steps. */
export async function retrieveMemories(
  runtime: Runtime,
  given: RecallQuery & Partial<HindsightFlowOptions>,
): Promise<RecalledMemory[]> {
  checkOptions('retrieveRelevantMemories', given, [...RUN_OPTIONS, 'where', 'since']);
  checkNearMiss(given.category, runtime.categories.keys());
  const blindTo = checkBlind(given.blind, optional('caseId', given.caseId, checkId));
  const query = checkServable(
    runtime,
    checkQuery(runtime, given, { at: optional('at', given.at, checkTime), blindTo }),
  );
  const category = runtime.category(query.category);
  // The steps take no part in a holdout, since they may be given any context.
  if (category.shadow || activeRun()?.heldOut) return [];
  return (await screenedRecall({ runtime, query, category, report: reporter(runtime), readOnly: true })).memories;
}

export function memoryContext(
  memories: readonly RecalledMemory[],
  options: { freeText?: boolean },
  runtime?: Runtime,
): string {
  checkMemories(memories);
  checkKeys('buildMemoryContext', options, ['freeText']);
  const freeText =
    optional('freeText', options.freeText, checkBoolean) ??
    memories.every(({ category }) => runtime?.category(category).freeText !== false);
  return textOf(brief([precedentSection(memories, { freeText })]));
}

/** Its result has no place to say that nothing was stored, so a failed write is an error here. */
export async function finalizeInteraction(
  runtime: Runtime,
  interaction: Interaction,
): Promise<{ reflection: Reflection; runId: string }> {
  checkOptions('finalizeHindsightInteraction', interaction, [...RUN_OPTIONS, ...OF_ANSWER]);
  const attempt = new Attempt(runtime, interaction);
  refuseLadder(runtime, attempt.case.category, 'finalizeHindsightInteraction');
  // The caller has made its own context, so the run is in neither arm.
  attempt.monitored.arm = undefined;
  const shown = shownIn(attempt, interaction);
  for (const call of [interaction.calls ?? []].flat()) attempt.recordCall(call);
  const answer = storable(attempt, interaction);
  const gathered = await gather(attempt, CHECKS);
  const reflection = reflectionOf(attempt, answer, gathered);
  const finalized = { reflection, runId: attempt.runId };
  if (attempt.readOnly) return finalized;
  const writing = recordSuccess(attempt, shown, answer, reflection, gathered.standards.previous);
  const stored = await (requiresAudit(attempt)
    ? attempt.tolerate<Durability | 'none'>('write', writing, 'none')
    : writing);
  finished(attempt, { decision: answer.decision, reflection, stored });
  enforceAudit(attempt, stored, finalized);
  return finalized;
}

/** A context that the caller arranged cannot be split by source, so erasing anyone it may quote blanks all of it. */
function shownIn(attempt: Attempt, { context, memories = [] }: Interaction): Shown {
  checkMemories(memories);
  const whole = attempt.clean(optional('context', context, checkText) ?? '');
  const text = cutTo(whole, LIMITS.contextBytes);
  if (text !== whole) attempt.report({ part: 'context', reason: 'Only the start of the context was stored.' });
  const at = memories.reduce((first, memory) => Math.min(first, new Date(memory.at).getTime()), attempt.runtime.now());
  const of = memories.filter((memory) => ownersOf(memory).length > 0).map((memory) => memoryKey(memory, memory.id));
  return shownOf([{ text, at, of, owners: [...new Set(memories.flatMap(ownersOf))] }], memories);
}
