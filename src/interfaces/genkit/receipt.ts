import { type GenerateResponseData, type MessageData, z } from 'genkit';
import { HindsightError } from '../../core/errors.js';
import { activeRun } from '../../decide/attempt.js';
import type { HindsightFlowResult } from '../../decide/types.js';

/** What a caller learns of a run. It has no other case's words, since a response travels to clients and traces. */
export interface Receipt extends Pick<HindsightFlowResult<unknown>, 'runId' | 'reflection' | 'stored' | 'degraded'> {
  /** The ids of the memories that were recalled. An agent's message has none. */
  recalled: string[];
  /** The id of the latest run on the same case, if that made a decision. */
  previous?: string;
}

export const ReceiptSchema = z.object({
  runId: z.string(),
  reflection: z.object({
    issues: z.array(z.object({ code: z.string(), message: z.string() })),
    improvements: z.array(z.string()),
    needsReview: z.boolean(),
    calibratedConfidence: z.number().optional(),
  }),
  stored: z.string(),
  degraded: z.array(z.object({ part: z.string(), reason: z.string() })),
  recalled: z.array(z.string()),
  previous: z.string().optional(),
});

export function receiptOf(run: HindsightFlowResult<unknown>, previous?: { id: string; decision?: string }): Receipt {
  const { runId, reflection, stored, degraded, memories } = run;
  const recalled = memories.map(({ id }) => id);
  return { runId, reflection, stored, degraded, recalled, ...(previous?.decision && { previous: previous.id }) };
}

/** The receipt of the active run, which has stored nothing yet. */
export function openReceipt(): Receipt {
  const { runId = '', briefing } = activeRun() ?? {};
  const recalled = briefing?.given.memories.map(({ id }) => id) ?? [];
  const reflection = { issues: [], improvements: [], needsReview: false };
  return { runId, reflection, stored: 'none', degraded: [], recalled };
}

/** `custom` is the one field of a response that Genkit hands on and keeps out of the history. */
export function withCustom(response: GenerateResponseData, fields: object): GenerateResponseData {
  const { custom = {} } = response;
  const provider = typeof custom === 'object' && !Array.isArray(custom) ? custom : { provider: custom };
  return { ...response, custom: { ...provider, ...fields } };
}

/** An agent hands on nothing of a response but its message, so there the receipt goes in that too. */
export function withReceipt(
  ai: { currentSession(): unknown },
  response: GenerateResponseData,
  receipt: Receipt,
): GenerateResponseData {
  const marked = withCustom(response, { hindsight: receipt });
  const { message } = response;
  if (!message || !isInSession(ai)) return marked;
  // The message goes to whoever is chatting, and an id may be another customer's account number.
  const hindsightReceipt = { ...receipt, recalled: [] };
  return { ...marked, message: { ...message, metadata: { ...message.metadata, hindsightReceipt } } };
}

function isInSession(ai: { currentSession(): unknown }): boolean {
  try {
    return Boolean(ai.currentSession());
  } catch {
    // Genkit throws where there is no session.
    return false;
  }
}

/** The run behind a response that was generated with `memory`, or behind an agent's. */
export function hindsightOf(response: {
  custom?: unknown;
  message?: Pick<MessageData, 'metadata'>;
  finishReason?: string;
}): Receipt {
  // An agent whose turn failed gives the message of the turn before.
  const message = response?.finishReason === 'failed' ? undefined : response?.message;
  const receipt: Receipt | undefined = Object(response?.custom).hindsight ?? message?.metadata?.hindsightReceipt;
  if (receipt) return receipt;
  throw new HindsightError(
    'invalid_argument',
    'This is not the response of a call with memory. Await the call, and put memory({ category }) in its "use".',
  );
}
