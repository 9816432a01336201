import { type Genkit, genkit } from 'genkit';
import {
  type CategoryOptions,
  createHindsight,
  createRouter,
  type Hindsight,
  type HindsightOptions,
  type Router,
  type RouterOptions,
  type TypedHindsight,
} from 'genkitx-hindsight';
import { hindsightPlugin } from 'genkitx-hindsight/genkit';
import { type Application, CREDIT } from './credit-policy.js';
import { FRAUD, type Transaction } from './fraud-policy.js';
import type { Provider } from './models/provider.js';

/** Untyped here, so that the runner and a deployment can change them by name. `App` has the types. */
export const CATEGORIES: Record<string, CategoryOptions> = {
  credit: CREDIT as object,
  fraud: FRAUD as object,
  aml: {
    adverseDecisions: ['report'],
    adverseOutcomes: ['laundering'],
    links: ['account', 'beneficiary'],
    amountFact: 'total_in',
  },
  chat: { private: true, wholeHistory: 12 },
  copilot: { private: true },
  merchants: { private: true },
};

/** What the flows share. */
export interface App {
  ai: Genkit;
  provider: Provider;
  hindsight: TypedHindsight<{
    schemas: { credit: typeof Application; fraud: typeof Transaction };
    words: { credit: typeof CREDIT; fraud: typeof FRAUD };
  }>;
  router: Router;
}

/** The store is `memory.store`, or HINDSIGHT_STORE, or else a local file. It is not opened before its first use. */
export function createApp(provider: Provider, memory?: HindsightOptions, routing?: Partial<RouterOptions>): App {
  const hindsight: Hindsight = createHindsight({ categories: CATEGORIES, ...memory });
  const router = createRouter({
    tiers: provider.tiers,
    sensitive: ['credit', 'fraud', 'aml'],
    // One store for memory and the router's log, so that `forget` reaches both.
    store: hindsight.store,
    ...routing,
  });
  const ai = genkit({ plugins: [provider.plugin, hindsightPlugin({ hindsight, router })], model: provider.model });
  return { ai, provider, hindsight: hindsight as App['hindsight'], router };
}
