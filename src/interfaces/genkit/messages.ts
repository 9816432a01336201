import type { GenerateResponseData, MessageData, Part } from 'genkit';
import type { Turn } from '../../core/domain/memory.js';
import { digest } from '../../core/records/digest.js';

function textOf({ text, data, toolRequest, toolResponse }: Part): string {
  if (toolRequest) return `${toolRequest.name}(${JSON.stringify(toolRequest.input) ?? ''})`;
  if (toolResponse) return `${toolResponse.name}: ${JSON.stringify(toolResponse.output)}`;
  return text ?? (data === undefined ? '' : JSON.stringify(data));
}

/**
 * A message's text, without the format instructions and documents that Genkit adds. Adjacent parts get a space between.
 */
function said({ content }: MessageData): string {
  return content
    .filter(({ metadata }) => metadata?.purpose !== 'output' && metadata?.purpose !== 'context')
    .map(textOf)
    .filter((text) => text !== '')
    .map((text, i, all) => (i === 0 || /\s/.test(`${all[i - 1]?.at(-1)}${text[0]}`) ? text : ` ${text}`))
    .join('');
}

export function lastAsked(messages: readonly MessageData[]): number {
  return messages.findLastIndex(({ role }) => role === 'user');
}

/** The latest user message. */
export function latestUserText(messages: readonly MessageData[]): string {
  const message = messages[lastAsked(messages)];
  return message ? said(message) : '';
}

/** The turns before the latest user message, and those since, from a tool loop. */
export function turnsIn(messages: readonly MessageData[], at = lastAsked(messages)): { before: Turn[]; since: Turn[] } {
  const turns = (some: readonly MessageData[]): Turn[] =>
    some.map((message) => ({ role: message.role, text: said(message) })).filter(({ text }) => text !== '');
  return {
    before: turns(messages.slice(0, at < 0 ? undefined : at)),
    since: at < 0 ? [] : turns(messages.slice(at + 1)),
  };
}

export function mediaIn(messages: readonly { content: readonly Part[] }[]): string[] {
  return messages.flatMap(({ content }) => content.flatMap(({ media }) => media?.url ?? []));
}

/** A copy with the context in it. It joins a message where it can: some providers take only one system message. */
export function withContext(messages: MessageData[], context: string, role: 'system' | 'user'): MessageData[] {
  if (context === '') return messages;
  const has = (message: MessageData): boolean => message.role === role;
  const at = role === 'system' ? messages.findIndex(has) : messages.findLastIndex(has);
  const message = messages[at];
  if (!message)
    return messages.toSpliced(role === 'system' ? 0 : messages.length, 0, { role, content: [{ text: context }] });
  const content =
    role === 'system'
      ? [...message.content, { text: `\n\n${context}` }]
      : [{ text: `${context}\n\n` }, ...message.content];
  return messages.with(at, { ...message, content });
}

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
export function pausedRunId(messages: readonly MessageData[], request: string): string | undefined {
  const paused = messages.findLast(({ role, metadata }) => role === 'user' || metadata?.hindsight)?.metadata?.hindsight;
  const { runId, request: asked } = Object(paused);
  return typeof runId === 'string' && asked === digest(runId, request) ? runId : undefined;
}
