import { checkCall, type ModelCall } from '../core/domain/model-call.js';
import { messageOf } from '../core/errors.js';
import type { Degradation } from '../core/events.js';
import { LIMITS } from '../core/input/limits.js';

/** Whether two calls are one: by model name, with or without the plugin's prefix, or else by their token counts. */
function isSame(seen: ModelCall, told: ModelCall): boolean {
  if (seen.model.split('/').at(-1) === told.model.split('/').at(-1)) return true;
  const { input, output } = told.tokens ?? {};
  return Boolean(input && output) && seen.tokens?.input === input && seen.tokens?.output === output;
}

/** Merges a call as the executor reported it (price, model name) with the same call as it was observed. */
function joined(seen: ModelCall, told: ModelCall): ModelCall {
  const given = Object.fromEntries(Object.entries(told).filter(([, value]) => value !== undefined));
  const { tokens, estimated } = told.tokens && (seen.estimated || !seen.success) ? told : seen;
  return { ...seen, ...given, tokens, estimated, briefed: seen.briefed, success: seen.success && told.success };
}

/**
 * An attempt's model calls: those observed in Genkit, and those that its executor reported. One that is both counts
 * once. A call that is given again, with more turns, replaces itself. Nothing here throws, since executors call it.
 */
export class CallLog {
  private readonly seen = new Map<ModelCall, ModelCall>();
  private readonly told = new Map<ModelCall, ModelCall>();

  constructor(
    private readonly report: (degradation: Degradation) => void,
    /** The log of the outer run, which bears this one's cost. */
    private readonly outer?: CallLog,
  ) {}

  get all(): ModelCall[] {
    const calls = [...this.seen.values()];
    const unmatched = new Set(calls);
    for (const told of this.told.values()) {
      const alike = [...unmatched].filter((seen) => isSame(seen, told));
      const seen = alike.find(({ success }) => success === told.success) ?? alike[0];
      if (seen && unmatched.delete(seen)) calls[calls.indexOf(seen)] = joined(seen, told);
      else calls.push(told);
    }
    return calls;
  }

  observe(call: ModelCall, briefed?: boolean): void {
    this.outer?.observe(call, briefed);
    this.keep(this.seen, call, briefed);
  }

  drop(call: ModelCall): void {
    this.outer?.drop(call);
    this.seen.delete(call);
  }

  readonly record = (call: ModelCall): void => {
    this.outer?.record(call);
    this.keep(this.told, call);
  };

  private keep(calls: Map<ModelCall, ModelCall>, call: ModelCall, briefed?: boolean): void {
    try {
      const checked = checkCall(call);
      calls.set(call, { ...checked, briefed: briefed ?? checked.briefed });
      if (this.all.length <= LIMITS.calls) return;
      calls.delete(call);
      this.report({ part: 'calls', reason: `Only the first ${LIMITS.calls} model calls were stored.` });
    } catch (error) {
      this.report({ part: 'calls', reason: messageOf(error) });
    }
  }
}
