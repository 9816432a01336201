import type { Memory } from '../../core/domain/memory.js';
import { quotation } from '../../core/input/quotation.js';
import type { Reading } from '../../core/ports/search.js';
import { newestWith } from '../../memory/search/labelled.js';
import type { Ranking, Reader } from '../../memory/search/rank.js';
import { keyOf } from '../../memory/search/shortlist.js';
import { PINNED } from '../../memory/search/text/features.js';
import { type Segment, sharedOut } from '../briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';

const MOST_NOTES = 12;
const LEAST_TOKENS_EACH = 20;

/** The newest pinned notes of a scope, whatever the request and however old. */
export const pinnedNotes: Source = {
  name: 'pinned',
  reader: (): Reader => ({
    labels: [PINNED],
    read: ({ corpus }: Ranking): Reading => ({ keys: newestWith(corpus, PINNED, MOST_NOTES).map(keyOf) }),
  }),
  async gather(_: Inquiry, retrieval: Retrieval<Reading>): Promise<Evidence<object>> {
    const { reading, read } = await retrieval;
    const notes = reading?.keys.flatMap((key) => read(key, Number.NEGATIVE_INFINITY) ?? []) ?? [];
    const covers = notes.filter(({ pinned }) => pinned);
    const lines = (tokens: number): Segment[] =>
      sharedOut(
        covers.slice(0, Math.max(0, Math.floor(tokens / LEAST_TOKENS_EACH))),
        tokens,
        ({ at }: Memory) => `- ${at.slice(0, 10)}: `,
        ({ text }, room) => quotation(text, room),
      );
    return { section: { heading: 'Standing notes and preferences:\n', share: 0.3, covers, lines } };
  },
};
