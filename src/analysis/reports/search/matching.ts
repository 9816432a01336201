import { type CheckedScope, memoriesTag, partitionOf, visibleScopes } from '../../../core/domain/scope.js';
import type { CaseFilter, StoredCaseRow } from '../../../core/ports/cases.js';
import { casePages } from '../../../core/records/pages.js';
import type { Runtime } from '../../../core/runtime.js';
import { sampledRuns } from '../../monitoring/counts.js';
import { sampleSize } from '../../monitoring/sample.js';
import { type ListFilter, onlyWord, passes, rowPasses } from '../list-filter.js';
import { type Hit, listMemories, type Row, readRows, toHit, withPresumedOutcome } from '../memories.js';
import { type Condition, parseSearch, textTerms } from './conditions.js';

const ROWS_PER_READ = 1000;
/** Where one read cannot hold every row, a search may stop once it has so many matches, or half as many from recall. */
const ENOUGH = 50;

export interface SearchScope {
  tenantId: string;
  /** Where notes are looked for. */
  categories: readonly string[];
  /** Leaves out the runs of any other. */
  category?: string;
  /** Adds this user's private notes. Runs are found whoever's they are. */
  userId?: string;
}

export interface Search extends ListFilter, SearchScope {
  text: string;
  /** For a list that is sorted or exported: it reads as much as a search may. */
  isThorough?: boolean;
}

export interface Matches {
  hits: Hit[];
  /** True where a limit cut the search short, so that there may be more. */
  isPartial: boolean;
}

type Scan = Record<'exact' | 'likely' | 'loose', StoredCaseRow[]> & { isCut: boolean };

/** The cases of one category that meet all of a search. `closest` gives those that recall finds for its words. */
export async function findMatches(
  runtime: Runtime,
  scope: CheckedScope,
  search: Search,
  closest: () => Promise<Row[]>,
): Promise<Matches> {
  const [{ store }, { since, until, flag, isThorough }] = [runtime, search];
  const tag = memoriesTag(scope.tenantId, scope.category);
  const range: CaseFilter = { category: tag, partitions: visibleScopes(scope).map(partitionOf), since, until };
  const conditions = await parseSearch(store, runtime.category(scope.category), range, search.text);
  if (conditions.length === 0) return { hits: [], isPartial: false };
  const hits = new Map<string, Hit>();
  const matches = (isPartial: boolean): Matches => ({ hits: [...hits.values()], isPartial });
  const check = (rows: readonly Row[]): void => {
    const visible = rows.filter(({ userId }) => userId === undefined || userId === scope.userId);
    for (const row of visible.filter((each) => rowPasses(runtime, each, search))) {
      const hit = matchText(withPresumedOutcome(runtime, row), conditions);
      if (hit) hits.set(hit.key, hit);
    }
  };
  const recalled = conditions.some(({ terms }) => terms) ? await closest() : [];
  check(recalled);

  // A flag, or a word in the text, shows only in the record, so fewer of those are read.
  const mostRecords = sampleSize(store) / 10;
  if (flag) {
    const { items, next } = await listMemories(store, { ...search, ...scope, order: 'newest', limit: mostRecords });
    check(items);
    return matches(next !== undefined);
  }
  const { records } = await store.count({ tag, since, until });
  const needsText = conditions.some(({ isOnlyText }) => isOnlyText);
  const stopsEarly = records > ROWS_PER_READ && !isThorough && !conditions.some(({ filters }) => filters);
  if (stopsEarly && needsText && hits.size >= ENOUGH / 2) return matches(true);
  const { exact, likely, loose, isCut } = await scanRows(
    runtime,
    range,
    { ...search, ...scope },
    conditions,
    stopsEarly,
  );
  for (const row of exact) hits.set(row.key, row);
  // Recall would have found the words in some text.
  if (stopsEarly && needsText && recalled.length === 0) return matches(true);
  const readsLoose = !stopsEarly && (needsText || records <= mostRecords);
  const unsure = readsLoose ? [...likely, ...loose] : likely;
  for await (const page of readRows(store, unsure.slice(0, mostRecords))) check(page);
  return matches(isCut || unsure.length > mostRecords);
}

/** Sorts the latest rows that pass the filters. A `likely` one lacks only words, and a `loose` one also some fact. */
async function scanRows(
  runtime: Runtime,
  range: CaseFilter,
  search: Search & CheckedScope,
  conditions: readonly Condition[],
  stopsEarly: boolean,
): Promise<Scan> {
  const [{ store }, category] = [runtime, runtime.category(search.category)];
  const indexed = conditions.flatMap(({ filters }) => (filters ? [filters] : []));
  const limit = stopsEarly ? ROWS_PER_READ / 4 : ROWS_PER_READ;
  const query = { ...range, decisions: onlyWord(search.decision), order: 'newest', withFacts: true } as const;
  const scan: Scan = { exact: [], likely: [], loose: [], isCut: false };
  for (const filter of indexed.find((each) => each.every(({ fact }) => fact)) ?? indexed[0] ?? [{}]) {
    let left = sampleSize(store);
    for await (const page of casePages(store, { ...query, ...filter, limit })) {
      for (const row of sampledRuns(page, category, runtime.now()).filter((each) => passes(category, each, search))) {
        const unmet = conditions.filter(({ isMetBy }) => !isMetBy(row));
        if (unmet.length === 0) scan.exact.push(row);
        else if (unmet.every(({ isOnlyText }) => isOnlyText)) scan.likely.push(row);
        else if (unmet.every(({ terms }) => terms)) scan.loose.push(row);
      }
      left -= page.length;
      const stops = left <= 0 || (stopsEarly && scan.exact.length + scan.likely.length >= ENOUGH);
      scan.isCut ||= stops && page.length === limit;
      if (stops) break;
    }
  }
  return scan;
}

/** A match is loose where the text mentions what other cases have as a fact. */
function matchText(row: Row, conditions: readonly Condition[]): Hit | undefined {
  const unmet = conditions.filter(({ isMetBy }) => !isMetBy({ ...row, label: row.outcome?.label }));
  const own = unmet.length > 0 ? textTerms(row.text) : [];
  if (!unmet.every(({ terms }) => terms?.length && terms.every((term) => own.includes(term)))) return undefined;
  const isLoose = unmet.some(({ isOnlyText }) => !isOnlyText);
  // Records can be large, so a memory is read again when it is shown. A run that failed has none.
  return { ...toHit(row), row: row.error === undefined ? undefined : row, isLoose };
}
