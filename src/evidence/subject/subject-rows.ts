import { rowEnding } from '../../core/domain/ending.js';
import { ownersOf } from '../../core/domain/scope.js';
import { vocabulary } from '../../core/domain/vocabulary.js';
import { pastCase } from '../../core/horizon.js';
import type { CaseFilter, CaseRow } from '../../core/ports/cases.js';
import type { OnDegraded } from '../../core/ports/store.js';
import { caseKey, oneRowPerCase, outcomeAt } from '../../core/records/case-row.js';
import { byTime } from '../../core/records/pages.js';
import { earlierCases } from '../earlier-cases.js';
import type { Inquiry } from '../source.js';

/** Of each kind that a reader would look for first: those that ended badly, those that ended, and the latest. */
const PLACES = { adverse: 3, ended: 1, all: 5 };
const NEWEST_ROWS = 500;

export interface SubjectRows {
  /** The most telling first. */
  shown: CaseRow[];
  /** Absent where the store could show only some of them. */
  totals?: { cases: number; adverse: number };
}

/** The earlier cases of the people whom a case is about, under any policy. A case counts once, whatever its runs. */
export async function subjectRows(inquiry: Inquiry): Promise<SubjectRows> {
  const { runtime, query, category } = inquiry;
  const { filters, clock } = earlierCases(inquiry);
  const subjects = ownersOf({ tenantId: query.tenantId, subjectId: query.subjectId });
  let isWhole = true;
  const report: OnDegraded = (degradation) => {
    isWhole &&= degradation.part !== 'store';
    inquiry.report(degradation);
  };
  const read = async (more?: Partial<CaseFilter>): Promise<CaseRow[]> => {
    const page = { subjects, order: 'newest', limit: NEWEST_ROWS, allowPartial: true, ...more } as const;
    const pages = await Promise.all(filters.map((filter) => runtime.store.cases({ ...filter, ...page }, report)));
    return pages.flat();
  };
  const stored = await read();
  if (stored.length >= NEWEST_ROWS) {
    isWhole = false;
    const { adverse } = vocabulary(category).labels;
    if (adverse.length > 0) stored.push(...(await read({ labels: [...adverse] })));
  }

  const hidden = query.blindTo && caseKey(query, query.blindTo);
  const rows = stored
    .filter((row) => row.caseKey !== hidden || !pastCase())
    .map((row) => (row.caseKey === hidden ? { ...row, outcomes: [] } : row))
    .filter((row) => row.key !== query.except && (row.kind !== 'note' || outcomeAt(row, clock.knownBy)));
  const ending = (row: CaseRow): ReturnType<typeof rowEnding> =>
    row.caseKey === hidden ? undefined : rowEnding(category, row, clock);
  // A case that ended badly on any of its runs is shown by that run.
  const bad = new Map(
    rows.filter((row) => ending(row)?.adverse && !ending(row)?.presumed).map((row) => [row.caseKey, row]),
  );
  const newest = oneRowPerCase(rows, clock.knownBy)
    .map((row) => bad.get(row.caseKey) ?? row)
    .sort((a, b) => byTime(b, a));
  const adverse = newest.filter((row) => ending(row)?.adverse);
  const ended = newest.filter((row) => ending(row) || outcomeAt(row, clock.knownBy)?.correct !== undefined);
  const shown = new Set([...adverse.slice(0, PLACES.adverse), ...ended.slice(0, PLACES.ended), ...newest]);
  return {
    shown: [...shown].slice(0, PLACES.all),
    totals: isWhole ? { cases: newest.length, adverse: adverse.length } : undefined,
  };
}
