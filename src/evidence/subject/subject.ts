import type { Memory } from '../../core/domain/memory.js';
import type { Reading } from '../../core/ports/search.js';
import type { Ranking, Reader } from '../../memory/search/rank.js';
import { keyOf } from '../../memory/search/shortlist.js';
import type { FactWeights } from '../../memory/search/signals/fact-weights.js';
import { type Segment, sharedOut } from '../briefing.js';
import { precedentLine } from '../precedents/line.js';
import { settingOf } from '../precedents/precedents.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { type OwnCases, ownCases, subjectLabels } from './own-cases.js';

const LEAST_TOKENS_EACH = 45;

interface Own extends Reading, Omit<OwnCases, 'shown'> {
  weights?: FactWeights;
}

/** The subject's own earlier cases, however unlike this one they are. */
export const subjectCases: Source<object, Own> = {
  name: 'subject',

  reader({ query }: Inquiry): Reader<Own> | undefined {
    const labels = subjectLabels(query.subjectId);
    const read = (ranking: Ranking): Own => {
      const { shown, ...counts } = ownCases(ranking, labels, query.at);
      // The same case, decided before, heads the precedents.
      const others = shown.filter(({ position }) => position !== ranking.lead?.position);
      return { keys: others.map(keyOf), ...counts, weights: ranking.weights };
    };
    return labels.length > 0 && query.limit > 0 ? { labels, read } : undefined;
  },

  async gather(inquiry: Inquiry, retrieval: Retrieval<Own>): Promise<Evidence<object>> {
    const { reading, read } = await retrieval;
    const subjects = [inquiry.query.subjectId].flat();
    // The index knows a subject only by a hash.
    const isOwn = ({ subjectId }: Memory): boolean => [subjectId].flat().some((each) => subjects.includes(each));
    const covers = (reading?.keys.flatMap((key) => read(key) ?? []) ?? []).filter(isOwn);
    if (!reading || covers.length === 0) return {};
    const setting = settingOf(inquiry, covers, reading.weights?.plain);
    const bad = inquiry.category.adverseOutcomes ? `, of which ${reading.adverse} ended badly` : '';
    const total = reading.cases > covers.length + 1 ? ` (${reading.cases} in all${bad})` : '';
    const lines = (tokens: number): Segment[] =>
      sharedOut(
        covers.slice(0, Math.max(0, Math.floor(tokens / LEAST_TOKENS_EACH))),
        tokens,
        () => '* ',
        (memory, room) => precedentLine(memory, room, setting),
      );
    return { section: { heading: `This same subject's earlier cases${total}:\n`, share: 0.35, covers, lines } };
  },
};
