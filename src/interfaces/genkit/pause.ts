import type { GenerateResponseData, MessageData } from 'genkit';
import { digest } from '../../core/records/digest.js';
import { openReceipt, withCustom } from './receipt.js';

/** Ends an attempt that has no answer yet, so that it leaves a decision record and no memory. */
export class Pause extends Error {
  /** Private, or the run would take the request's messages out of it, as it does with any error. */
  readonly #response: GenerateResponseData;

  constructor(response: GenerateResponseData, runId: string, request: string, recalled: string[]) {
    super("Paused to wait for a tool's response.");
    const message = response.message as MessageData;
    // The message is all that comes back with the call that resumes.
    const metadata = { ...message.metadata, hindsight: { runId, request: digest(runId, request) } };
    this.#response = withCustom(
      { ...response, message: { ...message, metadata } },
      { hindsight: openReceipt(runId, recalled) },
    );
  }

  get response(): GenerateResponseData {
    return this.#response;
  }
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
