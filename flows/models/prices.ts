import type { Tier } from 'genkitx-hindsight';

/** USD for a million tokens. */
export type Prices = Record<'cheap' | 'strong', Tier['price']>;

/** Examples only: they are checked against no provider's price list, and do not follow the model. */
const EXAMPLE_PRICES = {
  gemini: { cheap: { input: 0.1, output: 0.4 }, strong: { input: 0.3, output: 2.5 } },
  groq: { cheap: { input: 0.075, output: 0.3 }, strong: { input: 0.15, output: 0.6 } },
  local: { cheap: { input: 0, output: 0 }, strong: { input: 0, output: 0 } },
} satisfies Record<string, Prices>;

export function pricesOf(provider: keyof typeof EXAMPLE_PRICES, env: NodeJS.ProcessEnv): Prices {
  const { cheap, strong } = EXAMPLE_PRICES[provider];
  return { cheap: priceIn(env, 'CHEAP_MODEL_PRICE') ?? cheap, strong: priceIn(env, 'STRONG_MODEL_PRICE') ?? strong };
}

function priceIn(env: NodeJS.ProcessEnv, name: string): Tier['price'] | undefined {
  const given = env[name];
  if (!given) return undefined;
  const [, input, output] = /^\s*(\d*\.?\d+)\s*\/\s*(\d*\.?\d+)\s*$/.exec(given) ?? [];
  if (input) return { input: Number(input), output: Number(output) };
  throw new Error(`${name} is "${given}". Give USD for a million tokens as INPUT/OUTPUT, such as 1.25/10.`);
}
