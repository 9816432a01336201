import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import {
  type GenerateMiddleware,
  type GenerateMiddlewareDef,
  type GenerateRequest,
  type GenerateResponseData,
  generateMiddleware,
  Message,
  z,
} from 'genkit';
import * as v from 'valibot';
import { invalid, parse, parseOptions } from '../../core/input/schema.js';
import { readDecision } from '../../decide/answer.js';
import { type Attempt, activeRun } from '../../decide/attempt.js';
import { asOneCall } from '../../decide/genkit-calls.js';
import { refuseLadder } from '../../decide/rules/ladder.js';
import type { Finalized, PreparedRun } from '../../decide/types.js';
import { type Hindsight, runtimeBehind } from '../../instance/instance.js';
import type { DeclaredBy, GivenFacts } from '../../instance/typed.js';
import { RUN } from '../operations/schemas.js';
import { contextOf, runOptionsFor, ScopeSchema } from './caller.js';
import { joinsFlow } from './flow-run.js';
import {
  awaitsTools,
  lastAsked,
  latestUserText,
  markPaused,
  mediaIn,
  pausedRunId,
  turnsIn,
  withContext,
} from './messages.js';
import { type HindsightPluginOptions, INSTANCE, instanceOf, onlyKeysOf } from './options.js';
import { aroundModels, withResults } from './private-results.js';
import { openReceipt, receiptOf, withReceipt } from './receipt.js';
import { scrubbedRequest } from './scrubbed.js';

const FieldsSchema = z.object({
  decision: z.string().optional(),
  confidence: z.string().optional(),
  reasons: z.string().optional(),
});

const MemoryOptionsSchema = ScopeSchema.extend({
  ...RUN.omit({ history: true, attachments: true, traceId: true }).shape,
  request: z.string().optional().describe('What to recall by, and to remember. The latest user message when absent.'),
  role: z.enum(['system', 'user']).optional().describe('The message that carries the context. "system" when absent.'),
  fields: FieldsSchema.optional().describe('Other names for these fields of structured output.'),
});

/** Genkit shows a middleware's schema, and never applies it. The run checks the values that it takes. */
const OPTIONS = onlyKeysOf(MemoryOptionsSchema.extend({ hindsight: z.string().optional() }), {
  role: v.optional(v.picklist(['system', 'user'])),
  fields: v.optional(onlyKeysOf(FieldsSchema)),
});

type MemoryOptions = z.infer<typeof MemoryOptionsSchema>;
type MemoryMiddleware = GenerateMiddleware<typeof MemoryOptionsSchema, HindsightPluginOptions | undefined>;
type Request = Parameters<NonNullable<GenerateMiddlewareDef['generate']>>[0]['request'];

/** A `generate` call in progress. */
interface GenerateCall {
  context: string;
  run: Attempt;
  /** The latest user message of each turn. Middleware may add some, as `filesystem` does with a file. */
  questions: Set<string>;
  /** The index of the first turn's user message. */
  askedAt?: number;
  recorded: number;
}

/** The call whose `model` hook the running code has come through. */
const informed = new AsyncLocalStorage<GenerateCall>();

/** Genkit writes the options into its traces, so an instance that is given in them travels as an id. */
const instances = new Map<string, Hindsight>();
const instanceIds = new WeakMap<Hindsight, string>();

function idOfInstance(hindsight: Hindsight): string {
  const id = instanceIds.get(parse('hindsight', INSTANCE, hindsight)) ?? randomUUID();
  instanceIds.set(hindsight, id);
  instances.set(id, hindsight);
  return id;
}

function finalized({ message }: GenerateResponseData, { output }: Request, fields: MemoryOptions['fields']): Finalized {
  const answer = new Message(message ?? { role: 'model', content: [] });
  const response = answer.text || (answer.data == null ? '' : JSON.stringify(answer.data));
  if (output?.format === 'enum') return { response, decision: response.replace(/['"]/g, '').trim() };
  const structured = (output?.format ?? (output?.jsonSchema && 'json')) === 'json';
  return { response, ...(structured && readDecision(answer.output, fields)) };
}

function hooks({ config, pluginConfig, ai }: Parameters<MemoryMiddleware['instantiate']>[0]): GenerateMiddlewareDef {
  const { hindsight: instanceId, role = 'system', fields, ...options } = parseOptions('memory', OPTIONS, config);
  // Genkit makes these hooks anew for each call. The turn's number would not do: a resumed call has turn 0 twice.
  let current: GenerateCall | undefined;

  const inform = (call: GenerateCall, request: GenerateRequest): GenerateRequest => {
    const allowed = scrubbedRequest(request, call.run.category);
    return { ...allowed, messages: withContext(withResults(allowed.messages), call.context, role) };
  };

  // Earlier in `use`, `fallback` takes its backup from the registry, which is this call's own, and skips the hook below.
  aroundModels(ai, (model, request, sent) => {
    if (!current || informed.getStore() === current) return model(request, sent);
    // A middleware's own prompt, such as for a summary, gets no context.
    const context = current.questions.has(latestUserText(request.messages)) ? current.context : '';
    return model(inform({ ...current, context }, request), sent);
  });

  return {
    generate: async (envelope, ctx, next): Promise<GenerateResponseData> => {
      current?.questions.add(latestUserText(envelope.request.messages));
      if (current) return next(envelope, ctx);
      const { messages, docs = [] } = envelope.request;
      const hindsight = instanceId === undefined ? instanceOf(pluginConfig) : instances.get(instanceId);
      if (!hindsight) throw invalid('hindsight', 'an instance of this process', instanceId);
      const request = options.request ?? latestUserText(messages);
      const given = {
        ...options,
        request,
        history: turnsIn(withResults(messages)).before,
        attachments: [...mediaIn(messages), ...docs.map(({ content }) => JSON.stringify(content))],
        runId: options.runId ?? pausedRunId(messages, request),
        signal: ctx.abortSignal,
      };
      const runOptions = runOptionsFor(contextOf(ai), given, pluginConfig);

      /** Makes the call as a part of the active run. */
      const generate = async (context: string): Promise<GenerateResponseData> => {
        current = { context, run: activeRun() as Attempt, questions: new Set([latestUserText(messages)]), recorded: 0 };
        try {
          return await asOneCall(() => next(envelope, { ...ctx, abortSignal: runOptions.signal }));
        } finally {
          current = undefined;
        }
      };

      const runtime = runtimeBehind(hindsight);
      if (joinsFlow(runtime, runOptions)) {
        const context = activeRun()?.briefing?.context ?? '';
        const briefed = messages.some(({ content }) => content.some(({ text }) => text?.includes(context)));
        return withReceipt(ai, await generate(briefed ? '' : context), openReceipt());
      }
      const { category } = runOptions;
      refuseLadder(category, runtime.category(category), "the memory middleware, outside a flow's own case,");
      let previous: PreparedRun['previous'];
      let paused: GenerateResponseData | undefined;
      const execute = async (context: string, run: PreparedRun): Promise<GenerateResponseData> => {
        previous = run.previous;
        const response = await generate(context);
        if (!awaitsTools(response)) return response;
        paused = withReceipt(ai, markPaused(response, run.runId, request), openReceipt());
        // An attempt that has no answer yet leaves a decision record, and no memory.
        throw new Error("Paused to wait for a tool's response.");
      };
      try {
        const run = await hindsight.run(runOptions, execute, (result) => finalized(result, envelope.request, fields));
        return withReceipt(ai, run.result, receiptOf(run, previous));
      } catch (error) {
        if (paused) return paused;
        throw error;
      }
    },

    // What is changed here reaches the model alone. Added in `generate`, it would pile up in the history.
    model: async (request, ctx, next): Promise<GenerateResponseData> => {
      ctx.abortSignal?.throwIfAborted();
      if (!current) return next(request, ctx);
      current.questions.add(latestUserText(request.messages));
      current.askedAt ??= lastAsked(request.messages);
      const { messages } = scrubbedRequest(request, current.run.category);
      const { since } = turnsIn(withResults(messages), current.askedAt);
      since.slice(current.recorded).forEach(current.run.recordTurn);
      current.recorded = since.length;
      return informed.run(current, next, inform(current, request), ctx);
    },
  };
}

const middleware: MemoryMiddleware = generateMiddleware(
  {
    name: 'hindsight/memory',
    description: 'Shows the model similar past cases, then reflects on its answer and remembers it.',
    configSchema: MemoryOptionsSchema,
  },
  hooks,
);

type TypedMemory = <Instance extends Hindsight = Hindsight, Name extends string = string>(
  options: Omit<MemoryOptions, 'category' | 'facts'> & {
    /** The plugin's instance when absent. Its category's schema types `facts`. */
    hindsight?: Instance;
    category: Name;
    facts?: GivenFacts<DeclaredBy<Instance>, Name>;
  },
) => ReturnType<MemoryMiddleware>;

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
  apply: (configure, _this, [options]): ReturnType<MemoryMiddleware> =>
    configure(options?.hindsight ? { ...options, hindsight: idOfInstance(options.hindsight) } : options),
}) as TypedMemory & MemoryMiddleware;
