import type { Command } from 'commander';
import type { CategoryOptions } from '../../core/domain/category.js';
import { checkNearMiss } from '../../core/domain/scope.js';
import { normalizeWord, vocabulary } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import { withoutWrites } from '../../core/read-only.js';
import { type FileFlags, type LinkFlags, names, type StoreFlags, withFactFlags, withLinkFlags } from './flags.js';
import { loadConfig } from './modules.js';
import { type Opened, withHindsight } from './open.js';
import type { Terminal } from './terminal.js';

export type MeaningFlags = Partial<Record<'adverse' | 'good' | 'open' | 'allowFacts', string[]>>;

export interface CategoryFlags extends StoreFlags, LinkFlags, MeaningFlags {
  category: string;
}

export function withMeaningFlags(parent: Command): Command {
  return parent
    .option('--adverse <labels>', 'the bad outcomes (a,b,c)', names)
    .option('--good <labels>', "the good outcomes, besides the category's", names)
    .option('--open <labels>', "the labels that are no ending yet, besides the category's", names)
    .option('--allow-facts <names>', 'facts to keep though they look protected, or too good to be true', names);
}

export function withCategoryFlags(parent: Command): Command {
  return withLinkFlags(withMeaningFlags(parent.requiredOption('--category <name>', 'the category')));
}

/** Adds the flags to a category's lists. A label that a flag names leaves the list that it was in. */
export function withMeanings(settings: CategoryOptions, flags: MeaningFlags): CategoryOptions {
  const { adverse = [], good, open = [], allowFacts } = flags;
  const flagged = new Set([...adverse, ...(good ?? []), ...open].map(normalizeWord));
  const joined = (own: readonly string[] | undefined, more: string[] = []): string[] | undefined =>
    own || more.length > 0
      ? [...(own ?? []).filter((label) => !flagged.has(normalizeWord(label))), ...more]
      : undefined;
  return {
    ...settings,
    adverseOutcomes: joined(settings.adverseOutcomes, adverse),
    goodOutcomes: joined(settings.goodOutcomes ?? (good && vocabulary(settings).labels.good), good),
    openOutcomes: joined(settings.openOutcomes, open),
    ...(allowFacts && { allowFacts: [...new Set([...(settings.allowFacts ?? []), ...allowFacts])] }),
  };
}

/** For a command that stores nothing. There, `--adverse` replaces the category's list. */
export function readingSettings(own: CategoryOptions = {}, flags: MeaningFlags & FileFlags): CategoryOptions {
  return withFactFlags(withMeanings(flags.adverse ? { ...own, adverseOutcomes: [] } : own, flags), flags);
}

/** Opens the store to read one category, with the config's settings for it and the flags laid over those. */
export async function withCategory<T>(
  terminal: Terminal,
  flags: CategoryFlags,
  needsAdverse: boolean,
  work: (opened: Opened) => Promise<T>,
): Promise<T> {
  const config = await loadConfig(flags.config);
  checkNearMiss(flags.category, Object.keys(config.categories ?? {}));
  const settings = readingSettings(config.categories?.[flags.category], flags);
  if (needsAdverse && !settings.adverseOutcomes)
    throw new HindsightError(
      'invalid_argument',
      'Say which outcomes are bad, as in --adverse defaulted, or pass your --config.',
    );
  const categories = { ...config.categories, [flags.category]: settings };
  // Or a look with other flags would put a new version of the estimate on the record.
  return withHindsight(terminal, { ...flags, settings: { ...config, categories } }, 'read', (opened) =>
    withoutWrites(() => work(opened)),
  );
}
