import { AsyncLocalStorage } from 'node:async_hooks';
import { runInNewSpan, SPAN_TYPE_ATTR, setCustomMetadataAttributes } from 'genkit/tracing';
import { type ActiveRun, type Tracer, tracer } from '../core/ports/tracing.js';

const runs = new AsyncLocalStorage<ActiveRun>();

/** The run whose executor is being called, if any. */
export function activeRun(): ActiveRun | undefined {
  return runs.getStore();
}

/** Genkit has no way to ask, but refuses attributes outside its spans. */
function insideGenkit(): boolean {
  try {
    setCustomMetadataAttributes({});
    return true;
  } catch {
    return false;
  }
}

interface OpenTelemetry {
  context?: { active(): { getValue(key: symbol): { spanContext(): { traceId: string } } | undefined } };
}

/** Every copy of OpenTelemetry's API 1.x meets at these two symbols, so reading them needs no copy of our own. */
const API = Symbol.for('opentelemetry.js.api.1');
const SPAN = Symbol.for('OpenTelemetry Context Key SPAN');

const inGenkit: Tracer = {
  span: <T>(name: string, work: () => Promise<T>, summary: (value: T) => unknown): Promise<T> => {
    // Each step would be the root of a trace of its own.
    if (!insideGenkit()) return work();
    const options = { metadata: { name: `hindsight:${name}` }, labels: { [SPAN_TYPE_ATTR]: 'util' } };
    return runInNewSpan(options, async (span) => {
      const value = await work();
      span.output = summary(value);
      return value;
    });
  },
  traceId: (): string | undefined => {
    const api = (globalThis as { [API]?: OpenTelemetry })[API];
    const id = api?.context?.active().getValue(SPAN)?.spanContext().traceId;
    // With tracing off, the id is all zeros.
    return id && /[^0]/.test(id) ? id : undefined;
  },
  during: <T>(run: ActiveRun, work: () => Promise<T>): Promise<T> => runs.run(run, work),
};

Object.assign(tracer, inGenkit);
