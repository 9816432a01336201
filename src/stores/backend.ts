import { forwarding } from '../core/ports/forwarding.js';
import type { CandidateQuery, Found, Unseen } from '../core/ports/search.js';
import type { Erasure, ErasureResult, ListQuery, OnDegraded, Store, Write } from '../core/ports/store.js';
import { eraseRecords } from '../core/records/erasure.js';
import type { StoredRecord } from '../core/records/record.js';
import { withCurrentEntry } from '../memory/records.js';
import type { IndexRow } from '../memory/search/index/block.js';
import type { PartitionIndex } from '../memory/search/index/partition-index.js';
import { rank } from '../memory/search/rank.js';
import { estimateTotals, exactMatches, unseenPart } from './exact-matches.js';
import { distinctRows, type Lookup } from './working-set.js';

const OLDER_ROWS = 1000;

export interface Indexed {
  index: PartitionIndex;
}

/** The best matches that a database finds by itself. */
export interface Closest {
  rows: IndexRow[];
  /** Of the whole partition, where the database has counted them. */
  totals?: Unseen;
}

/** What a database supplies: records, and a partition's index. */
export interface Backend extends Omit<Store, 'candidates' | 'erase'> {
  /** A partition, or its working set, with every write that was acknowledged before the call. */
  indexOf(partition: string, query: CandidateQuery): Promise<Indexed>;
  /** Finds rows that a working set lacks. */
  lookUp(partition: string, lookup: Lookup): Promise<IndexRow[]>;
  closest?(partition: string, query: CandidateQuery, report?: OnDegraded): Promise<Closest>;
  /** How many of those a filter or a span of time may bring, where 1,000 would cost too much. */
  readonly olderRows?: number;
  /** Called after an erasure, to clear what it has derived from the records of these partitions. */
  scrub?(partitions: ReadonlySet<string>): Promise<void>;
}

/** Ranking and erasure, which are the same on every backend. */
export function storeOn<B extends Backend>(backend: B): Store & { backend: B } {
  // The calls that a backend lacks are replaced below.
  const calls = forwarding(backend as unknown as Store);
  return {
    ...calls,
    backend,
    // An old archive or outbox brings the search entries of its own release.
    apply: async (writes: readonly Write[]) =>
      calls.apply(
        writes.map((write) => ('record' in write ? { ...write, record: withCurrentEntry(write.record) } : write)),
      ),
    async candidates(query: CandidateQuery, report?: OnDegraded): Promise<Found> {
      const found = await Promise.all(query.partitions.map((each) => searchable(backend, each, query, report)));
      const indexes = found.map(({ index }) => index());
      const unseen = indexes.flatMap((index, i) => (found[i]?.totals ? unseenPart(index, found[i].totals) : []));
      return rank(indexes, query, unseen);
    },
    async erase(erasure: Erasure): Promise<ErasureResult> {
      const partitions = new Set<string>();
      const list = async (query: ListQuery): Promise<StoredRecord[]> => {
        const page = await backend.list(query);
        for (const { partition } of page) if (partition) partitions.add(partition);
        return page;
      };
      // One that is cut short has still erased some records.
      return eraseRecords({ ...calls, list }, erasure).finally(() => backend.scrub?.(partitions));
    },
  };
}

/** What the ranker gets of a partition: all of it, or its working set and the older rows that the query points to. */
async function searchable(
  backend: Backend,
  partition: string,
  query: CandidateQuery,
  report?: OnDegraded,
): Promise<{ index: () => PartitionIndex; totals?: Unseen }> {
  const { index } = await backend.indexOf(partition, query);
  if (!index.bounds) return { index: () => index };
  const lookUp = (lookup: Lookup): Promise<IndexRow[]> => backend.lookUp(partition, lookup);
  const [{ rows, bounds }, closest] = await Promise.all([
    exactMatches(index, index.bounds, query, lookUp, Math.max(backend.olderRows ?? OLDER_ROWS, query.limit)),
    backend.closest?.(partition, query, report),
  ]);
  return {
    // Other calls may add to the working set until the ranking begins.
    index: () => index.with(distinctRows([...rows, ...(closest?.rows ?? [])]), bounds),
    totals: closest?.totals ?? estimateTotals(index, bounds, query),
  };
}
