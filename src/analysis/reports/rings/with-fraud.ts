import type { CheckedScope } from '../../../core/domain/scope.js';
import { vocabulary } from '../../../core/domain/vocabulary.js';
import type { StoredCaseRow } from '../../../core/ports/cases.js';
import { oneRowPerCase } from '../../../core/records/case-row.js';
import type { Runtime } from '../../../core/runtime.js';
import { type Ring, RingSearch } from './ring.js';

/** The search starts from this many of the latest cases that ended badly. */
const SEEDS = 100;
/** With fewer different values of every link, it is one person with a second card or phone. */
const LEAST_SIZE = 3;

interface RingsWithFraud {
  /** The most bad outcomes first. */
  rings: Ring[];
  /** How many cases that ended badly were looked into, and whether those are all. */
  searched: number;
  isAll: boolean;
}

/** Finds the rings around a category's latest bad outcomes. The category must have links. */
export async function ringsWithFraud(runtime: Runtime, scope: CheckedScope): Promise<RingsWithFraud> {
  const category = runtime.category(scope.category);
  const labels = [...vocabulary(category).labels.adverse];
  const search = new RingSearch(runtime, scope, category);
  const latest = labels.length === 0 ? [] : await search.newest({ ...search.shared, labels }, SEEDS);
  const seeds = likeliestFirst(search, oneRowPerCase(latest));
  const rings: Ring[] = [];
  const seen = new Set<string>();
  for (const seed of seeds) {
    if (seen.has(seed.caseKey) || search.isSpent) continue;
    const ring = await search.around(search.membersOf(seed));
    // A ring that a limit cut short can be met again from its other end.
    const isNew = ring.cases.every(({ row }) => !seen.has(row.caseKey));
    for (const { caseKey } of [seed, ...ring.cases.map(({ row }) => row)]) seen.add(caseKey);
    if (isNew && ring.adverse > 0 && ring.cases.length > 1 && Math.max(...ring.sizes.values()) >= LEAST_SIZE)
      rings.push(ring);
  }
  const searched = seeds.filter(({ caseKey }) => seen.has(caseKey)).length;
  const isAll = searched === seeds.length && latest.length < SEEDS;
  return { rings: rings.sort((a, b) => b.adverse - a.adverse), searched, isAll };
}

/** The look-ups go first to the cases whose values recur among the bad ones, so that lone frauds do not use them up. */
function likeliestFirst(search: RingSearch, seeds: readonly StoredCaseRow[]): StoredCaseRow[] {
  const keys = new Map(seeds.map((seed) => [seed, search.membersOf(seed).map(({ key }) => key)]));
  const all = [...keys.values()].flat();
  const recurring = (seed: StoredCaseRow): number =>
    keys.get(seed)?.filter((key) => all.indexOf(key) !== all.lastIndexOf(key)).length ?? 0;
  return seeds.toSorted((a, b) => recurring(b) - recurring(a));
}
