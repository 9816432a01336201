import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type { Count, Durability, ListQuery, OnDegraded, ScanQuery, TagRange, Write } from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { waitAtMost } from '../../core/time.js';
import type { Backend } from '../backend.js';
import { applyWrites } from './commit.js';
import { Compactor, TAIL_ROWS } from './compactor.js';
import { loadCredentials } from './credentials.js';
import { recordOf } from './document.js';
import { failureOf } from './failure.js';
import { Indexes, type Viewed } from './indexes.js';
import type { Layout } from './layout.js';
import { NearestSearch } from './nearest.js';
import { lacksVectors, MOST_SHELVES, MOST_TAIL_ROWS } from './partition-view.js';
import { type FailedQuery, tryQueries } from './query-shapes.js';
import { scanRecords } from './scan.js';
import { scrubBlocks } from './scrub.js';
import { countRecords, listRecords } from './tag-queries.js';

export const DEFAULT_COLLECTION = 'hindsight';
const CLOSE_WAIT_MS = 1000;

export class FirestoreBackend implements Backend {
  readonly remote = true;
  readonly keySource = process.env.FIRESTORE_EMULATOR_HOST ? 'emulator' : 'required';
  private readonly indexes: Indexes;
  private readonly compactor: Compactor;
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
    this.indexes = new Indexes(layout);
    this.nearest = new NearestSearch(layout, (reason) =>
      this.emit?.({ type: 'degraded', part: 'vector index', reason }),
    );
    this.compactor = new Compactor(
      layout,
      (partition) => this.indexes.heldTail(partition),
      (error) => {
        if (!this.closed) this.emit?.({ type: 'degraded', part: 'sealing', reason: failureOf(error, 'write').message });
      },
    );
  }

  apply(writes: readonly Write[]): Promise<Durability> {
    return this.call<Durability>('write', async () => {
      await this.compactor.afterWrite(await applyWrites(this.layout, writes));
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

  indexOf(partition: string, query?: CandidateQuery, report?: OnDegraded): Promise<Viewed> {
    return this.call('read', async () => {
      if (!query) return this.indexes.current(partition, false);
      const viewed = await this.indexFor(partition, query);
      // Writers that die or freeze as they compact leave a long tail, and may never write again.
      if (viewed.view.tail.size >= 3 * TAIL_ROWS && !this.closed) void this.compactor.start(partition);
      if (viewed.view.partial) {
        const reason = `Older memories were not searched: a process loads a category's newest ${MOST_SHELVES} index documents and ${MOST_TAIL_ROWS} records beyond those. Split the category.`;
        report?.({ part: 'recall', reason });
      }
      return viewed;
    });
  }

  clock(): Promise<number> {
    return this.call('read', async () => (await this.layout.records.doc('clock').get()).readTime.toMillis());
  }

  scrub(): Promise<void> {
    return this.call('write', () => scrubBlocks(this.layout).finally(() => this.indexes.held.clear()));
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
    await waitAtMost(CLOSE_WAIT_MS, this.compactor.idle());
    this.indexes.held.clear();
    await this.release?.(Promise.allSettled(this.calls).then(() => this.compactor.idle()));
  }

  /** Vector search is billed by the partition's size each time, so it serves only the first search in a process. */
  private async indexFor(partition: string, query: CandidateQuery): Promise<Viewed> {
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
