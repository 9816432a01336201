import { decisionOf } from '../../../audit/decisions.js';
import { attemptsTag, auditedCaseTag, idStartTags } from '../../../audit/entries.js';
import { memoryKey, ownersOf, visibleScopes } from '../../../core/domain/scope.js';
import { hasCode } from '../../../core/errors.js';
import type { OnDegraded, Store } from '../../../core/ports/store.js';
import { byTime } from '../../../core/records/pages.js';
import { isLive } from '../../../core/records/record.js';
import type { Runtime } from '../../../core/runtime.js';
import { recall } from '../../../memory/recall.js';
import { checkQuery } from '../../../memory/recall-query.js';
import { caseTag } from '../../../memory/records.js';
import { sampleSize } from '../../monitoring/sample.js';
import { rowPasses } from '../list-filter.js';
import { listMemories, type Row, toHit, toRow } from '../memories.js';
import { unlessOutage } from '../read-only.js';
import { findMatches, type Matches, type Search, type SearchScope } from './matching.js';

const CLOSEST = 50;
/** Where the memories are so large that one recall may not read more. */
const CLOSEST_OF_LARGE = 10;
/** Of each list under an id, the latest so many records are read. */
const MOST_UNDER_ID = 500;
/** One word with a digit, or the start of a UUID that happens to have none. */
const START_OF_ID = /^(?:(?=.*\d)[\w.:-]{4,}|[a-f]{8})$/i;

type ScoredRow = Row & { score: number };
/** `isPartial` is true where a limit cut the reading short. */
type FoundRows = { rows: Row[]; isPartial: boolean };

export interface Results extends Matches {
  /** Where the text is nobody's id, and no case meets all of it, recall gives the closest. */
  by: 'id' | 'start' | 'match' | 'closeness';
}

/** The cases that an id, some words or some facts find, among those that pass the filters. */
export async function searchCases(runtime: Runtime, search: Search, report: OnDegraded): Promise<Results> {
  const { tenantId, userId, categories, since, until } = search;
  const passing = (by: Results['by'], { rows, isPartial }: FoundRows): Results => ({
    by,
    hits: rows.filter((row) => rowPasses(runtime, row, search)).map(toHit),
    isPartial,
  });
  const id = search.text.trim();
  let isPartial = false;
  for (const spelling of new Set([id, id.toLowerCase(), id.toUpperCase()])) {
    const byId = passing('id', await rowsWithId(runtime.store, search, spelling, ['own', 'case', 'person']));
    if (byId.hits.length > 0) return byId;
    isPartial ||= byId.isPartial;
  }
  const indexed = passing('start', startingWith(id, await rowsWithId(runtime.store, search, id, ['start'])));
  if (indexed.hits.length > 0) return indexed;

  const recalled = new Map<string, ScoredRow[]>();
  const closest = async (category: string, limit = CLOSEST): Promise<ScoredRow[]> => {
    const query = { ...checkQuery(runtime, { tenantId, userId, category, request: search.text }), limit, since, until };
    try {
      const { memories, records } = await recall(runtime, query, report);
      const found = memories.flatMap((memory) => {
        const record = records.get(memoryKey(memory, memory.id));
        return isLive(record) ? { ...toRow(record), score: memory.score } : [];
      });
      recalled.set(category, found);
      return found;
    } catch (error) {
      if (!hasCode(error, 'limit_exceeded') || limit === CLOSEST_OF_LARGE) throw error;
      return closest(category, CLOSEST_OF_LARGE);
    }
  };
  // A card number is stored as its token.
  const text = await runtime.keys.whenReady('read', () => runtime.redactor(tenantId)(search.text));
  const matches = await Promise.all(
    categories.map(async (category): Promise<Matches> => {
      const found = findMatches(runtime, { tenantId, userId, category }, { ...search, text }, () => closest(category));
      return (await unlessOutage(found)) ?? { hits: [], isPartial: true };
    }),
  );
  const hits = matches.flatMap((each) => each.hits);
  isPartial ||= matches.some((each) => each.isPartial);
  hits.sort((a, b) => Number(a.isLoose ?? false) - Number(b.isLoose ?? false) || byTime(b, a));
  // Nothing is close to an exact condition.
  if (hits.length > 0 || /[<=>]/.test(text)) return { by: 'match', hits, isPartial };
  if (START_OF_ID.test(id)) {
    // Only the start of a run's UUID has an index, and not in what 0.2.0 stored.
    const limit = sampleSize(runtime.store) / 10;
    const { items, next } = await listMemories(runtime.store, { ...search, limit, order: 'newest' });
    const latest = passing('start', startingWith(id, { rows: items, isPartial: next !== undefined }));
    if (latest.hits.length > 0) return latest;
    isPartial ||= latest.isPartial;
  }
  // In an outage, recall still answers from what it has.
  const all = await Promise.all(categories.map((category) => recalled.get(category) ?? closest(category)));
  const best = all.flat().sort((a, b) => b.score - a.score);
  return passing('closeness', { rows: best.slice(0, CLOSEST), isPartial });
}

function startingWith(start: string, { rows, isPartial }: FoundRows): FoundRows {
  const starts = (id = ''): boolean => id.toLowerCase().startsWith(start.toLowerCase());
  return { rows: rows.filter(({ id, caseId }) => starts(id) || starts(caseId)), isPartial };
}

/** The runs and notes that have an id in one of these roles, newest first. */
export async function rowsWithId(
  store: Store,
  { tenantId, categories, category: only, userId }: SearchScope,
  id: string,
  roles: readonly ('own' | 'start' | 'case' | 'person')[],
): Promise<FoundRows> {
  const scopes = categories.flatMap((category) => visibleScopes({ tenantId, category, userId }));
  const tags = {
    own: [attemptsTag(tenantId, id)],
    start: idStartTags(tenantId, id),
    case: [auditedCaseTag(tenantId, id), ...scopes.map((scope) => caseTag(scope, id))],
    person: ownersOf({ tenantId, userId: id, subjectId: id }),
  };
  const lists = await Promise.all([
    roles.includes('own') && scopes.length > 0 ? store.get(scopes.map((scope) => memoryKey(scope, id))) : [],
    ...roles.flatMap((role) => tags[role]).map((tag) => store.list({ tag, limit: MOST_UNDER_ID, order: 'newest' })),
  ]);
  const records = lists.flat().filter(isLive);
  const rows = new Map(records.filter(({ type }) => type === 'memory').map((record) => [record.key, toRow(record)]));
  // A run of another user, or one that failed or is held, is known only by its decision record.
  const others = new Map<string, Row>();
  for (const record of records.filter(({ type }) => type === 'decision').reverse()) {
    const run = decisionOf(record);
    if (!rows.has(memoryKey(run, run.runId))) others.set(memoryKey(run, run.runId), toRow(record));
  }
  const memories = others.size > 0 ? await store.get([...others.keys()]) : [];
  for (const record of memories.filter(isLive)) others.set(record.key, toRow(record));
  // The trail lists an id across the tenant, and in another category it is another case.
  const all = [...rows.values(), ...others.values()]
    .filter(({ category }) => category === (only ?? category))
    .sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return { rows: all, isPartial: lists.some(({ length }) => length === MOST_UNDER_ID) };
}
