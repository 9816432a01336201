import { rowEnding } from '../core/domain/ending.js';
import { maturityOf } from '../core/domain/outcome.js';
import { memoriesTag } from '../core/domain/scope.js';
import { normalizeWord, type VocabularyOptions } from '../core/domain/vocabulary.js';
import type { CandidateQuery } from '../core/ports/search.js';
import type { OnDegraded, Store } from '../core/ports/store.js';
import { oneRowPerCase } from '../core/records/case-row.js';
import { isLive, type StoredRecord } from '../core/records/record.js';
import { memoryOf } from './records.js';

const CASES_PER_QUERY = 30;
const MOST_ROWS = 1000;

/**
 * The keys of those records that would have matured, but for news in another memory of their case. The ranker knows
 * this of a whole scope. A working set may lack the other memory, so there the database is asked.
 */
export async function overtakenAmong(
  store: Store,
  category: VocabularyOptions,
  { partitions, until, now }: CandidateQuery,
  records: Iterable<StoredRecord | undefined>,
  report: OnDegraded,
): Promise<string[]> {
  const { matures } = category;
  if (!matures) return [];
  const due = [...records].filter(isLive).flatMap((record) => {
    const [memory, caseKey] = [memoryOf(record, until), record.entry?.caseKey];
    const isDue =
      memory.outcome?.label === undefined && (maturityOf(memory, category) ?? Number.POSITIVE_INFINITY) <= now;
    return isDue && caseKey ? { key: record.key, caseKey, tag: memoriesTag(memory.tenantId, memory.category) } : [];
  });
  const matured = new Set<string>();
  for (let from = 0; from < due.length; from += CASES_PER_QUERY) {
    const caseKeys = due.slice(from, from + CASES_PER_QUERY).map(({ caseKey }) => caseKey);
    const filter = { category: due[0]?.tag ?? '', partitions, caseKeys, until, allowPartial: true };
    for (const row of oneRowPerCase(await store.cases({ ...filter, order: 'newest', limit: MOST_ROWS }, report), until))
      if (rowEnding(category, row, { now, knownBy: until })?.label === normalizeWord(matures.as))
        matured.add(row.caseKey);
  }
  return due.filter(({ caseKey }) => !matured.has(caseKey)).map(({ key }) => key);
}
