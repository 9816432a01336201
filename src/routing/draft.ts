import type { ModelCall } from '../core/domain/model-call.js';
import { HindsightError, messageOf } from '../core/errors.js';
import { anySignal } from '../core/signals.js';
import { within } from '../core/time.js';
import { span } from '../core/tracing.js';
import type { Chooser, Size } from './chooser.js';
import type { Tier } from './settings.js';
import type { Escalation } from './types.js';

/** No higher tier can take over from the last, so it gets at least this long. */
const LAST_TIER_MS = 5 * 60_000;

/** How one request to a model ended. */
export interface Draft<T> extends Pick<ModelCall, 'tokens' | 'estimated'> {
  value?: T;
  error?: unknown;
  flaw?: Escalation;
  retryAfterMs?: number;
  /** True where the request was at fault, so that the failure says nothing of the provider. */
  refused?: boolean;
  /** True once the client has seen part of it, so that no other answer can follow. */
  streamed?: boolean;
}

/** Never throws. With `last`, no higher tier is left, and the answer may stream as it comes. */
export type Ask<T> = (tier: Tier, terms: { last: boolean; signal: AbortSignal; onStream(): void }) => Promise<Draft<T>>;

interface Terms {
  runId: string;
  size: Size;
  last: boolean;
  signal?: AbortSignal;
}

/** One request to a tier, with a timeout. The result updates the model's health. */
export function draftFrom<T>(
  { health, settings, runtime }: Chooser,
  tier: Tier,
  ask: Ask<T>,
  { runId, size, last, signal }: Terms,
): Promise<Draft<T> & { latencyMs: number }> {
  const work = async (): Promise<Draft<T> & { latencyMs: number }> => {
    const start = performance.now();
    const stop = new AbortController();
    let streamed = false;
    const onStream = (): void => {
      streamed = true;
    };
    // Some plugins ignore a signal, so the wait is ended here too.
    const late = (): Draft<T> => {
      stop.abort();
      return {
        flaw: 'timeout',
        streamed,
        error: new HindsightError('model_unavailable', `${tier.model} did not answer in time. Raise timeoutMs.`),
        // The provider has had the prompt, and may bill for it.
        tokens: { input: size.input, cached: 0, output: 0, reasoning: 0 },
        estimated: true,
      };
    };
    health.trying(tier.model);
    const asking = ask(tier, { last, onStream, signal: anySignal(signal, stop.signal) });
    const draft = await within(Math.max(settings.timeoutMs, last ? LAST_TIER_MS : 0), asking, late, signal);
    const latencyMs = performance.now() - start;
    // The caller's abort is not the model's fault.
    if (signal?.aborted) return { ...draft, flaw: undefined, latencyMs };
    if (draft.value !== undefined || draft.refused) health.answered(tier.model);
    else health.failed(tier.model, draft.retryAfterMs);
    // The next tier hides the failure from the caller, and a wrong key would cost money unseen.
    if (draft.value === undefined)
      runtime.emit({ type: 'degraded', runId, part: `tier:${tier.name}`, reason: messageOf(draft.error) });
    return { ...draft, latencyMs };
  };
  return span(`tier:${tier.name}`, work, ({ flaw, tokens }) => ({ model: tier.model, escalation: flaw, tokens }));
}
