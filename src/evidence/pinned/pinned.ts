import type { Memory } from '../../core/domain/memory.js';
import { quotation } from '../../core/input/quotation.js';
import type { Wanted } from '../../core/ports/search.js';
import { type Segment, sharedOut } from '../briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';

const LEAST_TOKENS_EACH = 20;

/** The newest pinned notes of a scope, whatever the request and however old. */
export const pinnedNotes: Source = {
  name: 'pinned',
  wants: (): Wanted => ({ pinned: true }),
  async gather(_: Inquiry, retrieval: Retrieval): Promise<Evidence<object>> {
    const { found, read } = await retrieval;
    const notes = found.lists?.pinned?.flatMap((key) => read(key, Number.NEGATIVE_INFINITY) ?? []) ?? [];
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
