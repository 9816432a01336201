import { CATEGORIES } from '../app.js';

export interface FactFlags {
  excludeFacts?: string[];
  includeFacts?: string[];
}

/** The flags can only narrow what a flow sees: neither brings a protected attribute back. */
export function factFilter(category: string, flags: FactFlags): FactFlags {
  return {
    excludeFacts: [...(CATEGORIES[category]?.excludeFacts ?? []), ...(flags.excludeFacts ?? [])],
    includeFacts: flags.includeFacts,
  };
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
