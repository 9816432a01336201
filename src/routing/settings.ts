import { DEFAULT_CONFIDENCE_THRESHOLD } from '../core/domain/category.js';
import { checkAmount } from '../core/domain/model-call.js';
import { HindsightError } from '../core/errors.js';
import {
  checkFunction,
  checkId,
  checkIds,
  checkKeys,
  checkObject,
  checkShare,
  fields,
  invalid,
  oneOf,
  optional,
  wholeNumber,
} from '../core/input/arguments.js';
import { checkEmbedder } from '../core/ports/embedder.js';
import { checkDeadline } from '../core/time.js';
import { MOST_TIERS } from './learner.js';
import type { Budget, RouterOptions, Tier } from './types.js';

const DEFAULTS = {
  quality: 0.95,
  exploration: 0.05,
  confidenceThreshold: DEFAULT_CONFIDENCE_THRESHOLD,
  timeoutMs: 15_000,
};

export interface Settings
  extends Required<Pick<RouterOptions, keyof typeof DEFAULTS | 'tiers' | 'sensitive' | 'deadlineMs' | 'random'>>,
    Pick<RouterOptions, 'embedder'> {
  budgetOf(tenantId: string): Budget | undefined;
}

const PRICE = { input: checkAmount, output: checkAmount, cached: checkAmount, reasoning: checkAmount };
export const checkPrice = fields(PRICE, ['input', 'output']);
const checkTier = fields(
  {
    name: checkId,
    model: checkId,
    price: checkPrice,
    contextWindow: wholeNumber(1, 1e9),
    config: checkObject,
  },
  ['name', 'model'],
);

function checkTiers(given: unknown, hasBudget: boolean): Tier[] {
  if (!Array.isArray(given) || given.length === 0 || given.length > MOST_TIERS)
    throw invalid('tiers', `an array of 1 to ${MOST_TIERS} tiers`, given);
  const tiers = Array.from(given, (tier, i) => checkTier(`tiers[${i}]`, tier));
  for (const [i, { name, price }] of tiers.entries()) {
    const before = tiers[i - 1]?.price;
    if (tiers.findIndex((tier) => tier.name === name) < i)
      throw new HindsightError('invalid_argument', `Two tiers are named "${name}". Rename one.`);
    if (!price && (hasBudget || tiers.some((tier) => tier.price)))
      throw invalid(`tiers[${i}].price`, 'given where there is a budget, or another tier has a price', price);
    // Listed the other way round, sensitive calls would go to the weakest model.
    if (before && price && before.input > price.input && before.output > price.output) {
      throw new HindsightError(
        'invalid_argument',
        `The tier "${name}" is cheaper than the one before it. List the cheapest first.`,
      );
    }
  }
  return tiers;
}

function checkBudget(name: string, value: unknown): Budget {
  const checks = { usd: checkAmount, period: oneOf('hour', 'day', 'month'), whenSpent: oneOf('refuse', 'cheapest') };
  return { whenSpent: 'refuse', ...fields(checks, ['usd', 'period'])(name, value) };
}

export function settingsOf(options: RouterOptions): Settings {
  checkKeys('createRouter', options, [
    'tiers',
    'sensitive',
    ...Object.keys(DEFAULTS),
    'budget',
    'store',
    'embedder',
    'deadlineMs',
    'now',
    'random',
    'onEvent',
  ]);
  optional('random', options.random, checkFunction);
  const { budget } = options;
  const fixed = typeof budget === 'function' ? undefined : optional('budget', budget, checkBudget);
  const share = (name: 'quality' | 'exploration' | 'confidenceThreshold'): number =>
    optional(name, options[name], checkShare) ?? DEFAULTS[name];
  return {
    tiers: checkTiers(options.tiers, budget !== undefined),
    sensitive: optional('sensitive', options.sensitive, checkIds) ?? [],
    quality: share('quality'),
    exploration: share('exploration'),
    confidenceThreshold: share('confidenceThreshold'),
    timeoutMs: optional('timeoutMs', options.timeoutMs, wholeNumber(1, 3_600_000)) ?? DEFAULTS.timeoutMs,
    deadlineMs: checkDeadline(options.deadlineMs),
    embedder: optional('embedder', options.embedder, checkEmbedder),
    random: options.random ?? Math.random,
    budgetOf: (tenantId: string): Budget | undefined =>
      typeof budget === 'function' ? optional('What budget() returns', budget(tenantId), checkBudget) : fixed,
  };
}
