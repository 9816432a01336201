import type { GenerateResponseData, MessageData } from 'genkit';
import { digest } from '../../core/records/digest.js';

/** Names the run in the response's message, which is all that comes back with the call that resumes. */
export function markPaused(response: GenerateResponseData, runId: string, request: string): GenerateResponseData {
  const message = response.message as MessageData;
  const metadata = { ...message.metadata, hindsight: { runId, request: digest(runId, request) } };
  return { ...response, message: { ...message, metadata } };
}

/** True after an interrupt, and with `returnToolRequests`. */
export function awaitsTools({ message }: GenerateResponseData): boolean {
  return message?.content.some(({ toolRequest }) => toolRequest) ?? false;
}

/** The run that these messages continue, if one was paused since the user last spoke. */
export function pausedRunIn(messages: readonly MessageData[], request: string): string | undefined {
  const paused = messages.findLast(({ role, metadata }) => role === 'user' || metadata?.hindsight)?.metadata?.hindsight;
  const { runId, request: asked } = Object(paused);
  return typeof runId === 'string' && asked === digest(runId, request) ? runId : undefined;
}
