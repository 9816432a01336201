import {
  type GenerateRequest,
  GenerateResponse,
  type GenerateResponseChunkData,
  type GenerateResponseData,
} from 'genkit';
import type { ModelAction } from 'genkit/model';
import type { Registry } from 'genkit/registry';
import { HindsightError } from '../../core/errors.js';
import { readDecision } from '../../decide/answer.js';
import { unwatched } from '../../decide/genkit-calls.js';
import { turnUsage } from '../../decide/genkit-usage.js';
import type { Ask, Draft } from '../../routing/draft.js';
import type { Tier } from '../../routing/settings.js';
import { mediaIn } from './messages.js';
import { configFor, failedDraft, historyFor } from './providers.js';

type Parser = NonNullable<ConstructorParameters<typeof GenerateResponse>[1]>['parser'];

interface RoutedTurn {
  registry: Registry;
  request: GenerateRequest;
  /** The model that the call's config was written for. */
  named: string;
  confidenceThreshold: number;
  /** Absent when the client does not stream. */
  send?: (chunk: GenerateResponseChunkData) => void;
}

export interface TierAnswer {
  response: GenerateResponseData;
  /** The chunks that were held back. */
  held: GenerateResponseChunkData[];
}

/** Runs Genkit's output checks early, while another model can still be asked, and checks the confidence. */
async function checkDraft(
  { registry, request, confidenceThreshold }: RoutedTurn,
  data: GenerateResponseData,
  last: boolean,
): Promise<Pick<Draft<never>, 'flaw' | 'error'>> {
  const { format, schema } = request.output ?? {};
  const formatter =
    format && (await registry.lookupValue<{ handler(schema: unknown): { parseMessage: Parser } }>('format', format));
  const response = new GenerateResponse(data, {
    request,
    parser: formatter ? formatter.handler(schema).parseMessage : undefined,
  });
  let flaw: 'error' | 'schema' = 'error';
  try {
    response.assertValid();
    if (response.toolRequests.length > 0 || !format) return {};
    flaw = 'schema';
    response.assertValidSchema(request);
    // With no higher tier left, what Genkit would accept is the answer.
    if (last) return {};
    // Genkit completes JSON that was cut short, so `{"decision": "appro` would pass.
    if (schema && data.finishReason === 'length')
      throw new HindsightError(
        'model_unavailable',
        "The output was cut short. Raise the tier's limit on output tokens.",
      );
    const stated = readDecision(response.output).confidenceScore;
    return typeof stated === 'number' && stated < confidenceThreshold ? { flaw: 'low_confidence' } : {};
  } catch (error) {
    return { flaw, error };
  }
}

/** Makes the function that sends one turn to a tier's model. */
export function tierCaller(turn: RoutedTurn): Ask<TierAnswer> {
  const { registry, request, named, send } = turn;
  return async (tier: Tier, { last, signal, onStream }): Promise<Draft<TierAnswer>> => {
    const name = tier.model;
    const chunks: GenerateResponseChunkData[] = [];
    const onChunk = (chunk: GenerateResponseChunkData): void => {
      chunks.push(chunk);
      if (!last || signal.aborted) return;
      onStream();
      send?.(chunk);
    };
    try {
      const model = (await registry.lookupAction(`/model/${name}`)) as unknown as ModelAction | undefined;
      if (!model)
        throw new HindsightError(
          'invalid_argument',
          `Genkit has no model "${name}". Add its plugin, or correct the tier.`,
        );
      const config = configFor(tier, named, request.config);
      const own = { ...request, messages: historyFor(name, request.messages), config };
      const response = await unwatched(() => model(own, { abortSignal: signal, onChunk: send && onChunk }));
      const flaw = await checkDraft(turn, response, last);
      return {
        value: { response, held: last ? [] : chunks },
        ...turnUsage(request, response),
        ...flaw,
        streamed: last && chunks.length > 0,
      };
    } catch (error) {
      const failure = failedDraft(error, request.output?.format === 'json' || Boolean(request.tools?.length));
      const message = { role: 'model' as const, content: chunks.flatMap(({ content }) => content) };
      const billed = (failure.flaw === 'schema' || chunks.length > 0) && turnUsage(request, { message });
      return { ...failure, ...billed, streamed: last && chunks.length > 0 };
    }
  };
}

/** The tiers whose models declare that they cannot take the request's media or tools. */
export async function incapableTiers(
  tiers: readonly Tier[],
  registry: Registry,
  request: GenerateRequest,
): Promise<Tier[]> {
  const needs = Object.entries({ media: mediaIn(request.messages).length, tools: request.tools?.length }).filter(
    ([, count]) => count,
  );
  if (needs.length === 0) return [];
  // A model that cannot be looked up fails in its own turn, with its own error.
  const found = await Promise.allSettled(tiers.map(({ model }) => registry.lookupAction(`/model/${model}`)));
  return tiers.filter((_, i) => {
    const supports = found[i]?.status === 'fulfilled' ? found[i].value?.__action.metadata?.model?.supports : undefined;
    return needs.some(([need]) => supports?.[need] === false);
  });
}
