import type { CategoryOptions } from 'genkitx-hindsight';
import { CATEGORIES } from '../app.js';

export interface FactFlags {
  excludeFacts?: string[];
  includeFacts?: string[];
  links?: string[];
  amountFact?: string;
}

/** A flow's settings with the flags. Those can only narrow what it sees: none brings a protected attribute back. */
export function settingsOf(category: string, flags: FactFlags): CategoryOptions {
  const own = CATEGORIES[category] ?? {};
  const { includeFacts, amountFact = own.amountFact } = flags;
  const excludeFacts = flags.excludeFacts ?? [];
  const isKept = (name: string): boolean =>
    unmatched([name], excludeFacts).length > 0 && unmatched([name], includeFacts ?? [name]).length === 0;
  return { ...own, excludeFacts, includeFacts, links: flags.links ?? own.links?.filter(isKept), amountFact };
}

/**
 * Asked of the whole file before the first run. The `unmatched_fact` event would come after a case is stored,
 * and also for a column that is merely empty in the first row.
 */
export function unmatched(names: readonly string[], columns: readonly string[]): string[] {
  const known = new Set(columns.map(plain));
  return names.filter((name) => !known.has(plain(name)));
}

function plain(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}
