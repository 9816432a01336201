import { HindsightError, hasCode } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import type { CaseCount, CaseCountQuery, CaseQuery, CaseRow } from '../../core/ports/cases.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type {
  Count,
  Durability,
  ListQuery,
  MigrationProgress,
  OnMigrationProgress,
  ScanQuery,
  TagRange,
  Write,
} from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { waitAtMost } from '../../core/time.js';
import type { IndexRow } from '../../memory/search/index/block.js';
import type { Backend, Closest } from '../backend.js';
import { Identity } from '../identity.js';
import { type Migration, migrateIfSmall, runMigration } from '../migration.js';
import type { Lookup } from '../working-set.js';
import { CaseCounter } from './case-counts.js';
import { readCases } from './case-reads.js';
import { applyWrites } from './commit.js';
import { Compactor, TAIL_ROWS } from './compactor.js';
import { loadCredentials } from './credentials.js';
import { recordOf } from './document.js';
import { dropEmptyDocuments } from './empty-documents.js';
import { failureOf } from './failure.js';
import { Indexes, type Viewed } from './indexes.js';
import { LabelPages } from './label-pages.js';
import type { Layout } from './layout.js';
import { lookUp } from './look-up.js';
import { firestoreMigration, unmigrated } from './migration.js';
import { NearestSearch } from './nearest.js';
import { lacksVectors } from './partition-view.js';
import { type FailedQuery, tryQueries } from './query-shapes.js';
import { committed } from './race.js';
import { scanRecords } from './scan.js';
import { scrubBlocks } from './scrub.js';
import { countRecords, listRecords } from './tag-queries.js';

export const DEFAULT_COLLECTION = 'hindsight';
const CLOSE_WAIT_MS = 1000;
/** Release 0.2.0 may go on adding records for a while after an upgrade. */
const RECHECK_MS = 60_000;

export class FirestoreBackend implements Backend {
  readonly remote = true;
  readonly olderRows = 200;
  readonly keySource = process.env.FIRESTORE_EMULATOR_HOST ? 'emulator' : 'required';
  private indexes: Indexes;
  private readonly compactor: Compactor;
  private readonly nearest: NearestSearch;
  private readonly counter: CaseCounter;
  private readonly labelPages: LabelPages;
  private readonly migration: Migration;
  private readonly calls = new Set<Promise<unknown>>();
  private readonly identity = new Identity(() => {
    this.indexes = new Indexes(this.layout);
    this.caughtUp = undefined;
  });
  private emit: Emit | undefined;
  private caughtUp?: { at: number; done: Promise<void> };
  private marking?: Promise<unknown>;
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
    this.labelPages = new LabelPages(layout);
    this.counter = new CaseCounter(layout);
    this.migration = firestoreMigration(layout, this.compactor);
  }

  apply(writes: readonly Write[]): Promise<Durability> {
    return this.migrated<Durability>('write', async () => {
      if (this.identity.isBlank) await this.markDatabase();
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
    return this.migrated('read', () => listRecords(this.layout, query));
  }

  scan(query: ScanQuery): Promise<StoredRecord[]> {
    return this.call('read', () => scanRecords(this.layout, query));
  }

  count(range: TagRange): Promise<Count> {
    return this.migrated('read', () => countRecords(this.layout, range));
  }

  cases(query: CaseQuery): Promise<CaseRow[]> {
    return this.migrated('read', async () => (await this.labelPages.cases(query)) ?? readCases(this.layout, query));
  }

  countCases(query: CaseCountQuery): Promise<CaseCount[]> {
    return this.migrated('read', () => this.counter.count(query));
  }

  migrate(onProgress?: OnMigrationProgress): Promise<MigrationProgress> {
    return this.call('write', () => runMigration(this.migration, onProgress));
  }

  indexOf(partition: string, query: CandidateQuery): Promise<Viewed> {
    return this.migrated('read', async () => {
      const viewed = await this.indexFor(partition, query);
      // Writers that die or freeze as they compact leave a long tail, and may never write again.
      if (viewed.view.tail.size >= 3 * TAIL_ROWS && !this.closed) void this.compactor.start(partition);
      return viewed;
    });
  }

  lookUp(partition: string, lookup: Lookup): Promise<IndexRow[]> {
    return this.call('read', () => lookUp(this.layout, partition, lookup));
  }

  closest(partition: string, query: CandidateQuery): Promise<Closest> {
    return this.call('read', async () => ({ rows: await this.nearest.closest(partition, query) }));
  }

  generation(): Promise<number> {
    return this.call('read', () => this.readIdentity());
  }

  clock(): Promise<number> {
    return this.call('read', async () => (await this.layout.records.doc('clock').get()).readTime.toMillis());
  }

  scrub(partitions: ReadonlySet<string>): Promise<void> {
    return this.migrated('write', async () => {
      await dropEmptyDocuments(this.layout);
      await scrubBlocks(this.layout).finally(() => {
        for (const partition of partitions) this.indexes.held.delete(partition);
      });
    });
  }

  async compact(partition: string): Promise<number> {
    // What an erasure that was cut short has left.
    await this.scrub(new Set());
    return this.migrated('write', () => this.compactor.finish(partition));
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
    // The caller may end its own client next, and the SDK turns a call that is cut off so into an unhandled rejection.
    await waitAtMost(CLOSE_WAIT_MS, this.release ? this.compactor.idle() : this.idle());
    this.indexes.held.clear();
    await this.release?.(this.idle());
  }

  /** Settles once the calls that are under way have ended, and the compactions that they began. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.calls);
    await this.compactor.idle();
  }

  private async readIdentity(): Promise<number> {
    const { updateTime, readTime } = await this.layout.root.get();
    return this.identity.see(updateTime?.valueOf() ?? null, readTime.toMillis());
  }

  private async markDatabase(): Promise<void> {
    const { firestore, root } = this.layout;
    this.marking ??= committed(firestore.batch().create(root, {}))
      .then(() => this.readIdentity())
      .finally(() => {
        this.marking = undefined;
      });
    await this.marking;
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

  /** A call that needs every document in the current format. */
  private migrated<T>(during: 'read' | 'write', work: () => Promise<T>): Promise<T> {
    return this.call(during, async () => {
      await this.catchUp(RECHECK_MS);
      return work().catch(async (error: unknown) => {
        if (!hasCode(error, 'migration_needed')) throw error;
        await this.catchUp(0);
        return work();
      });
    });
  }

  /** Migrates what is there to migrate, unless that was done within so long. */
  private catchUp(withinMs: number): Promise<void> {
    if (this.caughtUp && performance.now() - this.caughtUp.at < withinMs) return this.caughtUp.done;
    const check = async (): Promise<void> => {
      if (!(await unmigrated(this.layout).select().limit(1).get()).empty)
        await migrateIfSmall(this.migration, 'This Firestore store');
    };
    const done = check().catch((error: unknown) => {
      this.caughtUp = undefined;
      throw error;
    });
    this.caughtUp = { at: performance.now(), done };
    return done;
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
