import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import type { CandidateQuery, Found, Tally, TallyQuery } from '../../core/ports/search.js';
import type {
  Count,
  Durability,
  Erasure,
  ErasureResult,
  ListQuery,
  OnDegraded,
  ScanQuery,
  Store,
  TagRange,
  Write,
} from '../../core/ports/store.js';
import { eraseRecords } from '../../core/records/erasure.js';
import type { StoredRecord } from '../../core/records/record.js';
import { tally } from '../../search/index/tally.js';
import { rank } from '../../search/rank.js';
import { applyWrites } from './commit.js';
import { Sealer, TAIL_ROWS } from './compactor.js';
import { loadCredentials } from './credentials.js';
import { recordOf } from './document.js';
import { failureOf } from './failure.js';
import { IndexCache, type Indexed } from './index-cache.js';
import type { Layout } from './layout.js';
import { NearestSearch } from './nearest.js';
import { lacksVectors, MOST_SHELVES, MOST_TAIL_ROWS } from './partition-view.js';
import { type FailedQuery, tryQueries } from './query-shapes.js';
import { waitAtMost } from './race.js';
import { scanRecords } from './scan.js';
import { scrubBlocks } from './scrub.js';
import { countRecords, listRecords } from './tag-queries.js';

export const DEFAULT_COLLECTION = 'hindsight';
const CLOSE_WAIT_MS = 1000;

export class FirestoreStore implements Store {
  readonly remote = true;
  private readonly indexes: IndexCache;
  private readonly sealer: Sealer;
  private readonly nearest: NearestSearch;
  private readonly calls = new Set<Promise<unknown>>();
  private emit: Emit | undefined;
  private credentialsLoaded = false;
  private closed = false;

  /** `release` ends a client that the store owns. It gets a promise of the end of the calls that are under way. */
  constructor(
    private readonly layout: Layout,
    private readonly release?: (idle: Promise<unknown>) => Promise<void>,
  ) {
    this.indexes = new IndexCache(layout);
    this.nearest = new NearestSearch(layout, (reason) =>
      this.emit?.({ type: 'degraded', part: 'vector index', reason }),
    );
    this.sealer = new Sealer(layout, (error) => {
      if (!this.closed) this.emit?.({ type: 'degraded', part: 'sealing', reason: failureOf(error, 'write').message });
    });
  }

  apply(writes: readonly Write[]): Promise<Durability> {
    return this.call<Durability>('write', async () => {
      await this.sealer.afterWrite(await applyWrites(this.layout, writes));
      return 'primary';
    });
  }

  get(keys: readonly string[]): Promise<(StoredRecord | undefined)[]> {
    return this.call('read', async () => {
      const snapshots = await this.layout.readRecords(keys);
      return keys.map((key) => recordOf(snapshots.get(key)));
    });
  }

  list(query: ListQuery): Promise<StoredRecord[]> {
    return this.call('read', () => listRecords(this.layout, query));
  }

  scan(query: ScanQuery): Promise<StoredRecord[]> {
    return this.call('read', () => scanRecords(this.layout, query));
  }

  count(range: TagRange): Promise<Count> {
    return this.call('read', () => countRecords(this.layout, range));
  }

  candidates(query: CandidateQuery, report?: OnDegraded): Promise<Found> {
    return this.call('read', async () => {
      const partitions = await Promise.all(
        query.partitions.map(async (partition) => {
          const indexed = await this.indexFor(partition, query);
          // Writers that die or freeze as they seal leave a long tail, and may never write again.
          if (indexed.view.tail.size >= 3 * TAIL_ROWS && !this.closed) void this.sealer.start(partition);
          return indexed;
        }),
      );
      if (partitions.some(({ view }) => view.partial)) {
        report?.({
          part: 'recall',
          reason: `Older memories were not searched: a process loads a category's newest ${MOST_SHELVES} index documents and ${MOST_TAIL_ROWS} unsealed records. Split the category.`,
        });
      }
      return rank(
        partitions.map(({ index }) => index),
        query,
      );
    });
  }

  tally({ partition, until }: TallyQuery): Promise<readonly Tally[]> {
    return this.call('read', async () => tally((await this.indexes.current(partition, false)).index, until));
  }

  erase(erasure: Erasure): Promise<ErasureResult> {
    return this.call('write', async () => {
      const result = await eraseRecords(this, erasure);
      await scrubBlocks(this.layout);
      this.indexes.clear();
      return result;
    });
  }

  tryQueries(dimensions?: number): Promise<FailedQuery[]> {
    return this.call('read', () => tryQueries(this.layout, dimensions));
  }

  observe(emit: Emit): void {
    this.emit = emit;
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    await waitAtMost(CLOSE_WAIT_MS, this.sealer.idle());
    this.indexes.clear();
    await this.release?.(Promise.allSettled(this.calls).then(() => this.sealer.idle()));
  }

  /** Vector search is billed by the partition's size each time, so it serves only the first search in a process. */
  private async indexFor(partition: string, query: CandidateQuery): Promise<Indexed> {
    if (!query.meaning) return this.indexes.current(partition, false);
    if (this.indexes.isCold(partition) && this.nearest.serves(query)) {
      const { view, index } = await this.indexes.current(partition, false);
      if (!lacksVectors(view)) return { view, index };
      const near = view.shelves.size > 1 && (await this.nearest.indexFor(partition, index, query));
      if (near) return { view, index: near };
    }
    return this.indexes.current(partition, true);
  }

  private async call<T>(during: 'read' | 'write', work: () => Promise<T>): Promise<T> {
    if (this.closed) throw new HindsightError('store_closed', 'The Firestore store is closed. Make a new one.');
    const call = this.credentialsLoaded ? work() : this.firstCall(work);
    this.calls.add(call);
    try {
      return await call;
    } catch (error) {
      throw failureOf(error, during);
    } finally {
      this.calls.delete(call);
    }
  }

  private async firstCall<T>(work: () => Promise<T>): Promise<T> {
    await loadCredentials(this.layout.firestore);
    this.credentialsLoaded = true;
    return work();
  }
}
