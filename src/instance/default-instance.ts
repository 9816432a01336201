import type { RecalledMemory, RecallQuery, Reflection } from '../core/domain/memory.js';
import { finalizeInteraction, memoryContext, retrieveMemories } from '../decide/steps.js';
import type { Executor, Finalize, HindsightFlowOptions, HindsightFlowResult, Interaction } from '../decide/types.js';
import { withSchema } from '../memory/case-facts.js';
import { createHindsight, type Hindsight, runtimeBehind, type TypedHindsight } from './instance.js';
import type { HindsightOptions } from './settings.js';
import type { TypedOptions } from './typed.js';

let configured: Hindsight | undefined;

export function defaultInstance(): Hindsight {
  return configured ?? configureHindsight();
}

/**
 * Sets the instance that `runWithHindsight` and its steps use, and returns it. An earlier one stays open.
 *
 * @example
 * ```ts
 * import { configureHindsight } from 'genkitx-hindsight';
 *
 * configureHindsight({ store: 'loans.db', categories: { credit: { adverseOutcomes: ['defaulted'] } } });
 * ```
 */
export function configureHindsight<Schemas, const Words>(
  options: TypedOptions<Schemas, Words>,
): TypedHindsight<{ schemas: Schemas; words: Words }>;
export function configureHindsight(options?: HindsightOptions): Hindsight;
export function configureHindsight(options: object = {}): Hindsight {
  configured = createHindsight(options);
  return configured;
}

/**
 * Recalls the past cases that matter, hands them to the executor, reflects on its result and stores both.
 *
 * @example
 * ```ts
 * import { runWithHindsight } from 'genkitx-hindsight';
 *
 * const request = 'Car loan for a baker';
 * const { result, runId } = await runWithHindsight({ category: 'credit', request }, async (context) => {
 *   return (await ai.generate({ system: context, prompt: request })).text;
 * });
 * ```
 */
export async function runWithHindsight<T>(
  options: HindsightFlowOptions,
  executor: Executor<T>,
  finalize?: Finalize<T>,
): Promise<HindsightFlowResult<T>> {
  return defaultInstance().run(options, executor, finalize);
}

/**
 * The wrapper's first step: the memories that are relevant to a request, best first.
 *
 * @example
 * ```ts
 * import { retrieveRelevantMemories } from 'genkitx-hindsight';
 *
 * const memories = await retrieveRelevantMemories({ category: 'credit', request: 'Car loan for a baker' });
 * ```
 */
export async function retrieveRelevantMemories(
  query: RecallQuery & Partial<HindsightFlowOptions>,
): Promise<RecalledMemory[]> {
  const runtime = runtimeBehind(defaultInstance());
  return withSchema(runtime, query, 'search', (conformed) => retrieveMemories(runtime, conformed));
}

/**
 * Recalled memories as a short, dated block of text that is inert in a prompt. `freeText` is their category's when absent.
 *
 * @example
 * ```ts
 * import { buildMemoryContext, retrieveRelevantMemories } from 'genkitx-hindsight';
 *
 * const context = buildMemoryContext(await retrieveRelevantMemories({ category: 'chat', request: 'Opening hours?' }));
 * ```
 */
export function buildMemoryContext(memories: readonly RecalledMemory[], options: { freeText?: boolean } = {}): string {
  return memoryContext(memories, options, configured && runtimeBehind(configured));
}

/**
 * The wrapper's last step: reflects on a response and stores it.
 *
 * @example
 * ```ts
 * import { finalizeHindsightInteraction } from 'genkitx-hindsight';
 *
 * const turn = { category: 'chat', request: 'Opening hours?', response: 'Nine to five.' };
 * const { runId } = await finalizeHindsightInteraction({ ...turn, context: '', memories: [] });
 * ```
 */
export async function finalizeHindsightInteraction(
  interaction: Interaction,
): Promise<{ reflection: Reflection; runId: string }> {
  const runtime = runtimeBehind(defaultInstance());
  return withSchema(runtime, interaction, 'run', (conformed) => finalizeInteraction(runtime, conformed));
}
