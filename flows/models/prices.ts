import type { Tier } from 'genkitx-hindsight';

/** USD for a million tokens. */
export type Prices = Record<'cheap' | 'strong', Tier['price']>;

/** What a model on your own machine costs. */
export const FREE = { input: 0, output: 0 };

/** The user's own. None is built in: providers change their prices, and the model behind a name such as "latest". */
export function pricesOf(env: NodeJS.ProcessEnv, otherwise?: Tier['price']): Prices {
  const cheap = priceIn(env, 'CHEAP_MODEL_PRICE') ?? otherwise;
  const strong = priceIn(env, 'STRONG_MODEL_PRICE') ?? otherwise;
  return { cheap, strong };
}

function priceIn(env: NodeJS.ProcessEnv, name: string): Tier['price'] {
  const given = env[name];
  if (!given) return undefined;
  const [, input, output] = /^\s*(\d*\.?\d+)\s*\/\s*(\d*\.?\d+)\s*$/.exec(given) ?? [];
  if (input) return { input: Number(input), output: Number(output) };
  throw new Error(`${name} is "${given}". Give USD for a million tokens as INPUT/OUTPUT, such as 1.25/10.`);
}
