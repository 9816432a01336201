import type { RecalledMemory } from '../../../core/domain/memory.js';
import { memoryKey } from '../../../core/domain/scope.js';
import { hasCode } from '../../../core/errors.js';
import type { OnDegraded } from '../../../core/ports/store.js';
import { byTime } from '../../../core/records/pages.js';
import { isLive } from '../../../core/records/record.js';
import type { Runtime } from '../../../core/runtime.js';
import { recall } from '../../../memory/recall.js';
import { checkQuery } from '../../../memory/recall-query.js';
import { type ListFilter, rowPasses } from '../list-filter.js';
import { fits, type Hit, hitOf, type MemoryFilter, type Row, rowOf } from '../memories.js';
import { rowsStartingWith, rowsWithId, type Whereabouts } from './by-id.js';
import { findMatches, type Matches } from './matching.js';

const CLOSEST = 50;
/** Where the memories are so large that one recall may not read that many. */
const CLOSEST_OF_LARGE = 10;

export interface Results {
  /** Where the text is nobody's id, and no case meets all of it, recall gives the closest. */
  by: 'id' | 'start' | 'match' | 'closeness';
  /** True where there may be more. */
  isPartial?: boolean;
  hits: Hit[];
}

type Search = MemoryFilter & ListFilter & Whereabouts & { text: string };

/** The cases that an id, some words or some facts find, among those that pass the filters. */
export async function searchCases(runtime: Runtime, search: Search, report: OnDegraded): Promise<Results> {
  const { tenantId, userId, categories, flag } = search;
  const passing = (by: Results['by'], all: Row[]): Results => {
    const rows = all.filter((row) => fits(row, search) && rowPasses(runtime, row, search));
    return { by, hits: rows.map(hitOf) };
  };
  const read = async (keys: string[]): Promise<Row[]> =>
    keys.length === 0 ? [] : (await runtime.store.get(keys)).filter(isLive).map(rowOf);
  const id = search.text.trim();
  for (const spelling of new Set([id, id.toLowerCase(), id.toUpperCase()])) {
    const byId = passing('id', await rowsWithId(runtime.store, search, spelling, ['own', 'case', 'person']));
    if (byId.hits.length > 0) return byId;
  }
  if (flag === 'failed') return { by: 'id', hits: [] };

  const recalls = new Map<string, Promise<RecalledMemory[]>>();
  const closest = (category: string): Promise<RecalledMemory[]> => {
    const query = checkQuery(runtime, { tenantId, userId, category, request: search.text });
    const best = async (limit: number): Promise<RecalledMemory[]> =>
      (await recall(runtime, { ...query, limit, since: search.since, until: search.until }, report)).memories;
    const fewer = (error: unknown): Promise<RecalledMemory[]> =>
      hasCode(error, 'limit_exceeded') ? best(CLOSEST_OF_LARGE) : Promise.reject(error);
    const recalled = recalls.get(category) ?? best(CLOSEST).catch(fewer);
    recalls.set(category, recalled);
    return recalled;
  };
  // A card number is stored as its token.
  const text = await runtime.keys.whenReady('read', () => runtime.redactor(tenantId)(search.text));
  const matches = await Promise.all(
    categories.map((category) =>
      findMatches(runtime, { tenantId, userId, category }, { ...search, text }, async () =>
        keysOf(await closest(category)),
      ).catch(noneInOutage),
    ),
  );
  const hits = matches.flatMap((each) => each.hits);
  const isPartial = matches.some((each) => each.isPartial);
  hits.sort((a, b) => Number(a.isLoose ?? false) - Number(b.isLoose ?? false) || byTime(b, a));
  // Nothing is close to an exact condition.
  if (hits.length > 0 || /[<=>]/.test(text)) return { by: 'match', hits, isPartial };
  const byStart = passing('start', await rowsStartingWith(runtime.store, search, id));
  if (byStart.hits.length > 0) return byStart;
  const best = (await Promise.all(categories.map(closest))).flat().sort((a, b) => b.score - a.score);
  return { ...passing('closeness', await read(keysOf(best.slice(0, CLOSEST)))), isPartial };
}

function keysOf(memories: readonly RecalledMemory[]): string[] {
  return memories.map((memory) => memoryKey(memory, memory.id));
}

/** Recall still answers from what it has, and tells of the outage. */
function noneInOutage(error: unknown): Matches {
  if (hasCode(error, 'store_unavailable')) return { hits: [], isPartial: true };
  throw error;
}
