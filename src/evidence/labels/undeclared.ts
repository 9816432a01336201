import { howToDeclareLabel, isDecisionCategory } from '../../core/domain/vocabulary.js';
import { LABEL_TOKENS, quotation } from '../../core/input/quotation.js';
import type { Reading } from '../../core/ports/search.js';
import type { Ranking, Reader } from '../../memory/search/rank.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';

const MOST_NAMED = 5;

/** Finds one record for each undeclared label, since the index has only hashes. It sees no other user's memories. */
const examples: Reader = {
  read({ census }: Ranking): Reading | undefined {
    const keys = new Map<number, string>();
    for (const blocks of census) {
      for (const { block, undeclared } of blocks) {
        for (const [label, row] of undeclared)
          if (keys.size < MOST_NAMED && !keys.has(label)) keys.set(label, block.keyAt(row));
      }
    }
    return keys.size > 0 ? { keys: [...keys.values()] } : undefined;
  },
};

/** Flags each run while the store has labels that its category has not declared. It adds nothing to the context. */
export const undeclaredLabels: Source = {
  name: 'labels',
  reader: ({ category }: Inquiry): Reader | undefined => (isDecisionCategory(category) ? examples : undefined),

  async gather({ category }: Inquiry, retrieval: Retrieval<Reading>): Promise<Evidence<object>> {
    if (!isDecisionCategory(category)) return {};
    const { reading, read } = await retrieval;
    const labels = reading?.keys.flatMap((key) => read(key)?.outcome?.label ?? []) ?? [];
    if (labels.length === 0) return {};
    const names = labels.map((label) => quotation(label, LABEL_TOKENS)).join(', ');
    const message = `Stored cases count as open, and teach nothing, where their label is undeclared: ${names}. ${howToDeclareLabel(category)}`;
    return { issues: [{ code: 'evidence_missing', message }] };
  },
};
