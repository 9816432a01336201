import { checkBoolean, checkId, checkObject, invalid, optional } from '../input/arguments.js';

/** Four kinds that do not overlap, since each has its own price. */
export interface Tokens {
  /** Without the cached ones. */
  input: number;
  cached: number;
  /** Without the reasoning ones. */
  output: number;
  reasoning: number;
}

/** One model's work on one call, summed over the turns of a tool loop. */
export interface ModelCall {
  model: string;
  success: boolean;
  /** Whether the model was sent the run's context, word for word. Absent where there was none, or it is not known. */
  briefed?: boolean;
  latencyMs?: number;
  tokens?: Tokens;
  /** True where the provider reported no tokens, and they were reckoned from the text. */
  estimated?: boolean;
  /** In USD. */
  cost?: number;
  /** The rest is a routed call's. */
  tier?: string;
  complexity?: string;
  /** Why the answer was not taken. */
  escalation?: string;
}

export function checkAmount(name: string, value: unknown): number {
  if (typeof value !== 'number' || !Number.isFinite(value) || value < 0)
    throw invalid(name, 'a number from 0 up', value);
  return value;
}

function checkTokens(name: string, value: unknown): Tokens {
  const given = checkObject(name, value);
  const count = (kind: keyof Tokens): number => optional(`${name}.${kind}`, given[kind], checkAmount) ?? 0;
  return { input: count('input'), cached: count('cached'), output: count('output'), reasoning: count('reasoning') };
}

export function checkCall(value: unknown): ModelCall {
  const call = checkObject('The call', value);
  return {
    model: checkId('model', call.model),
    success: optional('success', call.success, checkBoolean) ?? true,
    briefed: optional('briefed', call.briefed, checkBoolean),
    latencyMs: optional('latencyMs', call.latencyMs, checkAmount),
    tokens: optional('tokens', call.tokens, checkTokens),
    estimated: optional('estimated', call.estimated, checkBoolean),
    cost: optional('cost', call.cost, checkAmount),
    tier: optional('tier', call.tier, checkId),
    complexity: optional('complexity', call.complexity, checkId),
    escalation: optional('escalation', call.escalation, checkId),
  };
}

export function addTokens(a?: Tokens, b?: Tokens): Tokens {
  const sum = (kind: keyof Tokens): number => (a?.[kind] ?? 0) + (b?.[kind] ?? 0);
  return { input: sum('input'), cached: sum('cached'), output: sum('output'), reasoning: sum('reasoning') };
}
