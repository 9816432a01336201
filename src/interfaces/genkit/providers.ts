import type { MessageData } from 'genkit';
import type { Draft } from '../../routing/draft.js';
import type { Tier } from '../../routing/settings.js';

const COMMON_CONFIG = ['temperature', 'maxOutputTokens', 'topK', 'topP', 'stopSequences'];
/** The older Gemini plugin gives HTTP's numbers, and the others Genkit's names. */
const REQUEST_FAULTS: unknown[] = ['INVALID_ARGUMENT', 'FAILED_PRECONDITION', 'OUT_OF_RANGE', 400];
const RATE_LIMITS: unknown[] = ['RESOURCE_EXHAUSTED', 429];
/** The OpenAI-compatible plugin has no name for these statuses, and keeps only the message that starts with them. */
const UNNAMED_REQUEST_FAULT = /^4(?:13|22) /;
/** Groq checks its model's JSON itself, and answers 400 in place of JSON that fails. */
const FAILED_JSON = /^400 .*JSON.*'failed_generation'/;
/** A parser's error quotes the start of its text. A page of HTML is a proxy's fault, and no answer of the model's. */
const PAGE = /<(?:!doctype|html)/i;

interface ProviderError {
  originalMessage?: string;
  status?: unknown;
  responseMetadata?: { retryAfterMs?: number };
  detail?: { error?: { details?: unknown } };
  errorDetails?: unknown;
}

/**
 * Plugins send on whatever config they are given, so one provider's settings, and its `apiKey`, stay with its own tiers.
 * A `version` would send them all to one model.
 */
export function configFor(tier: Tier, named: string, given: object = {}): Record<string, unknown> {
  const samePlugin = tier.model.split('/')[0] === named.split('/')[0];
  const applies = (key: string): boolean =>
    key === 'version' ? tier.model === named : samePlugin || COMMON_CONFIG.includes(key);
  const shared = Object.entries(given).filter(([key, value]) => value !== undefined && applies(key));
  return { ...Object.fromEntries(shared), ...tier.config };
}

/** Google's APIs state the wait in the body, as a `RetryInfo` such as `{ retryDelay: "17s" }`. */
function retryDelayIn({ detail, errorDetails }: ProviderError): number | undefined {
  const delays = [detail?.error?.details ?? errorDetails]
    .flat()
    .map((each) => Number.parseFloat(Object(each).retryDelay) * 1000);
  return delays.find(Number.isFinite);
}

/** What a plugin's error means for the cascade. */
export function failedDraft(error: unknown, wantsJson: boolean): Draft<never> {
  // The OpenAI-compatible plugin parses a JSON answer and a tool's arguments itself, and lets the parser's error through.
  if (wantsJson && error instanceof SyntaxError && !PAGE.test(error.message))
    return { error, flaw: 'schema', refused: true };
  const given: ProviderError = Object(error);
  const said = given.originalMessage ?? '';
  if (FAILED_JSON.test(said)) return { error, flaw: 'schema', refused: true };
  if (UNNAMED_REQUEST_FAULT.test(said)) return { error, flaw: 'error', refused: true };
  const retryAfterMs = given.responseMetadata?.retryAfterMs ?? retryDelayIn(given);
  const limited = retryAfterMs !== undefined || RATE_LIMITS.includes(given.status);
  return {
    error,
    flaw: limited ? 'rate_limit' : 'error',
    retryAfterMs,
    refused: REQUEST_FAULTS.includes(given.status),
  };
}

/**
 * A copy of the history for one model, since plugins change a request in place. Gemini refuses a turn whose first
 * function call has no thought signature, and Google documents a placeholder for calls that another model made.
 */
export function historyFor(model: string, messages: MessageData[]): MessageData[] {
  const copy = structuredClone(messages);
  if (!/^(?:googleai|vertexai)\/gemini-(?![12]\.)/.test(model)) return copy;
  for (const { content } of copy) {
    const call = content.find(({ toolRequest }) => toolRequest);
    if (!call || call.metadata?.thoughtSignature) continue;
    call.metadata = { ...call.metadata, thoughtSignature: 'skip_thought_signature_validator' };
  }
  return copy;
}
