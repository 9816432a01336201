import type { RecalledMemory } from '../../../core/domain/memory.js';
import { memoryKey } from '../../../core/domain/scope.js';
import { hasCode } from '../../../core/errors.js';
import type { OnDegraded } from '../../../core/ports/store.js';
import { byTime } from '../../../core/records/pages.js';
import { isLive } from '../../../core/records/record.js';
import type { Runtime } from '../../../core/runtime.js';
import { recall } from '../../../memory/recall.js';
import { checkQuery } from '../../../memory/recall-query.js';
import { fits, type MemoryFilter, type Row, rowOf } from '../memories.js';
import { rowsWithId, type Whereabouts } from './by-id.js';
import { findMatches, type Matches } from './matching.js';

const CLOSEST = 50;
/** Where the memories are so large that one recall may not read that many. */
const CLOSEST_OF_LARGE = 10;

export interface Results {
  /** Where the text is nobody's id, and no case meets all of it, recall gives the closest. */
  by: 'id' | 'match' | 'closeness';
  total: number;
  /** True where there may be more than `total`. */
  isPartial?: boolean;
  rows: Row[];
}

type Search = MemoryFilter & Whereabouts & { text: string };

/** One stretch of the cases that an id, some words or some facts find. The filters apply before the cut. */
export async function searchCases(
  runtime: Runtime,
  search: Search,
  [from, to]: [number, number],
  report: OnDegraded,
): Promise<Results> {
  const { tenantId, userId, categories, flag } = search;
  const stretch = (by: Results['by'], all: Row[]): Results => {
    const rows = all.filter((row) => fits(row, search));
    return { by, total: rows.length, rows: rows.slice(from, to) };
  };
  const read = async (keys: string[]): Promise<Row[]> =>
    keys.length === 0 ? [] : (await runtime.store.get(keys)).filter(isLive).map(rowOf);
  const byId = stretch('id', await rowsWithId(runtime.store, search, search.text.trim(), ['own', 'case', 'person']));
  if (byId.total > 0 || flag === 'failed') return byId;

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
  const hits = matches.flatMap((each) => each.hits).sort((a, b) => byTime(b, a));
  if (hits.length > 0) {
    const rows = await read(hits.slice(from, to).map(({ key }) => key));
    return { by: 'match', total: hits.length, isPartial: matches.some(({ isPartial }) => isPartial), rows };
  }
  const best = (await Promise.all(categories.map(closest))).flat().sort((a, b) => b.score - a.score);
  return {
    ...stretch('closeness', await read(keysOf(best.slice(0, CLOSEST)))),
    isPartial: matches.some(({ isPartial }) => isPartial),
  };
}

function keysOf(memories: readonly RecalledMemory[]): string[] {
  return memories.map((memory) => memoryKey(memory, memory.id));
}

/** Recall still answers from what it has, and tells of the outage. */
function noneInOutage(error: unknown): Matches {
  if (hasCode(error, 'store_unavailable')) return { hits: [], isPartial: true };
  throw error;
}
