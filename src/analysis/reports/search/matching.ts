import { type CheckedScope, memoriesTag, memoryKey, partitionOf, visibleScopes } from '../../../core/domain/scope.js';
import type { CaseFilter } from '../../../core/ports/cases.js';
import type { Store } from '../../../core/ports/store.js';
import { byTime } from '../../../core/records/pages.js';
import { isLive } from '../../../core/records/record.js';
import type { Runtime } from '../../../core/runtime.js';
import { sampledRuns } from '../../monitoring/counts.js';
import { countRows, sampleSize } from '../../monitoring/sample.js';
import { type ListFilter, onlyWord, passes, rowPasses } from '../list-filter.js';
import { fits, type Hit, listMemories, type MemoryFilter, matured, rowOf } from '../memories.js';
import { type Condition, type Searchable, SearchParser, splitClauses } from './conditions.js';

/** The names and values of a category's facts are learned from this many of its latest cases. */
const EXAMPLES = 200;
const RECORDS_PER_READ = 50;

export interface Matches {
  hits: Hit[];
  /** True where a limit cut the search short, so that there may be more. */
  isPartial: boolean;
}

/** A condition, with those of its filters that find something, and how many rows they find. */
type Counted = Condition & { rows: number };

/**
 * The cases of one category that meet all of a search. The database lists those that meet its rarest part, and their
 * stored values decide the rest. `closest` gives the keys that recall finds, for words in the text of any older case.
 */
export async function findMatches(
  runtime: Runtime,
  scope: CheckedScope,
  search: MemoryFilter & ListFilter & { text: string },
  closest: () => Promise<string[]>,
): Promise<Matches> {
  const { store } = runtime;
  const category = runtime.category(scope.category);
  const partitions = visibleScopes(scope).map(partitionOf);
  const range: CaseFilter = {
    category: memoriesTag(scope.tenantId, scope.category),
    partitions,
    since: search.since,
    until: search.until,
  };
  const examples = await store.cases({
    ...range,
    kinds: ['run', 'case'],
    order: 'newest',
    limit: EXAMPLES,
    withFacts: true,
  });
  const parser = new SearchParser(examples, category.links ?? []);
  const conditions = await countedConditions(store, range, parser, search.text);
  if (conditions.length === 0 || conditions.some(({ rows, isFreeText }) => rows === 0 && !isFreeText))
    return { hits: [], isPartial: false };
  const meetsAll = (searched: Searchable): boolean => conditions.every(({ isMetBy }) => isMetBy(searched));
  const isLoose = (searched: Searchable): boolean =>
    conditions.some(({ rows, isMetBy }) => rows > 0 && !isMetBy({ ...searched, text: undefined }));

  const [rarest] = conditions.filter(({ rows }) => rows > 0).sort((a, b) => a.rows - b.rows);
  const [mostRows, mostRecords] = [sampleSize(store), sampleSize(store) / 10];
  const limit = rarest ? mostRows : mostRecords;
  const lists = await Promise.all(
    (rarest?.filters ?? [{}]).map((filter) =>
      store.cases({
        ...range,
        decisions: onlyWord(search.decision),
        ...filter,
        order: 'newest',
        limit,
        withFacts: true,
      }),
    ),
  );
  const rows = sampledRuns(lists.flat(), category, runtime.now())
    .filter((row) => passes(category, row, search))
    .sort((a, b) => byTime(b, a));
  const hits = new Map<string, Hit>(rows.filter((row) => !search.flag && meetsAll(row)).map((row) => [row.key, row]));

  // A flag, or a word in the text, shows only in the record.
  const hasFreeText = conditions.some(({ isFreeText }) => isFreeText);
  const unsure = search.flag || hasFreeText ? rows.filter(({ key }) => !hits.has(key)) : [];
  const flagged =
    search.flag && (await listMemories(store, { ...search, ...scope, order: 'newest', limit: mostRecords }));
  const candidates = [
    ...unsure.slice(0, mostRecords).map(({ key }) => key),
    ...(flagged?.items.map((row) => memoryKey(row, row.id)) ?? []),
    ...(hasFreeText ? await closest() : []),
  ];
  const keys = [...new Set(candidates)].filter((key) => !hits.has(key));
  for (let from = 0; from < keys.length; from += RECORDS_PER_READ) {
    for (const record of (await store.get(keys.slice(from, from + RECORDS_PER_READ))).filter(isLive)) {
      const [row, { key, at, revision, partition = '' }] = [rowOf(record), record];
      const searched = { ...row, label: matured(runtime, row).outcome?.label };
      if (partitions.includes(partition) && fits(row, search) && rowPasses(runtime, row, search) && meetsAll(searched))
        hits.set(key, { key, at, revision, risk: row.risk, facts: row.facts, isLoose: isLoose(searched) });
    }
  }
  const isCut = lists.some((list) => list.length === limit) || unsure.length > mostRecords;
  return { hits: [...hits.values()], isPartial: isCut && (!flagged || flagged.next !== undefined) };
}

async function countedConditions(
  store: Store,
  range: CaseFilter,
  parser: SearchParser,
  text: string,
): Promise<Counted[]> {
  const counted = async (condition: Condition): Promise<Counted> => {
    const counts = await Promise.all(condition.filters.map((filter) => countRows(store, { ...range, ...filter })));
    const filters = condition.filters.filter((_, i) => counts[i]! > 0);
    const rows = counts.reduce((sum, count) => sum + count, 0);
    // "repaid" asks how a loan ended, and the reasons for a defaulted one have the word too.
    if (!filters.some(({ decisions, labels }) => decisions ?? labels)) return { ...condition, filters, rows };
    const isMetBy = (searched: Searchable): boolean => condition.isMetBy({ ...searched, text: undefined });
    return { filters, rows, isFreeText: false, isMetBy };
  };
  const clauses = splitClauses(text);
  // The value of `name=value` may itself hold a comma.
  const whole = clauses.length > 1 && text.split(/[=:]/).length === 2 && !/[<>]/.test(text) && parser.condition(text);
  const single = whole && !whole.isFreeText && (await counted(whole));
  if (single && single.rows > 0) return [single];
  const conditions = clauses.map(async (clause): Promise<Counted[]> => {
    const condition = await counted(parser.condition(clause));
    const words =
      condition.isFreeText && condition.rows === 0 && /\s/.test(clause) ? parser.phraseByPhrase(clause) : [];
    return words.length > 0 ? Promise.all(words.map(counted)) : [condition];
  });
  return (await Promise.all(conditions)).flat();
}
