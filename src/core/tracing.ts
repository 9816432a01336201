import { isSpanContextValid, SpanStatusCode, trace } from '@opentelemetry/api';
import { messageOf } from './errors.js';

/** The id of the caller's OpenTelemetry trace, such as Genkit's. Undefined with tracing off. */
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
