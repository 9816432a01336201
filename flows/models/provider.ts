import type { GenkitOptions } from 'genkit';
import type { Tier } from 'genkitx-hindsight';
import { OFFLINE_CHEAP_MODEL, OFFLINE_MODEL, offlineBaseline } from './offline/plugin.js';
import { FREE, type Prices, pricesOf } from './prices.js';

export interface Provider {
  plugin: NonNullable<GenkitOptions['plugins']>[number];
  /** The provider's strong model, unless the environment names another. */
  model: string;
  /** For the router: the cheap model, then the strong one. */
  tiers: Tier[];
  /** Absent for Gemini, whose current models take none. */
  temperature?: number;
}

/** A free key has quota for these two, and none for Pro. */
const GEMINI = { cheap: 'gemini-flash-lite-latest', strong: 'gemini-flash-latest' };
/** The newest that the deprecated plugin will send to a base URL. */
const LEGACY_GEMINI = { cheap: 'gemini-2.5-flash', strong: 'gemini-2.5-pro' };

/** Gemini, else Groq, else Ollama, else the offline baseline. Only the chosen plugin is loaded. */
export async function chooseProvider(env: NodeJS.ProcessEnv): Promise<Provider> {
  const geminiKey = env.GEMINI_API_KEY || env.GOOGLE_API_KEY || env.GOOGLE_GENAI_API_KEY;
  if (geminiKey) return gemini(geminiKey, env);
  if (env.GROQ_API_KEY) return groq(env.GROQ_API_KEY, env);
  if (env.OLLAMA_MODEL) return ollama(env.OLLAMA_MODEL, env);
  return {
    plugin: offlineBaseline(),
    ...models(OFFLINE_CHEAP_MODEL, OFFLINE_MODEL, pricesOf(env, FREE)),
    temperature: 0,
  };
}

function models(cheap: string, strong: string, prices: Prices): Pick<Provider, 'model' | 'tiers'> {
  const top: Tier = { name: 'strong', model: strong, price: prices.strong };
  // One model in two tiers would be asked the same question twice.
  const below: Tier[] = cheap === strong ? [] : [{ name: 'cheap', model: cheap, price: prices.cheap }];
  if (below.some(({ price }) => !price !== !top.price))
    throw new Error('Set both CHEAP_MODEL_PRICE and STRONG_MODEL_PRICE, or neither.');
  return { model: strong, tiers: [...below, top] };
}

async function gemini(apiKey: string, env: NodeJS.ProcessEnv): Promise<Provider> {
  const baseUrl = env.GEMINI_BASE_URL || undefined;
  const plugin = env.GEMINI_PLUGIN || 'google-genai';
  const defaults = plugin === 'googleai' && baseUrl ? LEGACY_GEMINI : GEMINI;
  const [cheap, strong] = [env.GEMINI_CHEAP_MODEL || defaults.cheap, env.GEMINI_MODEL || defaults.strong];
  const chosen = models(`googleai/${cheap}`, `googleai/${strong}`, pricesOf(env));
  if (plugin === 'google-genai') {
    const { googleAI } = await import('@genkit-ai/google-genai');
    return { plugin: googleAI({ apiKey, baseUrl }), ...chosen };
  }
  if (plugin !== 'googleai') throw new Error(`GEMINI_PLUGIN is "${plugin}". Set it to google-genai or googleai.`);

  // This plugin honours baseUrl only with an apiVersion, and only for models on its built-in list.
  // Any other model would send the key and the case to Google, past the proxy that the user asked for.
  const unknown = [cheap, strong].find((model) => !Object.values(LEGACY_GEMINI).includes(model));
  if (baseUrl && unknown) {
    throw new Error(
      `The googleai plugin may ignore GEMINI_BASE_URL for ${unknown}. Unset GEMINI_PLUGIN, or use its default models.`,
    );
  }
  const { googleAI } = await import('@genkit-ai/googleai');
  return { plugin: googleAI({ apiKey, baseUrl, apiVersion: 'v1beta' }), ...chosen };
}

async function groq(apiKey: string, env: NodeJS.ProcessEnv): Promise<Provider> {
  const { openAICompatible } = await import('@genkit-ai/compat-oai');
  const [cheap, strong] = [env.GROQ_CHEAP_MODEL || 'openai/gpt-oss-20b', env.GROQ_MODEL || 'openai/gpt-oss-120b'];
  return {
    plugin: openAICompatible({ name: 'groq', apiKey, baseURL: env.GROQ_BASE_URL || 'https://api.groq.com/openai/v1' }),
    ...models(`groq/${cheap}`, `groq/${strong}`, pricesOf(env)),
    // The plugin drops a temperature of 0, which would leave the server's own default in force.
    temperature: 0.01,
  };
}

async function ollama(model: string, env: NodeJS.ProcessEnv): Promise<Provider> {
  const { ollama: plugin } = await import('genkitx-ollama');
  const serverAddress = (env.OLLAMA_BASE_URL || 'http://127.0.0.1:11434').replace(/\/$/, '');
  const chosen = models(`ollama/${env.OLLAMA_CHEAP_MODEL || model}`, `ollama/${model}`, pricesOf(env, FREE));
  return { plugin: plugin({ serverAddress }), ...chosen, temperature: 0 };
}
