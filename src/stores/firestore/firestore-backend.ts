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
import type { Backend, Closest, Indexed } from '../backend.js';
import { Identity } from '../identity.js';
import { type Migration, migrateIfSmall, runMigration } from '../migration.js';
import type { Lookup } from '../working-set.js';
import { CaseCounter } from './case-counts.js';
import { CaseReader } from './case-reads.js';
import { applyWrites } from './commit.js';
import { Compactor, TAIL_ROWS } from './compactor.js';
import { type FailedQuery, tryIndexes } from './doctor.js';
import { recordOf } from './document.js';
import { failureOf } from './failure.js';
import { Indexes, serves, type Viewed } from './indexes.js';
import type { Layout } from './layout.js';
import { firestoreMigration, unmigrated } from './migration.js';
import { NearestSearch } from './nearest.js';
import { committed } from './race.js';
import { countRecords, listRecords, lookUp, scanRecords } from './record-reads.js';
import { scrub } from './scrub.js';

const CLOSE_WAIT_MS = 1000;
/** Release 0.2.0 may go on adding records for a while after an upgrade. */
const RECHECK_MS = 60_000;

interface ClientPool {
  run(tag: string, needsGrpc: boolean, use: (client: { initialize(): unknown }) => Promise<unknown>): Promise<unknown>;
}

export class FirestoreBackend implements Backend {
  readonly remote = true;
  readonly olderRows = 200;
  readonly keySource = process.env.FIRESTORE_EMULATOR_HOST ? 'emulator' : 'required';
  private readonly indexes: Indexes;
  private readonly compactor: Compactor;
  private readonly nearest: NearestSearch;
  private readonly reader: CaseReader;
  private readonly counter: CaseCounter;
  private readonly migration: Migration;
  private readonly calls = new Set<Promise<unknown>>();
  /** All else that is held is checked against nonces, which no other database shares. */
  private readonly identity = new Identity(() => {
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
    const degraded = (part: string, reason: string): void => {
      if (!this.closed) this.emit?.({ type: 'degraded', part, reason });
    };
    this.indexes = new Indexes(layout);
    this.nearest = new NearestSearch(layout, (advice) => degraded('vector index', advice));
    this.compactor = new Compactor(layout, this.indexes, (error) =>
      degraded('sealing', failureOf(error, 'write').message),
    );
    this.reader = new CaseReader(layout);
    this.counter = new CaseCounter(layout, this.reader);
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
      const snapshots = await this.layout.read(this.layout.records, keys);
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
    return this.migrated('read', () => this.reader.cases(query));
  }

  countCases(query: CaseCountQuery): Promise<CaseCount[]> {
    return this.migrated('read', () => this.counter.count(query));
  }

  migrate(onProgress?: OnMigrationProgress): Promise<MigrationProgress> {
    return this.call('write', () => runMigration(this.migration, onProgress));
  }

  indexOf(partition: string, query: CandidateQuery): Promise<Indexed> {
    return this.migrated('read', async () => {
      // Vector search is billed by the partition's size each time, so it serves only the first search in a process.
      if (this.indexes.isCold(partition) && this.nearest.serves(query)) {
        const bare = await this.current(partition, false);
        if (serves(bare, true)) return bare;
        const index = bare.shelves.length > 1 && (await this.nearest.indexFor(partition, bare.index, query));
        if (index) return { index };
      }
      return this.current(partition, query.meaning !== undefined);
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
    return this.migrated('write', () => scrub(this.layout)).finally(() => {
      for (const partition of partitions) this.indexes.held.delete(partition);
    });
  }

  async compact(partition: string): Promise<number> {
    // What an erasure that was cut short has left.
    await this.scrub(new Set());
    return this.migrated('write', () => this.compactor.finish(partition));
  }

  tryQueries(dimensions?: number): Promise<FailedQuery[]> {
    return this.call('read', () => tryIndexes(this.layout, dimensions));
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

  private async current(partition: string, withVectors: boolean): Promise<Viewed> {
    const viewed = await this.indexes.current(partition, withVectors);
    // Writers that die or freeze as they compact leave a long tail, and may never write again.
    if (viewed.tail.size >= 3 * TAIL_ROWS && !this.closed) void this.compactor.start(partition);
    return viewed;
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

  /**
   * A first query would load the credentials in a promise that the SDK never awaits, and a rejection there ends the
   * process. No public call awaits it, hence the pool.
   */
  private async firstCall<T>(work: () => Promise<T>): Promise<T> {
    const pool: ClientPool | undefined = Object(this.layout.firestore)._clientPool;
    await pool?.run('hindsight', false, async (client) => client.initialize());
    this.credentialsLoaded = true;
    return work();
  }
}
