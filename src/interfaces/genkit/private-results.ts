import { randomUUID } from 'node:crypto';
import type { GenerateRequest, Genkit, MessageData, Part } from 'genkit';
import { activeRun } from '../../decide/attempt.js';
import { withoutBriefings } from '../../decide/private-errors.js';
import { toolResults } from '../../decide/tool-results.js';
import { lastAsked } from './messages.js';

/**
 * A tool's result goes into the chat's history, and from there to clients and sessions. So a tool whose result has
 * other people's cases returns a ticket, which is exchanged for the result on the way into the model.
 */
const NOT_KEPT = 'This result is not kept in the chat. Call the tool again if you need it.';

/** `call` is the tool's second argument. Only a model's call has `metadata`: your own code gets the result itself. */
export function forModelAlone<T>(result: T, call: object, { tenantId = 'default' }: { tenantId?: string }): T | string {
  if (!('metadata' in call)) return result;
  const [ticket, json] = [`${NOT_KEPT} ${randomUUID()}`, JSON.stringify(result)];
  toolResults.set(ticket, { tenantId, json });
  activeRun()?.toolOutputs.push(json);
  return ticket;
}

function ticketIn({ toolResponse }: Part): string | undefined {
  const output = toolResponse?.output;
  return typeof output === 'string' && output.startsWith(NOT_KEPT) && output !== NOT_KEPT ? output : undefined;
}

/** The messages with their tickets exchanged. Those from before the user last spoke are void: an erasure may have come. */
export function withResults(messages: MessageData[]): MessageData[] {
  const asked = lastAsked(messages);
  return messages.map((message, at) => {
    if (!message.content.some(ticketIn)) return message;
    const content = message.content.map((part): Part => {
      const ticket = ticketIn(part);
      if (!ticket || !part.toolResponse) return part;
      const json = at > asked ? toolResults.get(ticket)?.json : undefined;
      return { ...part, toolResponse: { ...part.toolResponse, output: json ? JSON.parse(json) : NOT_KEPT } };
    });
    return { ...message, content };
  });
}

type ModelFunction = (request: GenerateRequest, options?: unknown) => Promise<unknown>;

export async function askWithResults(
  model: ModelFunction,
  request: GenerateRequest,
  options?: unknown,
): Promise<unknown> {
  const tickets = request?.messages?.flatMap(({ content }) => content?.flatMap((part) => ticketIn(part) ?? []) ?? []);
  if (!tickets?.length) return model(request, options);
  try {
    return await model({ ...request, messages: withResults(request.messages) }, options);
  } catch (error) {
    const shown = tickets.flatMap((ticket) => toolResults.get(ticket)?.json ?? []);
    throw withoutBriefings(error, shown);
  }
}

/** Genkit has no middleware for all calls, but each call looks its action up in the registry. */
export function interceptActions<Action extends object>(
  { registry }: Pick<Genkit, 'registry'>,
  type: 'model' | 'flow',
  handler: ProxyHandler<Action>,
): void {
  const lookUp = registry.lookupAction.bind(registry);
  registry.lookupAction = (async (key: string): Promise<unknown> => {
    const action = await lookUp(key);
    return action !== undefined && key.startsWith(`/${type}/`) ? new Proxy(action as Action, handler) : action;
  }) as typeof lookUp;
}

export function aroundModels(ai: Pick<Genkit, 'registry'>, ask: typeof askWithResults): void {
  interceptActions<ModelFunction>(ai, 'model', {
    apply: (model, _this, [request, options]) => ask(model, request, options),
  });
}
