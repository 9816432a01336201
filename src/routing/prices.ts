import type { Tokens } from '../core/domain/model-call.js';
import type { Tier } from './types.js';

/** In USD. A tier with no price adds nothing to a total. */
export function costOf(
  { price = { input: 0, output: 0 } }: Pick<Tier, 'price'>,
  { input = 0, cached = 0, output = 0, reasoning = 0 }: Partial<Tokens> = {},
): number {
  const read = input * price.input + cached * (price.cached ?? price.input);
  return (read + output * price.output + reasoning * (price.reasoning ?? price.output)) / 1e6;
}
