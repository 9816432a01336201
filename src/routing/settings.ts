import * as v from 'valibot';
import { DEFAULT_CONFIDENCE_THRESHOLD } from '../core/domain/category.js';
import { HindsightError } from '../core/errors.js';
import type { HindsightEvent } from '../core/events.js';
import {
  AMOUNT,
  callback,
  ID,
  IDS,
  type Input,
  invalid,
  mustBe,
  OBJECT,
  options,
  type Parsed,
  parseOptions,
  SHARE,
  unchecked,
  wholeNumber,
} from '../core/input/schema.js';
import { EMBEDDER } from '../core/ports/embedder.js';
import type { Store } from '../core/ports/store.js';
import { DEADLINE_MS } from '../core/time.js';
import { PRICE } from './prices.js';

export const MOST_TIERS = 8;

const TIER = options({
  name: ID,
  /** As Genkit names it: "googleai/gemini-pro-latest". */
  model: ID,
  /** USD for a million tokens. `cached` is as `input` when absent, and `reasoning` as `output`. Without it, no cost is recorded. */
  price: v.optional(PRICE),
  /** In tokens. A call that would not fit skips the tier. */
  contextWindow: v.optional(wholeNumber(1, 1e9)),
  /** Merged over the call's own model config. */
  config: v.optional(OBJECT),
});
const TIERS = mustBe(`an array of 1 to ${MOST_TIERS} tiers`);

export const BUDGET = options({
  usd: AMOUNT,
  /** Calendar periods, in UTC. */
  period: v.picklist(['hour', 'day', 'month']),
  /** When not even the cheapest tier fits: throw `budget_exceeded` (the default), or go on with that tier. */
  whenSpent: v.optional(v.picklist(['refuse', 'cheapest'])),
});
const BUDGET_BY_TENANT = callback<(tenantId: string) => Budget | undefined>();

const OPTIONS = options({
  /** Cheapest first. */
  tiers: v.pipe(v.array(TIER, TIERS), v.minLength(1, TIERS), v.maxLength(MOST_TIERS, TIERS)),
  /** Categories that never go below the top tier. With any, neither does a call with no category. */
  sensitive: v.optional(IDS, []),
  /** The share of the top tier's accuracy to keep, once outcomes are known. 0.95 when absent. */
  quality: v.optional(SHARE, 0.95),
  /** The share of calls that try another tier, once a category has an outcome. 0.05 when absent. */
  exploration: v.optional(SHARE, 0.05),
  /** An answer that states less confidence escalates. 0.55 when absent. */
  confidenceThreshold: v.optional(SHARE, DEFAULT_CONFIDENCE_THRESHOLD),
  /** How long a tier below the top may take over one turn. 15,000 when absent. */
  timeoutMs: v.optional(wholeNumber(1, 3_600_000), 15_000),
  /** For each tenant. */
  budget: v.optional(v.lazy((given) => (typeof given === 'function' ? BUDGET_BY_TENANT : BUDGET))),
  /** Where the log, budgets and learning are kept: a store, a path or a URL. In this process alone when absent. */
  store: v.optional(unchecked<Store | string>()),
  /** Adds the prompt's meaning to what is learned from. */
  embedder: v.optional(EMBEDDER),
  /** How long the store or the embedder may take; 2,000 when absent. */
  deadlineMs: DEADLINE_MS,
  now: v.optional(callback<() => Date>()),
  random: v.optional(callback<() => number>()),
  onEvent: v.optional(callback<(event: HindsightEvent) => void>()),
});

export interface Tier extends Input<typeof TIER> {}
export interface RouterOptions extends Input<typeof OPTIONS> {}
export type Budget = Input<typeof BUDGET>;
export type RouterSettings = Parsed<typeof OPTIONS>;

export function routerSettings(given: RouterOptions): RouterSettings {
  const settings = parseOptions('createRouter', OPTIONS, given);
  const { tiers, budget } = settings;
  for (const [i, { name, price }] of tiers.entries()) {
    const before = tiers[i - 1]?.price;
    if (tiers.findIndex((tier) => tier.name === name) < i)
      throw new HindsightError('invalid_argument', `Two tiers are named "${name}". Rename one.`);
    if (!price && (budget || tiers.some((tier) => tier.price)))
      throw invalid(`tiers[${i}].price`, 'given where there is a budget, or another tier has a price', price);
    // Listed the other way round, sensitive calls would go to the weakest model.
    if (before && price && before.input > price.input && before.output > price.output) {
      const message = `The tier "${name}" is cheaper than the one before it. List the cheapest first.`;
      throw new HindsightError('invalid_argument', message);
    }
  }
  return settings;
}
