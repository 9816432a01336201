import { factKey } from '../core/input/facts.js';
import type {
  CaseCount,
  CaseCountQuery,
  CaseFilter,
  CaseGroup,
  CaseQuery,
  StoredCaseRow,
} from '../core/ports/cases.js';
import { comparableValue, finalRows, outcomeAt, outranksInCase } from '../core/records/case-row.js';
import { byTime } from '../core/records/pages.js';
import { DAY_MS } from '../core/time.js';

/** Answers a query from rows in memory. A database must give the same answers. */
export function selectCases(rows: readonly StoredCaseRow[], query: CaseQuery): StoredCaseRow[] {
  const { after, limit, withFacts } = query;
  const direction = query.order === 'oldest' ? 1 : -1;
  return rows
    .filter((row) => matches(row, query) && (!after || direction * byTime(row, after) > 0))
    .sort((a, b) => direction * byTime(a, b))
    .slice(0, limit)
    .map((row) => keepFacts(row, withFacts));
}

export function countCases(rows: readonly StoredCaseRow[], query: CaseCountQuery): CaseCount[] {
  const { by = [], knownBy } = query;
  const matching = rows.filter((row) => matches(row, query));
  const standing = new Map<string, StoredCaseRow>();
  for (const row of matching) {
    // Two users' equal caseIds are two cases.
    const other = standing.get(row.partition + row.caseKey);
    if (!other || outranksInCase(row, other, knownBy)) standing.set(row.partition + row.caseKey, row);
  }
  const finals = finalRows(by.includes('final') ? matching : []);
  const counts = new Map<string, CaseCount>(by.length === 0 ? [['{}', { rows: 0, cases: 0 }]] : []);
  for (const row of matching) {
    const day = Math.floor(row.at / DAY_MS) * DAY_MS;
    const columns: CaseGroup = { ...row, ...outcomeAt(row, knownBy), day, final: finals.has(row) };
    const group = Object.fromEntries(by.map((column) => [column, columns[column]]));
    const name = JSON.stringify(group);
    const count = counts.get(name) ?? { ...group, rows: 0, cases: 0 };
    count.rows++;
    if (standing.get(row.partition + row.caseKey) === row) count.cases++;
    counts.set(name, count);
  }
  return [...counts.values()];
}

export function keepFacts({ facts, ...row }: StoredCaseRow, wanted: CaseQuery['withFacts']): StoredCaseRow {
  if (!wanted || !facts) return row;
  if (wanted === true) return { ...row, facts };
  const keys = wanted.map(factKey);
  return { ...row, facts: Object.fromEntries(Object.entries(facts).filter(([name]) => keys.includes(factKey(name)))) };
}

export function matches(row: StoredCaseRow, filter: CaseFilter): boolean {
  const { since = row.at, until = row.at, undated = row.undated, subjects, fact } = filter;
  const isAmong = <T>(list: readonly T[] | undefined, value: T): boolean => list?.includes(value) ?? true;
  return (
    row.category === filter.category &&
    row.at >= since &&
    row.at <= until &&
    row.undated === undated &&
    isAmong(filter.partitions, row.partition) &&
    isAmong(filter.kinds, row.kind) &&
    isAmong(filter.caseKeys, row.caseKey) &&
    isAmong(filter.decisions, row.decision ?? null) &&
    isAmong(filter.labels, outcomeAt(row, filter.knownBy)?.label ?? null) &&
    (!subjects || row.subjects.some((subject) => subjects.includes(subject))) &&
    (!fact || hasValue(row, fact))
  );
}

function hasValue({ facts = {} }: StoredCaseRow, { name, values }: NonNullable<CaseFilter['fact']>): boolean {
  const wanted = values.map(comparableValue);
  return Object.entries(facts).some(
    ([own, value]) =>
      factKey(own) === factKey(name) && [value ?? []].flat().some((each) => wanted.includes(comparableValue(each))),
  );
}
