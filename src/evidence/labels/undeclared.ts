import { memoriesTag, partitionOf, visibleScopes } from '../../core/domain/scope.js';
import { howToDeclareLabel, isDecisionCategory, normalizeWord } from '../../core/domain/vocabulary.js';
import { LABEL_TOKENS, quotation } from '../../core/input/quotation.js';
import type { Wanted } from '../../core/ports/search.js';
import { isLive } from '../../core/records/record.js';
import { memoryOf } from '../../memory/records.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';

const MOST_NAMED = 5;

/** Flags each run while the store has labels that its category has not declared. It adds nothing to the context. */
export const undeclaredLabels: Source = {
  name: 'labels',
  wants: ({ category }: Inquiry): Wanted | undefined => (isDecisionCategory(category) ? { counts: true } : undefined),

  async gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence<object>> {
    const { category } = inquiry;
    if (!isDecisionCategory(category)) return {};
    const counts = await (await retrieval).counts();
    const labels = [...new Set(counts?.flatMap(({ undeclared }) => undeclared))].slice(0, MOST_NAMED);
    if (labels.length === 0) return {};
    const spelled = await Promise.all(labels.map((label) => storedSpelling(inquiry, label)));
    const names = spelled.map((label) => quotation(label, LABEL_TOKENS)).join(', ');
    const message = `Stored cases count as open, and teach nothing, where their label is undeclared: ${names}. ${howToDeclareLabel(category)}`;
    return { issues: [{ code: 'evidence_missing', message }] };
  },
};

/** Counts have labels in lower case. A person looks for a label as their own system writes it. */
async function storedSpelling({ runtime: { store }, query }: Inquiry, label: string): Promise<string> {
  const rows = await store.cases({
    category: memoriesTag(query.tenantId, query.category),
    partitions: visibleScopes(query).map(partitionOf),
    labels: [label],
    order: 'newest',
    limit: 1,
    allowPartial: true,
  });
  const [record] = await store.get(rows.map(({ key }) => key));
  const stored = isLive(record) ? memoryOf(record).outcome?.label : undefined;
  return stored !== undefined && normalizeWord(stored) === label ? stored : label;
}
