import { randomInt } from 'node:crypto';
import type * as Sdk from 'firebase-admin/firestore';
import { LRUCache } from 'lru-cache';
import { HindsightError } from '../../core/errors.js';

/** The version of the layout below. Release 0.2.0 refuses a document that is marked with it. */
export const LAYOUT_FORMAT = 2;
/** Firestore takes 30 alternatives in a query, but only 100 filters and orders in all, and each alternative has up to 4. */
export const MOST_DISJUNCTIONS = 24;
export const MOST_DOCUMENTS = 1000;

/**
 * Every collection and field of the store. All are under `COLLECTION/store`, with fixed names, so that one
 * `firestore.indexes.json` serves any `collection`. No field has an index but those in that file.
 */
export class Layout {
  /** `COLLECTION/store` itself, which is empty and written once: its time tells this database from a restored copy. */
  readonly root: Sdk.DocumentReference;
  /**
   * One document for each record, by its key.
   *
   * - The record: `at`, `revision`, `body`, `events`, `measure`, `tags`, `rest`.
   * - A memory's case row: `row`; `place`, its sort key; `keys`, the digests of its category, case, subjects and fact
   *   values; `label`; `cell`, its group in counts; `sum` and `pages`, the documents that count it and hold copies of it.
   * - A memory's search entry: `features`, `values`, `terms`; `space` and `embedding`; `unsealed`, `written` and `nonce`
   *   while it is in the tail; `shelves` once it is in a block; `scrub` while a block holds it though erased.
   * - `type`, which only format 1 wrote: the document is still to be migrated.
   */
  readonly records: Sdk.CollectionReference;
  /**
   * Copies of case rows, many to a document, for each category, label, subject and linked value: `lists`, `rows` by key,
   * `size`, `bytes`, `nonce`, the bounds `first` and `last`, and in a chain's first page `latest`.
   */
  readonly pages: Sdk.CollectionReference;
  /** By chain, the number of the page that this process last added to. */
  readonly openPages = new LRUCache<string, number>({ max: 1000 });
  /** How many rows a cell has on one day, in shards: `category`, `cell`, `group`, `day`, `rows`. */
  readonly sums: Sdk.CollectionReference;
  /** One document for each `caseId` in a partition: `keys`, its rows, of which the first represents the case. */
  readonly cases: Sdk.CollectionReference;
  /** One document for each partition, which lists the versions of its `hindsightShelves`: the search index's blocks. */
  readonly partitions: Sdk.CollectionReference;
  /** From the client's own copy of the SDK: it rejects the sentinels of any other copy. */
  readonly sdk: Pick<typeof Sdk, 'FieldValue' | 'FieldPath' | 'AggregateField'>;

  constructor(
    readonly firestore: Sdk.Firestore,
    collection = 'hindsight',
  ) {
    this.root = firestore.collection(collection).doc('store');
    this.records = this.root.collection('hindsightRecords');
    this.pages = this.root.collection('hindsightPages');
    this.sums = this.root.collection('hindsightSums');
    this.cases = this.root.collection('hindsightCases');
    this.partitions = this.root.collection('hindsightPartitions');
    this.sdk = firestore.constructor as unknown as typeof Sdk;
  }

  /** A shelf's two documents. The vectors are apart so that a process can do without them. */
  shelf(partition: string, number: number): Record<'blocks' | 'vectors', Sdk.DocumentReference> {
    const shelves = this.partitions.doc(partition).collection('hindsightShelves');
    return { blocks: shelves.doc(String(number)), vectors: shelves.doc(`${number}-vectors`) };
  }

  /** The partition's records whose current version is in no block yet. */
  tail(partition: string): Sdk.Query {
    return this.records.where('unsealed', '==', partition);
  }

  async read(
    collection: Sdk.CollectionReference,
    ids: readonly string[],
    fieldMask?: string[],
  ): Promise<Map<string, Sdk.DocumentSnapshot>> {
    if (ids.length === 0) return new Map();
    const refs = [...new Set(ids)].map((id) => collection.doc(id));
    const snapshots = await this.firestore.getAll(...refs, fieldMask ? { fieldMask } : {});
    return new Map(snapshots.map((snapshot) => [snapshot.id, snapshot]));
  }

  /** Reads the database as it was at one moment. It takes no locks, and no round trip of its own. */
  asOf<T>(readTime: Sdk.Timestamp, read: (view: Sdk.Transaction) => Promise<T>): Promise<T> {
    return this.firestore.runTransaction(read, { readOnly: true, readTime });
  }

  /** A query's results in growing portions, all as of the first one's moment. */
  async *portions(
    query: Sdk.Query,
    size: number,
    most = (): number => MOST_DOCUMENTS,
  ): AsyncGenerator<Sdk.QuerySnapshot> {
    if (size === 0) return;
    let portion = await query.limit(size).get();
    const { readTime } = portion;
    yield portion;
    for (let limit = size; portion.size === limit; yield portion) {
      limit = Math.min(2 * limit, most());
      const next = query.startAfter(portion.docs.at(-1)).limit(limit);
      portion = await this.asOf(readTime, (view) => view.get(next));
    }
  }
}

/** Thrown on meeting what release 0.2.0 has written since the store was migrated. The backend catches up, and retries. */
export function formatOneFound(): HindsightError {
  return new HindsightError(
    'migration_needed',
    'Release 0.2.0 is still writing to this Firestore store. Upgrade it, and run "npx genkitx-hindsight migrate".',
  );
}

/** A new one goes with each write of a document, so that one read of their sum shows whether any of many has changed. */
export function newNonce(): number {
  return randomInt(1, 2 ** 32);
}

export function inChunks<T>(items: readonly T[], size = MOST_DISJUNCTIONS): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}
