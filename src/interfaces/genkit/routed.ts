import {
  type GenerateMiddleware,
  type GenerateRequest,
  type GenerateResponseData,
  generateMiddleware,
  z,
} from 'genkit';
import { model } from 'genkit/plugin';
import { estimateTokens } from '../../core/input/quotation.js';
import { parseOptions } from '../../core/input/schema.js';
import { anySignal } from '../../core/signals.js';
import { span } from '../../core/tracing.js';
import { activeRun } from '../../decide/attempt.js';
import { ROUTED_MODEL } from '../../decide/genkit-calls.js';
import { holdsContext, tokensToRead } from '../../decide/genkit-usage.js';
import { withoutBriefings } from '../../decide/private-errors.js';
import { chooserOf } from '../../instance/router.js';
import { Cascade } from '../../routing/cascade.js';
import type { RouteQuery } from '../../routing/types.js';
import { contextOf, identityOf, isReadOnly } from './caller.js';
import { latestUserText } from './messages.js';
import { type HindsightPluginOptions, onlyKeysOf } from './options.js';
import { withResults } from './private-results.js';
import { withCustom } from './receipt.js';
import { incapableTiers, tierCaller } from './routed-draft.js';

/** Claims every capability, so that Genkit leaves documents and schemas for each tier to handle. */
const SUPPORTS = {
  multiturn: true,
  media: true,
  tools: true,
  toolChoice: true,
  systemRole: true,
  context: true,
  constrained: 'all',
} as const;

const Options = z
  .object({
    category: z.string().optional().describe('When absent, that of the run around the call'),
    prompt: z.string().optional().describe('The question to classify. When absent, the last user message'),
    tenantId: z.string().optional(),
    userId: z.string().optional(),
    runId: z.string().optional().describe('Joins the log to a run. When absent, that of the run around the call'),
  })
  .strict();
const KEYS = onlyKeysOf(Options);

type Hooks = ReturnType<GenerateMiddleware['instantiate']>;

/**
 * The routing is a model of its own, at the end of the chain. So it sees what every other middleware has injected,
 * whatever their order, and it escalates before Genkit has run any tool.
 */
export const routed: GenerateMiddleware<typeof Options, HindsightPluginOptions> = generateMiddleware(
  {
    name: 'hindsight/routed',
    description: 'Sends the call to the cheapest model that is good enough',
    configSchema: Options,
  },
  ({ config, pluginConfig, ai }): Hooks => {
    const chooser = chooserOf(pluginConfig?.router);
    const options = parseOptions('routed', KEYS, config ?? {});
    let prompt: string | undefined;
    let named = chooser.top.model;
    let readOnly = false;
    let cascade: Cascade | undefined;
    // A run that `memory` starts may lie inside this middleware.
    let run = activeRun();

    const begin = async (request: GenerateRequest): Promise<Cascade> => {
      run = activeRun() ?? run;
      const caller = contextOf(ai);
      const { category: outer, subjectId } = run?.case ?? {};
      // No option takes a call out of the sensitive run that it is a part of.
      const category = outer !== undefined && chooser.isSensitive(outer) ? outer : (options.category ?? outer);
      readOnly = isReadOnly(caller, pluginConfig);
      const { messages } = request;
      // A system prompt is the same on every call, and says nothing of this one. Memory may have been put there.
      const read = tokensToRead({ ...request, messages: messages.filter(({ role }) => role !== 'system'), tools: [] });
      const contextTokens = Math.max(estimateTokens(run?.briefing?.context ?? ''), read - estimateTokens(prompt ?? ''));
      const query: RouteQuery = {
        ...identityOf(caller, options, pluginConfig, run),
        subjectId,
        category,
        runId: options.runId ?? run?.runId,
        prompt: prompt ?? '',
        contextTokens,
      };
      const wish = await span(
        'route',
        () => chooser.wish(query),
        ({ tier, complexity, reason }) => ({ tier: tier.name, complexity, reason }),
      );
      return new Cascade(chooser, wish);
    };

    const router = model(
      { name: ROUTED_MODEL, supports: SUPPORTS },
      async (request, { abortSignal, streamingRequested, sendChunk }) => {
        cascade ??= await begin(request);
        const send = streamingRequested ? sendChunk : undefined;
        const ask = tierCaller({
          registry: ai.registry,
          request,
          named,
          send,
          confidenceThreshold: chooser.settings.confidenceThreshold,
        });
        const size = {
          input: tokensToRead({ ...request, messages: withResults(request.messages) }),
          output: request.config?.maxOutputTokens,
          unable: await incapableTiers(chooser.settings.tiers, ai.registry, request),
        };
        const signal = anySignal(abortSignal, run?.signal);
        const { attempts } = cascade;
        // After each turn, to be in time for the record of a run that ends before this middleware does.
        const record = (): void => {
          for (const attempt of attempts) run?.calls.observe(attempt, holdsContext(request, run.briefing?.context));
        };
        const { response, held } = await cascade.turn(size, ask, signal).finally(record);
        for (const chunk of held) send?.(chunk);
        return response;
      },
    );

    // This registry is the call's own.
    ai.registry.registerAction('model', router);

    return {
      generate: async (envelope, context, next): Promise<GenerateResponseData> => {
        if (prompt !== undefined) return next(envelope, context);
        prompt = options.prompt ?? latestUserText(envelope.request.messages);
        named = envelope.request.model ?? named;
        try {
          const response = await next({ ...envelope, request: { ...envelope.request, model: ROUTED_MODEL } }, context);
          const routing = await cascade?.finish(true, readOnly);
          return withCustom(response, { routing });
        } catch (error) {
          await cascade?.finish(false, readOnly);
          throw withoutBriefings(error);
        } finally {
          // A middleware further out may make the call again.
          [prompt, cascade] = [undefined, undefined];
        }
      },
    };
  },
);
