import { memoryKey } from '../../../core/domain/scope.js';
import type { OnDegraded } from '../../../core/ports/store.js';
import { isLive } from '../../../core/records/record.js';
import type { Runtime } from '../../../core/runtime.js';
import { recall } from '../../../memory/recall.js';
import { checkQuery } from '../../../memory/recall-query.js';
import { newestFirst } from '../indexes.js';
import { fits, type MemoryFilter, type Row, rowOf } from '../memories.js';
import { rowsWithId, type Whereabouts } from './by-id.js';
import { matchesIn } from './matching.js';

const CLOSEST = 50;

export interface Results {
  /** Where the text is nobody's id, and no case meets all of it, recall gives the closest. */
  by: 'id' | 'match' | 'closeness';
  total: number;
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
  // A card number is stored as its token.
  const text = await runtime.keys.whenReady('read', () => runtime.redactor(tenantId)(search.text));
  const [owned, matches] = await Promise.all([
    rowsWithId(runtime.store, search, search.text.trim(), ['own', 'case', 'person']),
    Promise.all(categories.map((category) => matchesIn(runtime, { tenantId, userId, category }, text, search))),
  ]);
  const byId = stretch('id', owned);
  if (byId.total > 0 || flag === 'failed') return byId;
  const hits = newestFirst(matches.flatMap((each) => each ?? []));
  if (hits.length > 0)
    return {
      by: 'match',
      total: hits.length,
      rows: await read(hits.slice(from, to).map(({ block, row }) => block.keyAt(row))),
    };
  const recalled = categories.map(async (category) => {
    const query = checkQuery(runtime, { tenantId, userId, category, request: search.text, limit: CLOSEST });
    return (await recall(runtime, { ...query, since: search.since, until: search.until }, report)).memories;
  });
  const best = (await Promise.all(recalled)).flat().sort((a, b) => b.score - a.score);
  return stretch('closeness', await read(best.slice(0, CLOSEST).map((memory) => memoryKey(memory, memory.id))));
}
