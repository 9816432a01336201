import * as v from 'valibot';
import type { Tokens } from '../core/domain/model-call.js';
import { AMOUNT, type Input, options } from '../core/input/schema.js';

export const PRICE = options({
  input: AMOUNT,
  output: AMOUNT,
  cached: v.optional(AMOUNT),
  reasoning: v.optional(AMOUNT),
});

/** In USD. A tier with no price adds nothing to a total. */
export function tokenCost(
  { price = { input: 0, output: 0 } }: { price?: Input<typeof PRICE> },
  { input = 0, cached = 0, output = 0, reasoning = 0 }: Partial<Tokens> = {},
): number {
  const read = input * price.input + cached * (price.cached ?? price.input);
  return (read + output * price.output + reasoning * (price.reasoning ?? price.output)) / 1e6;
}
