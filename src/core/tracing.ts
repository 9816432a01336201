import { AsyncLocalStorage } from 'node:async_hooks';
import { isSpanContextValid, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Memory } from './domain/memory.js';
import type { ModelCall } from './domain/model-call.js';
import { messageOf } from './errors.js';
import type { Runtime } from './runtime.js';

/** Takes the model calls that are seen to be made, as against those that an executor tells of. */
export interface CallObserver {
  observe(call: ModelCall, briefed?: boolean): void;
  drop(call: ModelCall): void;
}

/** What a model call that is made inside an executor may know of its run. */
export interface ActiveRun extends Pick<Memory, 'tenantId' | 'userId' | 'subjectId' | 'category' | 'policyVersion'> {
  runtime: Runtime;
  runId: string;
  heldOut?: boolean;
  context: string;
  contextTokens: number;
  signal?: AbortSignal;
  calls: CallObserver;
}

const runs = new AsyncLocalStorage<ActiveRun>();

/** The run whose executor is being called, if any. */
export function activeRun(): ActiveRun | undefined {
  return runs.getStore();
}

export function during<T>(run: ActiveRun, work: () => Promise<T>): Promise<T> {
  return runs.run(run, work);
}

/** Of the caller's OpenTelemetry trace, such as Genkit's. With tracing off there is none. */
export function traceId(): string | undefined {
  const active = trace.getActiveSpan()?.spanContext();
  return active && isSpanContextValid(active) ? active.traceId : undefined;
}

/**
 * A span in the caller's trace, with the attributes by which Genkit shows a step. Erasure cannot reach a trace, so
 * `summary` gives ids and numbers, and no one's words.
 */
export function span<T>(step: string, work: () => Promise<T>, summary: (value: T) => unknown): Promise<T> {
  // Each step would be the root of a trace of its own.
  if (!traceId()) return work();
  const name = `hindsight:${step}`;
  const attributes = { 'genkit:type': 'util', 'genkit:name': name, 'genkit:state': 'error' };
  return trace.getTracer('genkitx-hindsight').startActiveSpan(name, { attributes }, async (own) => {
    try {
      const value = await work();
      own.setAttributes({ 'genkit:state': 'success', 'genkit:output': JSON.stringify(summary(value)) });
      return value;
    } catch (error) {
      own.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
      throw error;
    } finally {
      own.end();
    }
  });
}
