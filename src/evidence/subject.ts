import { rowEnding } from '../core/domain/ending.js';
import { isReplaced } from '../core/domain/memory.js';
import { ownersOf } from '../core/domain/scope.js';
import { vocabulary } from '../core/domain/vocabulary.js';
import { pastCase } from '../core/horizon.js';
import type { StoredCaseRow } from '../core/ports/cases.js';
import type { OnDegraded } from '../core/ports/store.js';
import { caseKey, oneRowPerCase, outcomeAt } from '../core/records/case-row.js';
import { byTime } from '../core/records/pages.js';
import { isLive } from '../core/records/record.js';
import { memorySeen } from '../memory/records.js';
import { linePerMemory } from './briefing.js';
import { earlierCases } from './earlier-cases.js';
import { lineWriter } from './precedents/precedents.js';
import type { Evidence, Inquiry, Retrieval, Source } from './source.js';

const LEAST_TOKENS_EACH = 45;
/** How many of a subject's cases are shown: those that ended badly, those that ended, and the latest. */
const PLACES = { adverse: 3, ended: 1, all: 5 };
const NEWEST_ROWS = 500;

/** The subject's own earlier cases, however unlike this one they are. */
export const subjectCases: Source = {
  async gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence> {
    const { runtime, query, category, report } = inquiry;
    if ([query.subjectId ?? []].flat().length === 0 || query.limit === 0) return {};
    const [{ rows, isWhole }, { found, records }] = await Promise.all([readRows(inquiry), retrieval]);
    const { shown, cases, adverse } = chooseRows(inquiry, rows);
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
    const bad = category.adverseOutcomes ? `, of which ${adverse} ended badly` : '';
    const total = isWhole && cases > covers.length + 1 ? ` (${cases} in all${bad})` : '';
    const lines = linePerMemory(covers, LEAST_TOKENS_EACH, () => '* ', lineWriter(inquiry, covers, found.weights));
    return { section: { heading: `This same subject's earlier cases${total}:\n`, share: 0.35, covers, lines } };
  },
};

/** The earlier rows of the people whom a case is about, under any policy. */
async function readRows(inquiry: Inquiry): Promise<{ rows: StoredCaseRow[]; isWhole: boolean }> {
  const { runtime, query, category } = inquiry;
  const subjects = ownersOf({ tenantId: query.tenantId, subjectId: query.subjectId });
  let isWhole = true;
  const report: OnDegraded = (degradation) => {
    isWhole &&= degradation.part !== 'store';
    inquiry.report(degradation);
  };
  const read = async (labels?: string[]): Promise<StoredCaseRow[]> => {
    const page = { subjects, labels, order: 'newest', limit: NEWEST_ROWS, allowPartial: true } as const;
    const pages = earlierCases(inquiry).filters.map((filter) => runtime.store.cases({ ...filter, ...page }, report));
    return (await Promise.all(pages)).flat();
  };
  const rows = await read();
  if (rows.length < NEWEST_ROWS) return { rows, isWhole };
  const { adverse } = vocabulary(category).labels;
  return { rows: adverse.length > 0 ? [...rows, ...(await read([...adverse]))] : rows, isWhole: false };
}

/** The rows to show, most important first, and the totals. A case counts once, however many runs it had. */
function chooseRows(
  inquiry: Inquiry,
  stored: StoredCaseRow[],
): { shown: StoredCaseRow[]; cases: number; adverse: number } {
  const { query, category } = inquiry;
  const { clock } = earlierCases(inquiry);
  const hidden = query.blindTo && caseKey(query, query.blindTo);
  const rows = stored
    .filter((row) => row.caseKey !== hidden || !pastCase())
    .map((row) => (row.caseKey === hidden ? { ...row, outcomes: [] } : row))
    .filter((row) => row.key !== query.except && (row.kind !== 'note' || outcomeAt(row, clock.knownBy)));
  const ending = (row: StoredCaseRow): ReturnType<typeof rowEnding> =>
    row.caseKey === hidden ? undefined : rowEnding(category, row, clock);
  // A case that ended badly on any of its runs is shown by that run.
  const bad = rows.filter((row) => ending(row)?.adverse && !ending(row)?.presumed);
  const newest = oneRowPerCase(rows, clock.knownBy)
    .map((row) => bad.findLast((other) => other.caseKey === row.caseKey) ?? row)
    .sort((a, b) => byTime(b, a));
  const adverse = newest.filter((row) => ending(row)?.adverse);
  const ended = newest.filter((row) => ending(row) || outcomeAt(row, clock.knownBy)?.correct !== undefined);
  const shown = new Set([...adverse.slice(0, PLACES.adverse), ...ended.slice(0, PLACES.ended), ...newest]);
  return { shown: [...shown].slice(0, PLACES.all), cases: newest.length, adverse: adverse.length };
}
