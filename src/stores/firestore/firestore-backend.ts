import type { Emit } from '../../core/events.js';
import type { CaseCountQuery, CaseQuery } from '../../core/ports/cases.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type { Durability, ListQuery, OnMigrationProgress, ScanQuery, TagRange, Write } from '../../core/ports/store.js';
import { waitAtMost } from '../../core/time.js';
import type { Backend, Indexed } from '../backend.js';
import { DatabaseIdentity } from '../identity.js';
import { runMigration } from '../migration.js';
import type { Lookup } from '../working-set.js';
import { ClientCalls } from './calls.js';
import { CaseCounter } from './case-counts.js';
import { FirestoreCaseReader } from './case-reads.js';
import { applyWrites } from './commit.js';
import { Compactor, TAIL_ROWS } from './compactor.js';
import { committed } from './conditional-commit.js';
import { type FailedQuery, tryIndexes } from './doctor.js';
import { firestoreError } from './failure.js';
import { FirestoreIndexes, serves } from './indexes.js';
import type { Layout } from './layout.js';
import { FirestoreMigration } from './migration.js';
import { NearestSearch } from './nearest.js';
import { countRecords, getRecords, listRecords, lookUp, scanRecords } from './record-reads.js';
import { scrub } from './scrub.js';

const CLOSE_WAIT_MS = 1000;

export interface FirestoreBackend extends Backend {
  compactor: Compactor;
  tryQueries(dimensions?: number): Promise<FailedQuery[]>;
  /** Settles once the calls that are under way have ended, and the compactions that they began. */
  idle(): Promise<unknown>;
}

/** `release` ends a client that the store owns. It gets a promise of the end of the calls that are under way. */
export function firestoreBackend(
  layout: Layout,
  release?: (idle: Promise<unknown>) => Promise<void>,
): FirestoreBackend {
  let listener: Emit | undefined;
  const calls = new ClientCalls(layout.firestore);
  const degraded = (part: string, reason: string): unknown =>
    calls.closed || listener?.({ type: 'degraded', part, reason });
  const indexes = new FirestoreIndexes(layout);
  const nearest = new NearestSearch(layout, (advice) => degraded('vector index', advice));
  const compactor = new Compactor(layout, indexes, (error) =>
    degraded('sealing', firestoreError(error, 'write').message),
  );
  const reader = new FirestoreCaseReader(layout);
  const counter = new CaseCounter(layout, reader);
  const migration = new FirestoreMigration(layout, compactor);
  // The other caches are checked against nonces, which no other database shares.
  const identity = new DatabaseIdentity(() => migration.checkAgain());
  let marking: Promise<unknown> | undefined;

  const read = <T>(work: () => Promise<T>): Promise<T> => calls.run('read', () => migration.afterwards(work));
  const write = <T>(work: () => Promise<T>): Promise<T> => calls.run('write', () => migration.afterwards(work));
  const idle = (): Promise<unknown> => calls.idle().then(() => compactor.idle());

  async function readIdentity(): Promise<number> {
    const { updateTime, readTime } = await layout.root.get();
    return identity.see(updateTime?.valueOf() ?? null, readTime.toMillis());
  }

  async function apply(writes: readonly Write[]): Promise<Durability> {
    if (identity.isBlank) {
      marking ??= committed(layout.firestore.batch().create(layout.root, {})).then(readIdentity);
      await marking.finally(() => {
        marking = undefined;
      });
    }
    await compactor.afterWrite(await applyWrites(layout, writes));
    return 'primary';
  }

  async function indexOf(partition: string, query: CandidateQuery): Promise<Indexed> {
    // Vector search is billed by the partition's size each time, so it serves only the first search in a process.
    const mayDoWithout = indexes.isCold(partition) && nearest.serves(query);
    const view = await indexes.current(partition, query.meaning !== undefined && !mayDoWithout);
    // Writers that die or freeze as they compact leave a long tail, and may never write again.
    if (view.tail.size >= 3 * TAIL_ROWS && !calls.closed) void compactor.start(partition);
    if (!mayDoWithout || serves(view, true)) return view;
    const index = view.shelves.length > 1 && (await nearest.indexFor(partition, view.index, query));
    return index ? { index } : indexes.current(partition, true);
  }

  return {
    remote: true,
    olderRows: 200,
    keySource: process.env.FIRESTORE_EMULATOR_HOST ? 'emulator' : 'required',
    apply: (writes: readonly Write[]) => write(() => apply(writes)),
    list: (query: ListQuery) => read(() => listRecords(layout, query)),
    count: (range: TagRange) => read(() => countRecords(layout, range)),
    cases: (query: CaseQuery) => read(() => reader.cases(query)),
    countCases: (query: CaseCountQuery) => read(() => counter.count(query)),
    indexOf: (partition: string, query: CandidateQuery) => read(() => indexOf(partition, query)),
    // It also clears what an erasure that was cut short has left.
    compact: (partition: string) => write(() => scrub(layout).then(() => compactor.finish(partition))),
    scrub: (partitions: ReadonlySet<string>) =>
      write(() => scrub(layout)).finally(() => {
        for (const partition of partitions) indexes.held.delete(partition);
      }),

    // These need no migration first.
    get: (keys: readonly string[]) => calls.run('read', () => getRecords(layout, keys)),
    scan: (query: ScanQuery) => calls.run('read', () => scanRecords(layout, query)),
    lookUp: (partition: string, lookup: Lookup) => calls.run('read', () => lookUp(layout, partition, lookup)),
    closest: (partition: string, query: CandidateQuery) => calls.run('read', () => nearest.closest(partition, query)),
    generation: () => calls.run('read', readIdentity),
    clock: () => calls.run('read', async () => (await layout.root.get()).readTime.toMillis()),
    migrate: (onProgress?: OnMigrationProgress) => calls.run('write', () => runMigration(migration, onProgress)),
    tryQueries: (dimensions?: number) => calls.run('read', () => tryIndexes(layout, dimensions)),

    compactor,
    idle,
    observe(emit: Emit): void {
      listener = emit;
    },
    async close(): Promise<void> {
      if (calls.closed) return;
      calls.closed = true;
      // The caller may end its own client next, and the SDK turns a call that is cut off so into an unhandled rejection.
      await waitAtMost(CLOSE_WAIT_MS, release ? compactor.idle() : idle());
      indexes.held.clear();
      await release?.(idle());
    },
  };
}
