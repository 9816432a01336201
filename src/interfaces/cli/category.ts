import type { CategoryOptions } from '../../core/domain/category.js';
import { checkNearMiss } from '../../core/domain/scope.js';
import { normalizeWord, vocabulary } from '../../core/domain/vocabulary.js';
import type { HindsightOptions } from '../../instance/settings.js';
import { factFilter } from '../../memory/fact-filter.js';

export type CategoryFlags = Pick<
  CategoryOptions,
  'allowFacts' | 'excludeFacts' | 'includeFacts' | 'links' | 'amountFact'
> &
  Partial<Record<'adverse' | 'good' | 'open', string[]>>;

/**
 * Adds the flags to a category's settings. A label that a flag names moves out of its old list. `--include-facts` can
 * narrow what the settings allow, and never widen it.
 */
export function withFlags(own: CategoryOptions, flags: CategoryFlags): CategoryOptions {
  const { adverse = [], good, open = [], allowFacts, excludeFacts, includeFacts, links, amountFact } = flags;
  const flagged = new Set([...adverse, ...(good ?? []), ...open].map(normalizeWord));
  const joined = (labels: readonly string[] | undefined, more: string[] = []): string[] | undefined => {
    const kept = labels?.filter((label) => !flagged.has(normalizeWord(label)));
    return more.length > 0 ? [...(kept ?? []), ...more] : kept;
  };
  const settings = {
    ...own,
    adverseOutcomes: joined(own.adverseOutcomes, adverse),
    goodOutcomes: joined(own.goodOutcomes ?? (good && vocabulary(own).labels.good), good),
    openOutcomes: joined(own.openOutcomes, open),
    allowFacts: allowFacts ? [...new Set([...(own.allowFacts ?? []), ...allowFacts])] : own.allowFacts,
    links: links ?? own.links,
    amountFact: amountFact || own.amountFact,
  };
  return {
    ...settings,
    excludeFacts: excludeFacts ? [...(own.excludeFacts ?? []), ...excludeFacts] : own.excludeFacts,
    includeFacts: includeFacts?.filter(factFilter(settings, () => undefined).allows) ?? own.includeFacts,
  };
}

/** For a command that stores nothing. There, `--adverse` replaces the category's list. */
export function withReadingFlags(own: CategoryOptions, flags: CategoryFlags): CategoryOptions {
  return withFlags(flags.adverse ? { ...own, adverseOutcomes: [] } : own, flags);
}

/** The config, with the flags applied to the settings of their category. */
export function configWith(
  config: HindsightOptions,
  flags: CategoryFlags & { category: string },
  layOver = withReadingFlags,
): HindsightOptions {
  const { categories = {} } = config;
  checkNearMiss(flags.category, Object.keys(categories));
  return {
    ...config,
    categories: { ...categories, [flags.category]: layOver(categories[flags.category] ?? {}, flags) },
  };
}
