import type { Degradation, Emit } from '../events.js';
import { type Schema, satisfying } from '../input/schema.js';
import type { Adoption } from '../records/adoption.js';
import type { RecordEvent, StoredRecord } from '../records/record.js';
import type { CaseCount, CaseCountQuery, CaseQuery, StoredCaseRow } from './cases.js';
import type { CandidateQuery, Found } from './search.js';

/** Where a write was stored. Only the first two are durable. */
export type Durability = 'primary' | 'outbox' | 'volatile';

/** Every write is idempotent, so an outbox can retry it. */
export type Write =
  /**
   * Stored unless the key has a higher revision. With `ifRevision` (null: no record), a `conflict` unless it matches. A
   * `transient` record need not survive a power cut.
   */
  | { op: 'put'; record: StoredRecord; ifRevision?: string | null; began?: Start; transient?: true }
  /** Stored only if the key has no record. */
  | { op: 'create'; record: StoredRecord }
  /** Stores the record as a receipt. Where it is there already, the whole batch has been applied and is skipped. */
  | { op: 'once'; record: StoredRecord }
  /** Adds the numbers in the record's body to the stored ones, or is a `conflict` past a `max`. Pair it with `once`. */
  | { op: 'add'; record: StoredRecord; max?: Record<string, number> }
  /**
   * `not_found` where the key has no record. An erased record takes no event. With `seen`, the ids of the events that the
   * caller read, it is a `conflict` where another writer has since appended one with the same body.
   */
  | { op: 'append'; key: string; event: RecordEvent; seen?: string[] }
  /** Leaves a tombstone if the person owns the record, and otherwise blanks what it quotes of them. */
  | { op: 'erase'; key: string; erasure: Erasure }
  /** Gives a record or its quotations one more owner, ahead of that owner's erasure. */
  | ({ op: 'adopt' } & Adoption)
  /** Removes a record without a trace. With `ifRevision`, only that revision of it. */
  | { op: 'drop'; key: string; ifRevision?: string };

/** What the writing call knew as it began, by which `records/order.ts` orders the write against an erasure. */
export type Start =
  /** The key of the record that it read, and that its writes are about. */
  | { on: string }
  /** The erasures of its owners that it saw. With `sure`, the primary store had no others. */
  | { revision: string; at: number; moment?: number; knew: string[]; sure: boolean };

export interface Erasure {
  owner: string;
  revision: string;
  at: number;
  /** The erasure's original revision, as in the trail, where `revision` was adjusted for one record. */
  asked?: string;
  /** Set where an erasure is applied again: records with a higher revision stay, and it leaves no marker. */
  late?: boolean;
  /** The tag of the records that are derived from many people, which go too. It also leads to the near twins. */
  derived?: string;
  /** The keys of memories that were removed just before, whose twins go too. */
  removed?: string[];
  /** The keys that it is limited to. */
  only?: string[];
  /** Set by an outbox, which may deliver it twice. */
  waited?: boolean;
  /** If it waited in an outbox: when it was requested at the latest, on the store's clock. Later calls are spared. */
  askedBy?: number;
  /** If it waited in an outbox: the same person's previous erasure there, which this one subsumes. */
  after?: string;
  /** The time against which retention periods are checked; `at` when absent. */
  now?: number;
  /** Retention periods in days, by the digest of a category. A record's own period counts too. */
  keepDays?: Record<string, number>;
  /** The tags that are under a legal hold, as far as was known, and the tag that lists the holds. */
  holds?: string[];
  holdsTag?: string;
}

export interface ErasureResult {
  /** Memories that were erased. */
  erased: number;
  /** The person's decision records that are kept, out of recall, under a retention period or a legal hold. */
  held: number;
  /** Others' decision records that are kept with a quotation of the person. Absent when there are none. */
  quotationsHeld?: number;
  /** Writes, this erasure among them, that the primary store still lacks. */
  pending: number;
}

export interface TagRange {
  tag: string;
  /** Both ends are included. */
  since?: number;
  until?: number;
}

export interface ListQuery extends TagRange {
  limit: number;
  /** By `at`, then by `revision`. */
  order: 'oldest' | 'newest';
  /** The last record of the page before. */
  after?: Pick<StoredRecord, 'at' | 'revision'>;
}

export interface ScanQuery {
  /** The key of the last record of the page before. */
  after?: string;
  /** Only the last page is shorter. */
  limit: number;
}

export interface Count {
  records: number;
  /** How many of them have a `measure`, and the sum of those. */
  measured: number;
  sum: number;
}

/** Called when a read was answered from partial data. */
export type OnDegraded = (degradation: Degradation) => void;

/** Counted in memories. */
export interface MigrationProgress {
  done: number;
  total: number;
}

export type OnMigrationProgress = (progress: MigrationProgress) => void;

/** The secret that a local store keeps beside its file. */
export interface KeyFile {
  read(): string | undefined;
  /** Stores this key unless there is one, and returns the stored one. */
  make(key: string): string;
}

/** The port of every store. `genkitx-hindsight/testing` has its contract as a test suite. */
export interface Store {
  /** True when calls cross a network and need a deadline. */
  readonly remote?: boolean;
  /** Where the secret comes from when none is given. The emulator and a store in memory need none. */
  readonly keySource?: KeyFile | 'required' | 'emulator' | 'memory';
  /** Applies all the writes, in order, or none. */
  apply(writes: readonly Write[]): Promise<Durability>;
  /** One answer for each key, tombstones included. */
  get(keys: readonly string[], report?: OnDegraded): Promise<(StoredRecord | undefined)[]>;
  list(query: ListQuery, report?: OnDegraded): Promise<StoredRecord[]>;
  /** Every record, tombstones included, in key order. It fails rather than answer from less than all the data. */
  scan(query: ScanQuery, report?: OnDegraded): Promise<StoredRecord[]>;
  count(range: TagRange, report?: OnDegraded): Promise<Count>;
  /** The rows of the memories that pass a filter, exactly. It fails rather than answer from less than all the data. */
  cases(query: CaseQuery, report?: OnDegraded): Promise<StoredCaseRow[]>;
  countCases(query: CaseCountQuery, report?: OnDegraded): Promise<CaseCount[]>;
  /** Like every read, it sees each write that any process has had acknowledged. */
  candidates(query: CandidateQuery, report?: OnDegraded): Promise<Found>;
  /** Erases a person from every record, and from whatever the store derived from those. */
  erase(erasure: Erasure): Promise<ErasureResult>;
  /** Brings what earlier releases stored to the current format, however large it is. It resumes where it was stopped. */
  migrate?(onProgress?: OnMigrationProgress): Promise<MigrationProgress | undefined>;
  /** Checks whether the database has been wiped or restored. If so, it drops its caches and returns a new number. */
  generation?(): number | Promise<number>;
  /** For upkeep: moves a partition's recent writes into its stored index, and counts them. */
  compact?(partition: string): Promise<number | undefined>;
  /** The database's time, in milliseconds since 1970. */
  clock?(): Promise<number | undefined>;
  /** For a store with an outbox: calls `listener` with the records that it has delivered late. */
  onDelivered?(listener: (records: StoredRecord[]) => void): void;
  /** For a store with an outbox: calls `count` for each memory whose outcomes it has delivered late. */
  onOutcomesDelivered?(count: (key: string, primary: Store) => Promise<void>): void;
  /** Throws if the store may only serve as an outbox. */
  checkAsPrimary?(): void;
  /** The names that identify its database. One that is not known yet is empty. */
  readonly address?: { names(): string[] };
  /** For a store with an outbox: delivers the waiting writes. */
  flush?(): Promise<{ pending: number; setAside: number }>;
  /** For a store that emits events. */
  observe?(emit: Emit): void;
  /** Never closes a client that the caller passed in. */
  close(): Promise<void>;
}

export const STORE: Schema<Store> = satisfying(
  'a store, such as localStore()',
  (store) => typeof store?.apply === 'function' && typeof store.candidates === 'function',
);
