import type { Memory } from '../core/domain/memory.js';
import { quotation } from '../core/input/quotation.js';
import type { Wanted } from '../core/ports/search.js';
import type { Recollection } from '../memory/recall.js';
import { linePerMemory } from './briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from './source.js';

const LEAST_TOKENS_EACH = 20;

export function pinnedIn({ found, read }: Recollection): Memory[] {
  const notes = found.lists?.pinned?.flatMap((key) => read(key, Number.NEGATIVE_INFINITY) ?? []) ?? [];
  return notes.filter(({ pinned }) => pinned);
}

/** The newest pinned notes of a scope, whatever the request and however old. */
export const pinnedNotes: Source = {
  wants: (): Wanted => ({ pinned: true }),

  async gather(_: Inquiry, retrieval: Retrieval): Promise<Evidence> {
    const covers = pinnedIn(await retrieval);
    const head = ({ at }: Memory): string => `- ${at.slice(0, 10)}: `;
    const lines = linePerMemory(covers, LEAST_TOKENS_EACH, head, ({ text }, room) => quotation(text, room));
    return { section: { heading: 'Standing notes and preferences:\n', share: 0.3, covers, lines } };
  },
};
