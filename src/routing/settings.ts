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
  invalid,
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

function checkTier(name: string, value: unknown): Tier {
  checkKeys(name, value, ['name', 'model', 'price', 'contextWindow', 'config']);
  const tier = value as Tier;
  checkKeys(`${name}.price`, tier.price, ['input', 'output', 'cached', 'reasoning']);
  for (const kind of ['input', 'output'] as const) checkAmount(`${name}.price.${kind}`, tier.price[kind]);
  for (const kind of ['cached', 'reasoning'] as const) optional(`${name}.price.${kind}`, tier.price[kind], checkAmount);
  return {
    name: checkId(`${name}.name`, tier.name),
    model: checkId(`${name}.model`, tier.model),
    price: { ...tier.price },
    contextWindow: optional(`${name}.contextWindow`, tier.contextWindow, wholeNumber(1, 1e9)),
    config: optional(`${name}.config`, tier.config, checkObject),
  };
}

function checkTiers(given: unknown): Tier[] {
  if (!Array.isArray(given) || given.length === 0 || given.length > MOST_TIERS)
    throw invalid('tiers', `an array of 1 to ${MOST_TIERS} tiers`, given);
  const tiers = Array.from(given, (tier, i) => checkTier(`tiers[${i}]`, tier));
  for (const [i, { name, price }] of tiers.entries()) {
    const before = tiers[i - 1]?.price;
    if (tiers.findIndex((tier) => tier.name === name) < i)
      throw new HindsightError('invalid_argument', `Two tiers are named "${name}". Rename one.`);
    // Listed the other way round, sensitive calls would go to the weakest model.
    if (before && before.input > price.input && before.output > price.output) {
      throw new HindsightError(
        'invalid_argument',
        `The tier "${name}" is cheaper than the one before it. List the cheapest first.`,
      );
    }
  }
  return tiers;
}

function checkBudget(name: string, value: unknown): Budget {
  checkKeys(name, value, ['usd', 'period', 'whenSpent']);
  const { usd, period, whenSpent = 'refuse' } = value as Budget;
  if (!['hour', 'day', 'month'].includes(period)) throw invalid(`${name}.period`, '"hour", "day" or "month"', period);
  if (!['refuse', 'cheapest'].includes(whenSpent))
    throw invalid(`${name}.whenSpent`, '"refuse" or "cheapest"', whenSpent);
  return { usd: checkAmount(`${name}.usd`, usd), period, whenSpent };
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
    tiers: checkTiers(options.tiers),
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
