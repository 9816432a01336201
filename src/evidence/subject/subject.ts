import { isReplaced } from '../../core/domain/memory.js';
import { isLive } from '../../core/records/record.js';
import { memorySeen } from '../../memory/records.js';
import { type Segment, sharedOut } from '../briefing.js';
import { precedentLine } from '../precedents/line.js';
import { settingOf } from '../precedents/precedents.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { subjectRows } from './subject-rows.js';

const LEAST_TOKENS_EACH = 45;

/** The subject's own earlier cases, however unlike this one they are. */
export const subjectCases: Source = {
  name: 'subject',

  async gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence<object>> {
    const { runtime, query, category, report } = inquiry;
    if ([query.subjectId ?? []].flat().length === 0 || query.limit === 0) return {};
    const [{ shown, totals }, { found, records }] = await Promise.all([subjectRows(inquiry), retrieval]);
    // The same case, decided before, heads the precedents, unless a rule decided it.
    const keys = shown.map(({ key }) => key).filter((key) => key !== found.lead || key !== found.candidates[0]?.key);
    const unread = keys.filter((key) => !records.has(key));
    const fetched = unread.length > 0 ? await runtime.store.get(unread, report) : [];
    const now = query.until ?? runtime.now();
    const covers = keys
      .map((key) => records.get(key) ?? fetched[unread.indexOf(key)])
      .filter(isLive)
      .map((record) => memorySeen(record, category, { ...query, now }))
      .filter((memory) => !isReplaced(memory, now));
    if (covers.length === 0) return {};
    const setting = settingOf(inquiry, covers, found.weights);
    const bad = category.adverseOutcomes ? `, of which ${totals?.adverse} ended badly` : '';
    const total = totals && totals.cases > covers.length + 1 ? ` (${totals.cases} in all${bad})` : '';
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
