import { setTimeout } from 'node:timers/promises';
import { invalid } from '../core/input/schema.js';

/** As much of Genkit's request as a script may want. Genkit's own types would make this subpath need Genkit. */
export interface ScriptedRequest {
  messages: { role: string; content: { text?: string; toolResponse?: { name: string; output?: unknown } }[] }[];
}

interface TokenUsage {
  inputTokens?: number;
  outputTokens?: number;
  thoughtsTokens?: number;
  cachedContentTokens?: number;
}

type ScriptedReply =
  | string
  | Error
  | {
      text?: string;
      /** Sent as JSON. */
      output?: unknown;
      tools?: { name: string; input?: unknown }[];
      usage?: TokenUsage;
      /** An abort signal ends the wait. */
      delayMs?: number;
    };

export type ScriptedTurn = ScriptedReply | ((request: ScriptedRequest) => ScriptedReply | Promise<ScriptedReply>);

type ReplyPart = { text: string } | { toolRequest: { name: string; input?: unknown; ref: string } };
type Response = { message: { role: 'model'; content: ReplyPart[] }; finishReason: 'stop'; usage?: TokenUsage };
type ModelCallOptions = { abortSignal?: AbortSignal; sendChunk?(chunk: { content: { text: string }[] }): void };

export interface ScriptedModel {
  (request: ScriptedRequest, call: ModelCallOptions): Promise<Response>;
  /** Every request so far, as the model saw it. */
  requests: ScriptedRequest[];
}

/**
 * A model for tests, for `ai.defineModel({ apiVersion: 'v2', name }, scriptedModel(...))`. It plays the turns in order,
 * repeats the last, throws an `Error`, and streams text word by word.
 */
export function scriptedModel(...turns: ScriptedTurn[]): ScriptedModel {
  if (turns.length === 0 || turns.some(Array.isArray))
    throw invalid('Each argument', 'one turn', turns.find(Array.isArray));
  const requests: ScriptedRequest[] = [];
  const model = async (request: ScriptedRequest, { abortSignal, sendChunk }: ModelCallOptions): Promise<Response> => {
    const count = requests.push(request);
    const turn = turns[Math.min(count, turns.length) - 1] as ScriptedTurn;
    const reply = typeof turn === 'function' ? await turn(request) : turn;
    if (reply instanceof Error) throw reply;
    const given = typeof reply === 'string' ? { text: reply } : reply;
    const { output, text = JSON.stringify(output), tools = [], usage, delayMs } = given;
    if (delayMs) await setTimeout(delayMs, undefined, { signal: abortSignal });
    for (const word of text?.split(/(?<= )/) ?? []) sendChunk?.({ content: [{ text: word }] });
    const asked = tools.map((tool, i) => ({ toolRequest: { ...tool, ref: `${count}-${i}` } }));
    const content = text === undefined ? asked : [{ text }, ...asked];
    return { message: { role: 'model', content }, finishReason: 'stop', usage };
  };
  return Object.assign(model, { requests });
}
