import { type CheckedScope, memoriesTag, partitionOf } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import type { Found, Reading } from '../../core/ports/search.js';
import { NO_SEARCH } from '../../core/ports/search.js';
import { pagesOf, whole } from '../../core/records/pages.js';
import type { StoredRecord } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { type Page, pagesIn } from '../../evidence/links/pages.js';
import { outcomeRulesOf } from '../../memory/recall.js';
import { KIND } from '../../memory/search/block-outcomes.js';
import { censusOf } from '../../memory/search/census.js';
import { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { featureOf, RUN } from '../../memory/search/text/features.js';
import { Rows } from './rows.js';

/** Each user's private memories have an index of their own, so they are found among this many of the period's latest. */
const MOST_LISTED = 5000;

export interface Period extends CheckedScope {
  since: number;
  until: number;
}

/** A private record for the one index of all users, in which two users' equal caseIds are different cases. */
function forSharedIndex({ entry, ...record }: StoredRecord): StoredRecord {
  const caseId = entry?.caseId && featureOf('case', `${record.partition} ${entry.caseId}`);
  return { ...record, body: null, entry: entry && { ...entry, caseId } };
}

/** The period's runs, and the cases before it, from the search index. No record is read for a shared one. */
export async function rowsOf(
  runtime: Runtime,
  period: Period,
  sharedOnly: boolean,
): Promise<{ runs: Rows; before: Rows; privateLeftOut: number }> {
  const { tenantId, category, since, until } = period;
  const [partition, now, rules] = [partitionOf(period), runtime.now(), outcomeRulesOf(runtime.category(category))];
  const pagesFor = (indexes: readonly PartitionIndex[]): Page[] =>
    pagesIn(
      indexes,
      indexes.map((index) => censusOf(index, rules, Number.MAX_VALUE, now)),
    ).map((page) => ({ ...page, gone: page.gone.slice() }));
  const ranker = (indexes: readonly PartitionIndex[]): Found => {
    const shared: Reading & { pages: Page[] } = { keys: [], overAll: true, exact: true, pages: pagesFor(indexes) };
    return { candidates: [], readings: { shared } };
  };
  const range = { tag: memoriesTag(tenantId, category), since, until };
  const [found, all] = await Promise.all([
    runtime.store.candidates({ ...NO_SEARCH, partitions: [partition], now, whole: true, ranker }),
    runtime.store.count(range),
  ]);
  const shared = (found.readings?.shared as { pages: Page[] } | undefined)?.pages;
  if (!shared)
    throw new HindsightError(
      'store_unavailable',
      'The store is down, or writes wait for it, so a report would be of part of the runs. Try again later.',
    );

  const isIn = ({ block, gone }: Page, row: number): boolean =>
    gone[row] === 0 && block.at[row]! >= since && block.at[row]! <= until;
  const isAllIn = ({ block: { totals }, gone }: Page): boolean =>
    totals.earliest >= since && totals.latest <= until && !gone.includes(1);
  let missing = sharedOnly ? 0 : all.records;
  for (const page of shared)
    if (isAllIn(page)) missing -= page.block.size;
    else for (let row = 0; row < page.block.size; row++) if (isIn(page, row)) missing--;
  const own: StoredRecord[] = [];
  let listed = 0;
  for await (const page of missing > 0
    ? pagesOf(whole(runtime.store), { ...range, limit: 250, order: 'newest' })
    : []) {
    own.push(...page.filter((record) => record.partition !== partition).map(forSharedIndex));
    listed += page.length;
    if (own.length >= missing || listed >= MOST_LISTED) break;
  }
  const index = new PartitionIndex();
  index.add(own);

  const isBefore = ({ block, gone, outcomes }: Page, row: number): boolean =>
    gone[row] === 0 && block.at[row]! < since && outcomes.kinds[row] !== KIND.words;
  return {
    runs: new Rows([...shared, ...pagesFor([index])], (page) =>
      isAllIn(page) ? page.block.rowsWith(RUN) : page.block.rowsWith(RUN).filter((row) => isIn(page, row)),
    ),
    before: new Rows(shared, (page) =>
      page.block.totals.earliest >= since ? [] : [...page.gone.keys()].filter((row) => isBefore(page, row)),
    ),
    privateLeftOut: listed >= MOST_LISTED ? Math.max(0, missing - own.length) : 0,
  };
}
