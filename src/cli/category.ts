import type { Command } from 'commander';
import { HindsightError } from '../core/errors.js';
import { type LinkFlags, names, narrowed, type StoreFlags, withLinkFlags } from './flags.js';
import { loadConfig } from './modules.js';
import { type Opened, withHindsight } from './open.js';
import type { Terminal } from './terminal.js';

export interface CategoryFlags extends StoreFlags, LinkFlags {
  category: string;
  adverse?: string[];
}

export function withCategoryFlags(parent: Command): Command {
  return withLinkFlags(
    parent
      .requiredOption('--category <name>', 'the category')
      .option('--adverse <labels>', "the bad outcomes (default: the category's adverseOutcomes)", names),
  );
}

/** Opens the store to read one category, with the config's settings for it and the flags laid over those. */
export async function withCategory<T>(
  terminal: Terminal,
  flags: CategoryFlags,
  needsAdverse: boolean,
  work: (opened: Opened) => Promise<T>,
): Promise<T> {
  const config = await loadConfig(flags.config);
  const own = narrowed(config.categories?.[flags.category], flags);
  const adverseOutcomes = flags.adverse ?? own.adverseOutcomes;
  if (needsAdverse && !adverseOutcomes)
    throw new HindsightError(
      'invalid_argument',
      'Say which outcomes are bad, as in --adverse defaulted, or pass your --config.',
    );
  const categories = { ...config.categories, [flags.category]: { ...own, adverseOutcomes } };
  return withHindsight(terminal, { ...flags, settings: { ...config, categories } }, 'read', work);
}
