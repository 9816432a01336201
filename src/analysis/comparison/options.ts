import { checkAmount } from '../../core/domain/model-call.js';
import { checkScope } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import {
  checkFunction,
  checkKeys,
  checkObject,
  checkTime,
  invalid,
  optional,
  wholeNumber,
} from '../../core/input/arguments.js';
import { checkPrice } from '../../routing/settings.js';
import type { Selection } from './past-cases.js';
import type { ComparedCase, CompareOptions } from './types.js';

const CONCURRENCY = { usual: 4, most: 100 };
const KEYS =
  'tenantId userId category since until limit sample concurrency maxCost prices onProgress onCase resume signal';

export type Plan = Omit<CompareOptions, 'since' | 'until'> & Selection;

export function planOf(options: CompareOptions): Plan {
  checkKeys('compare', options, KEYS.split(' '));
  const [since, until] = [optional('since', options.since, checkTime), optional('until', options.until, checkTime)];
  if (since !== undefined && until !== undefined && since > until)
    throw new HindsightError('invalid_argument', 'since is later than until. Swap them.');
  for (const name of ['limit', 'sample'] as const) optional(name, options[name], wholeNumber(1, 10_000_000));
  for (const name of ['onProgress', 'onCase'] as const) optional(name, options[name], checkFunction);
  optional('maxCost', options.maxCost, checkAmount);
  const { prices = {}, resume = [], signal } = options;
  for (const [model, price] of Object.entries(checkObject('prices', prices))) checkPrice(`prices.${model}`, price);
  if (!Array.isArray(resume) || !resume.every(isCompared))
    throw invalid('resume', 'an array of what onCase got', resume);
  if (signal !== undefined && typeof signal?.aborted !== 'boolean') throw invalid('signal', 'an AbortSignal', signal);
  const concurrency = optional('concurrency', options.concurrency, wholeNumber(1, CONCURRENCY.most));
  return { ...options, ...checkScope(options), since, until, concurrency: concurrency ?? CONCURRENCY.usual };
}

function isCompared(each?: Partial<ComparedCase>): boolean {
  const { decision, flags, model } = each?.candidate ?? {};
  return typeof each?.id === 'string' && typeof decision === 'string' && Array.isArray(flags) && Boolean(model);
}
