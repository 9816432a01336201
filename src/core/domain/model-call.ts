import * as v from 'valibot';
import { AMOUNT, ID, type Parsed, parseOptions, picking } from '../input/schema.js';

const COUNT = v.optional(AMOUNT, 0);

const TOKENS = picking({
  /** Without the cached ones. */
  input: COUNT,
  cached: COUNT,
  /** Without the reasoning ones. */
  output: COUNT,
  reasoning: COUNT,
});

/** Four kinds that do not overlap, since each has its own price. */
export type Tokens = Parsed<typeof TOKENS>;

const CALL = picking({
  model: ID,
  success: v.optional(v.boolean(), true),
  /** Whether the model was sent the run's context, word for word. Absent where there was none, or it is not known. */
  briefed: v.optional(v.boolean()),
  latencyMs: v.optional(AMOUNT),
  tokens: v.optional(TOKENS),
  /** True where the provider reported no tokens, and they were estimated from the text. */
  estimated: v.optional(v.boolean()),
  /** In USD. */
  cost: v.optional(AMOUNT),
  /** The rest is a routed call's. */
  tier: v.optional(ID),
  complexity: v.optional(ID),
  /** Why the answer was not taken. */
  escalation: v.optional(ID),
});

/** One model's work on one call, summed over the turns of a tool loop. */
export interface ModelCall extends Parsed<typeof CALL> {}

export function checkCall(value: unknown): ModelCall {
  return parseOptions('recordCall', CALL, value);
}

export function addTokens(a?: Tokens, b?: Tokens): Tokens {
  const sum = (kind: keyof Tokens): number => (a?.[kind] ?? 0) + (b?.[kind] ?? 0);
  return { input: sum('input'), cached: sum('cached'), output: sum('output'), reasoning: sum('reasoning') };
}
