import { howToDeclareLabel, isDecisionCategory } from '../../core/domain/vocabulary.js';
import { LABEL_TOKENS, quotation } from '../../core/input/quotation.js';
import type { Wanted } from '../../core/ports/search.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';

const MOST_NAMED = 5;

/** Flags each run while the store has labels that its category has not declared. It adds nothing to the context. */
export const undeclaredLabels: Source = {
  name: 'labels',
  wants: ({ category }: Inquiry): Wanted | undefined => (isDecisionCategory(category) ? { counts: true } : undefined),

  async gather({ category }: Inquiry, retrieval: Retrieval): Promise<Evidence<object>> {
    if (!isDecisionCategory(category)) return {};
    const counts = await (await retrieval).counts();
    const labels = [...new Set(counts?.flatMap(({ undeclared }) => undeclared))].slice(0, MOST_NAMED);
    if (labels.length === 0) return {};
    const names = labels.map((label) => quotation(label, LABEL_TOKENS)).join(', ');
    const message = `Stored cases count as open, and teach nothing, where their label is undeclared: ${names}. ${howToDeclareLabel(category)}`;
    return { issues: [{ code: 'evidence_missing', message }] };
  },
};
