import type { CaseCountQuery, CaseFilter, CaseQuery, CaseRow } from '../core/ports/cases.js';
import { forwarding } from '../core/ports/forwarding.js';
import type { CandidateQuery, Found, TallyQuery, Unseen } from '../core/ports/search.js';
import type { Erasure, ErasureResult, OnDegraded, Store } from '../core/ports/store.js';
import { eraseRecords } from '../core/records/erasure.js';
import { pagesOf } from '../core/records/pages.js';
import type { PartitionIndex } from '../memory/search/index/partition-index.js';
import { tally } from '../memory/search/index/tally.js';
import { rank } from '../memory/search/rank.js';
import { countCases, selectCases } from './case-queries.js';
import { caseRow } from './case-row.js';

/** In blocks. */
const LARGE = 64;

export interface Indexed {
  index: PartitionIndex;
  /** Where the index is a sample: the rows that it leaves out. */
  unseen?: Unseen;
}

type CaseCalls = 'cases' | 'countCases';

/** What a database supplies: records, and a partition's index. */
export interface Backend
  extends Omit<Store, 'candidates' | 'tally' | 'erase' | CaseCalls>,
    Partial<Pick<Store, CaseCalls>> {
  /** With every write that was acknowledged before the call. Only for a `query` may it be a sample. */
  indexOf(partition: string, query?: CandidateQuery, report?: OnDegraded): Promise<Indexed>;
  /** Called after an erasure, to clear what it has derived from the records. */
  scrub?(): Promise<void>;
}

/** Ranking, tallies and erasure, which are the same on every backend. */
export function storeOn<B extends Backend>(backend: B): Store & { backend: B } {
  return {
    // The three calls that a backend lacks are replaced below.
    ...forwarding(backend as unknown as Store),
    backend,
    async candidates(query: CandidateQuery, report?: OnDegraded): Promise<Found> {
      const found = await Promise.all(query.partitions.map((each) => backend.indexOf(each, query, report)));
      const indexes = found.map(({ index }) => index);
      if (indexes.some(({ blocks }) => blocks.length > LARGE)) await query.prepare?.(indexes, query);
      return rank(indexes, { ...query, unseen: found.flatMap(({ unseen }) => unseen ?? []) });
    },
    cases: async (query: CaseQuery, report?: OnDegraded) =>
      backend.cases?.(query, report) ?? selectCases(await scanCases(backend, query), query),
    countCases: async (query: CaseCountQuery, report?: OnDegraded) =>
      backend.countCases?.(query, report) ?? countCases(await scanCases(backend, query), query),
    tally: async (query: TallyQuery) => tally((await backend.indexOf(query.partition)).index, query),
    async erase(erasure: Erasure): Promise<ErasureResult> {
      // One that is cut short has still erased some records.
      return eraseRecords(backend, erasure).finally(() => backend.scrub?.());
    },
  };
}

/** For a backend with no index of its own for cases. */
async function scanCases(backend: Backend, { category, since, until }: CaseFilter): Promise<CaseRow[]> {
  const rows: CaseRow[] = [];
  for await (const page of pagesOf(backend, { tag: category, since, until, limit: 1000, order: 'oldest' }))
    rows.push(...page.flatMap((record) => caseRow(record) ?? []));
  return rows;
}
