import type { ModelCall } from '../core/domain/model-call.js';
import { estimateTokens } from '../core/input/quotation.js';

// The parts of Genkit's types that are read here, since the root entry does not import Genkit.
interface Message {
  content: readonly { text?: string; media?: unknown }[];
}

export interface ModelRequest {
  messages: readonly Message[];
  docs?: readonly Message[];
  tools?: readonly unknown[];
}

export interface ModelResponse {
  message?: Message;
  usage?: { inputTokens?: number; outputTokens?: number; thoughtsTokens?: number; cachedContentTokens?: number };
  raw?: unknown;
}

/** About what providers charge for an image; its bytes say nothing of that. */
const MEDIA_TOKENS = 1000;

function tokensIn(messages: readonly Message[]): number {
  const parts = messages.flatMap(({ content }) => content);
  return Math.ceil(
    parts.reduce(
      (sum, part) => sum + (part.media ? MEDIA_TOKENS : estimateTokens(part.text ?? JSON.stringify(part))),
      0,
    ),
  );
}

/** An estimate of all that a model will read. */
export function tokensToRead({ messages, docs = [], tools = [] }: ModelRequest): number {
  return tokensIn([...messages, ...docs]) + (tools.length > 0 ? Math.ceil(estimateTokens(JSON.stringify(tools))) : 0);
}

/** Whether a request has a run's context word for word. Undefined if the context is empty. */
export function holdsContext({ messages, docs = [] }: ModelRequest, context = ''): boolean | undefined {
  if (context === '') return undefined;
  return [...messages, ...docs].some(({ content }) => content.some(({ text }) => text?.includes(context.trim())));
}

/** The tokens of one turn. */
export function turnUsage(
  request: ModelRequest,
  response: ModelResponse,
): Required<Pick<ModelCall, 'tokens'>> & Pick<ModelCall, 'estimated'> {
  const { inputTokens = 0, outputTokens = 0, thoughtsTokens, cachedContentTokens } = response.usage ?? {};
  if (inputTokens + outputTokens === 0) {
    const output = tokensIn(response.message ? [response.message] : []);
    return { tokens: { input: tokensToRead(request), cached: 0, output, reasoning: 0 }, estimated: true };
  }
  // Gemini counts reasoning beside its output. OpenAI's protocol counts it within, and its plugin passes it on only raw.
  const raw = (response.raw as { usage?: Record<string, Record<string, number> | undefined> } | undefined)?.usage;
  const within = raw?.completion_tokens_details?.reasoning_tokens;
  const cached = cachedContentTokens ?? raw?.prompt_tokens_details?.cached_tokens ?? 0;
  const output = Math.max(0, outputTokens - (within ?? 0));
  return {
    tokens: { input: Math.max(0, inputTokens - cached), cached, output, reasoning: within ?? thoughtsTokens ?? 0 },
  };
}
