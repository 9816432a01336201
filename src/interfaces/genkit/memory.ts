import { AsyncLocalStorage } from 'node:async_hooks';
import {
  type GenerateMiddleware,
  type GenerateMiddlewareDef,
  type GenerateRequest,
  type GenerateResponseData,
  generateMiddleware,
  Message,
} from 'genkit';
import { activeRun } from '../../core/tracing.js';
import { asOneCall } from '../../decide/genkit-calls.js';
import { readDecision } from '../../decide/read-decision.js';
import { refuseLadder } from '../../decide/rules/ladder.js';
import type { Finalized, PreparedRun, RecordsTurns } from '../../decide/types.js';
import { type Hindsight, runtimeBehind } from '../../instance/instance.js';
import type { DeclaredBy, GivenFacts } from '../../instance/typed.js';
import { contextOf, isReadOnly, scopeOf, signalOf } from './caller.js';
import { flowRunFor } from './flow-run.js';
import { idOfInstance, instanceOf, instanceWithId } from './instance.js';
import { checkMemoryOptions, type MemoryOptions, MemoryOptionsSchema } from './memory-options.js';
import { lastAsked, mediaIn, requestIn, turnsIn, withContext } from './messages.js';
import type { HindsightPluginOptions } from './options.js';
import { awaitsTools, Pause, pausedRunIn } from './pause.js';
import { aroundModels, withResults } from './private-results.js';
import { hindsightOf, openReceipt, receiptOf, withReceipt } from './receipt.js';
import { type Scrub, scrubbedRequest } from './scrubbed.js';

type Memory = GenerateMiddleware<typeof MemoryOptionsSchema, HindsightPluginOptions | undefined>;
type Request = Parameters<NonNullable<GenerateMiddlewareDef['generate']>>[0]['request'];

/** A call under way. */
interface Call {
  context: string;
  scrub: Scrub;
  run: RecordsTurns;
  /** The latest user message of each turn. Middleware may add some, as `filesystem` does with a file. */
  questions: Set<string>;
  /** Where the first turn's was. */
  askedAt?: number;
  recorded: number;
}

/** The call whose `model` hook the running code has come through. */
const informed = new AsyncLocalStorage<Call>();

function finalized({ message }: GenerateResponseData, { output }: Request, fields: MemoryOptions['fields']): Finalized {
  const answer = new Message(message ?? { role: 'model', content: [] });
  const response = answer.text || (answer.data == null ? '' : JSON.stringify(answer.data));
  if (output?.format === 'enum') return { response, decision: response.replace(/['"]/g, '').trim() };
  const structured = (output?.format ?? (output?.jsonSchema && 'json')) === 'json';
  return { response, ...(structured && readDecision(answer.output, fields)) };
}

function hooks({ config, pluginConfig, ai }: Parameters<Memory['instantiate']>[0]): GenerateMiddlewareDef {
  const { shared: _shared, hindsight: instanceId, role = 'system', fields, ...options } = checkMemoryOptions(config);
  // Genkit makes these hooks anew for each call. The turn's number would not do: a resumed call has turn 0 twice.
  let current: Call | undefined;

  const inform = (call: Call, request: GenerateRequest): GenerateRequest => {
    const allowed = scrubbedRequest(request, call.scrub);
    return { ...allowed, messages: withContext(withResults(allowed.messages), call.context, role) };
  };

  // Earlier in `use`, `fallback` takes its backup from the registry, which is this call's own, and skips the hook below.
  aroundModels(ai, (model, request, sent) => {
    if (!current || informed.getStore() === current) return model(request, sent);
    // A middleware's own question, such as for a summary, is not told of other people's cases.
    const context = current.questions.has(requestIn(request.messages)) ? current.context : '';
    return model(inform({ ...current, context }, request), sent);
  });

  return {
    generate: async (envelope, ctx, next): Promise<GenerateResponseData> => {
      current?.questions.add(requestIn(envelope.request.messages));
      if (current) return next(envelope, ctx);
      const caller = contextOf(ai);
      const { messages, docs } = envelope.request;
      const request = options.request ?? requestIn(messages);
      const hindsight = instanceId === undefined ? instanceOf(pluginConfig) : instanceWithId(instanceId);
      const signal = signalOf(ctx.abortSignal);
      let previous: PreparedRun['previous'];

      const generate = async (context: string, run: PreparedRun & RecordsTurns): Promise<GenerateResponseData> => {
        const { scrub } = runtimeBehind(hindsight).category(options.category);
        current = { context, scrub, run, questions: new Set([requestIn(messages)]), recorded: 0 };
        try {
          return await asOneCall(() => next(envelope, { ...ctx, abortSignal: signal }));
        } finally {
          current = undefined;
        }
      };

      const execute: typeof generate = async (context, run): Promise<GenerateResponseData> => {
        previous = run.previous;
        const response = await generate(context, run);
        if (!awaitsTools(response)) return response;
        throw new Pause(
          response,
          run.runId,
          request,
          run.memories.map(({ id }) => id),
        );
      };

      const runOptions = {
        ...options,
        ...scopeOf(caller, config as MemoryOptions, pluginConfig),
        request,
        history: turnsIn(withResults(messages)).before,
        attachments: [...mediaIn(messages), ...(docs ?? []).map(({ content }) => JSON.stringify(content))],
        signal,
        subjectId: options.subjectId ?? activeRun()?.subjectId,
        runId: options.runId ?? pausedRunIn(messages, request),
        readOnly: isReadOnly(caller, pluginConfig, options.readOnly),
      };
      const flow = flowRunFor(runtimeBehind(hindsight), runOptions);
      if (flow) {
        const briefed = messages.some(({ content }) => content.some(({ text }) => text?.includes(flow.context)));
        const response = await generate(briefed ? '' : flow.context, flow.run);
        const recalled = flow.run.memories.map(({ id }) => id);
        return withReceipt(ai, response, openReceipt(flow.run.runId, recalled));
      }

      refuseLadder(runtimeBehind(hindsight), runOptions.category, "the memory middleware, outside a flow's own case,");
      try {
        const run = await hindsight.run(runOptions, execute, (response) =>
          finalized(response, envelope.request, fields),
        );
        return withReceipt(ai, run.result, receiptOf(run, previous));
      } catch (error) {
        if (error instanceof Pause) return withReceipt(ai, error.response, hindsightOf(error.response));
        throw error;
      }
    },

    // What is changed here reaches the model alone. Added in `generate`, it would pile up in the history.
    model: async (request, ctx, next): Promise<GenerateResponseData> => {
      ctx.abortSignal?.throwIfAborted();
      if (!current) return next(request, ctx);
      current.questions.add(requestIn(request.messages));
      current.askedAt ??= lastAsked(request.messages);
      const { messages } = scrubbedRequest(request, current.scrub);
      const { since } = turnsIn(withResults(messages), current.askedAt);
      since.slice(current.recorded).forEach(current.run.recordTurn);
      current.recorded = since.length;
      return informed.run(current, next, inform(current, request), ctx);
    },
  };
}

const middleware: Memory = generateMiddleware(
  {
    name: 'hindsight/memory',
    description: 'Shows the model similar past cases, then reflects on its answer and remembers it.',
    configSchema: MemoryOptionsSchema,
  },
  hooks,
);

type TypedMemory = <Instance extends Hindsight = Hindsight, Name extends string = string>(
  options: Omit<MemoryOptions, 'hindsight' | 'category' | 'facts'> & {
    /** The plugin's instance when absent. Its category's schema types `facts`. */
    hindsight?: Instance;
    category: Name;
    facts?: GivenFacts<DeclaredBy<Instance>, Name>;
  },
) => ReturnType<Memory>;

/**
 * Middleware that makes a `generate` call one run, however many turns it takes.
 *
 * @example
 * ```ts
 * import { hindsightOf, memory } from 'genkitx-hindsight/genkit';
 *
 * const response = await ai.generate({ prompt: 'Car loan for a baker', use: [memory({ category: 'credit', shared: true })] });
 * await hindsight.recordOutcome({ category: 'credit', id: hindsightOf(response).runId, label: 'repaid' });
 * ```
 */
export const memory = new Proxy(middleware, {
  // Genkit writes the options into its traces, so the instance travels as an id.
  apply: (configure, _this, [options]): ReturnType<Memory> =>
    configure(options?.hindsight ? { ...options, hindsight: idOfInstance(options.hindsight) } : options),
}) as TypedMemory & Memory;
