import type { QueryDocumentSnapshot, Timestamp } from 'firebase-admin/firestore';
import { checkFormat } from '../../core/records/record.js';
import type { Block } from '../../memory/search/index/block.js';
import { type Bounds, PartitionIndex } from '../../memory/search/index/partition-index.js';
import { IndexCache } from '../index-cache.js';
import { headFromDocument, type RecordHead, ROW_FIELDS } from './document.js';
import { formatOneFound, type Layout } from './layout.js';
import { readShelf, shelfVersions } from './shelves.js';

export const TAIL_FIELDS = [...ROW_FIELDS, 'written', 'nonce'];
/** Of a longer tail, as during an import, a process loads the latest writes. Lookups find the rest. */
const MOST_TAIL_ROWS = 2000;
const SURE_OF_NONE: Bounds = { size: 0, after: Number.MAX_SAFE_INTEGER, share: 0, leftOut: 0 };
/** How many rows back a late commit is looked for, before the whole tail is read. */
const LOOK_BACK = 12;
/** For so long, recalls wait for a first load that is under way. */
const SHARED_LOAD_MS = 5000;

export interface TailRow extends Pick<QueryDocumentSnapshot, 'ref' | 'updateTime'> {
  row: RecordHead;
  written: Timestamp;
  nonce: number;
}

/** A partition as it was at one moment. */
interface PartitionView {
  readTime: Timestamp;
  /** The nonce of the partition's head, which changes with any shelf. */
  nonce: number;
  shelves: { version: number; blocks: Block[]; withVectors: boolean }[];
  tail: ReadonlyMap<string, TailRow>;
  bounds?: Bounds;
}

type Viewed = PartitionView & { index: PartitionIndex };

/** Brings a partition's index up to date from its shelves and its tail, when it is asked for. */
export class FirestoreIndexes extends IndexCache<Viewed> {
  constructor(private readonly layout: Layout) {
    super();
  }

  /** Holds every write that was acknowledged before the call. */
  async current(partition: string, withVectors: boolean): Promise<Viewed> {
    const refresh = (): Promise<Viewed> => this.refresh(partition, withVectors);
    if (serves(this.held.get(partition), withVectors)) return refresh();
    // A shared load may be one without vectors.
    const loaded = await this.inTurn(partition, refresh, SHARED_LOAD_MS);
    return serves(loaded, withVectors) ? loaded : this.current(partition, withVectors);
  }

  /** The tail, oldest first, of a cached partition. Empty for any other, which would have to be loaded whole. */
  async heldTail(partition: string): Promise<TailRow[]> {
    return this.held.has(partition) ? oldestFirst(await this.current(partition, false)) : [];
  }

  isCold(partition: string): boolean {
    return !this.held.has(partition) && !this.reading.has(partition);
  }

  private async refresh(partition: string, withVectors: boolean): Promise<Viewed> {
    const known = this.held.get(partition);
    const followed = known && serves(known, withVectors) && (await this.follow(partition, known));
    const view = followed || (await this.load(partition, withVectors, known));
    // Reads overlap, and may end in any order.
    const held = this.held.get(partition);
    const isNewer = held && byTimestamp(held.readTime, view.readTime) > 0;
    if (isNewer && serves(held, withVectors)) return held;
    const grows = held && !isNewer && !held.index.wasteful && onlyAddsRows(held, view);
    const index = grows ? held.index : new PartitionIndex(view.shelves.flatMap(({ blocks }) => blocks));
    const tail = [...view.tail.values()];
    const fresh = grows ? tail.filter(({ row, nonce }) => held.tail.get(row.key)?.nonce !== nonce) : tail;
    index.add(fresh.map(({ row }) => row));
    index.bounds = view.bounds;
    const tailBytes = tail.reduce((sum, { row }) => sum + bytesInMemory(row), 0);
    return this.hold(partition, { ...view, index }, tailBytes);
  }

  /** The view with the rows that have been written since, unless more than that has changed. */
  private async follow(partition: string, known: PartitionView): Promise<PartitionView | undefined> {
    const checksum = { sum: this.layout.sdk.AggregateField.sum('nonce') };
    const checked = await this.layout.tail(partition).aggregate(checksum).get();
    const view = { ...known, readTime: checked.readTime };
    const isWhole = (): boolean =>
      [...view.tail.values()].reduce((sum, { nonce }) => sum + nonce, view.nonce) === checked.data().sum;
    // A stamp is the time of the request, so a commit can show up behind the newest one known.
    const rows = oldestFirst(known);
    for (const back of [1, LOOK_BACK]) {
      if (isWhole() || view.tail.size >= MOST_TAIL_ROWS) break;
      view.tail = new Map([...known.tail, ...(await this.readTail(partition, view, rows.at(-back)?.written))]);
    }
    return isWhole() && view.tail.size < MOST_TAIL_ROWS ? view : undefined;
  }

  /** It fetches only the shelves that `known` lacks. */
  private async load(partition: string, withVectors: boolean, known?: PartitionView): Promise<PartitionView> {
    const head = await this.layout.partitions.doc(partition).get();
    const loading = shelfVersions(head).map(async (version, number) => {
      const held = known?.shelves[number]?.version === version ? known.shelves[number] : undefined;
      if (held && (held.withVectors || !withVectors)) return held;
      return { version, withVectors, blocks: await readShelf(this.layout, head, number, withVectors, held?.blocks) };
    });
    const [shelves, tail] = await Promise.all([Promise.all(loading), this.readTail(partition, head)]);
    const bounds = tail.size === MOST_TAIL_ROWS ? SURE_OF_NONE : head.get('bounds');
    return { readTime: head.readTime, nonce: head.get('nonce') ?? 0, shelves, tail, bounds };
  }

  private async readTail(
    partition: string,
    at: { readTime: Timestamp },
    after?: Timestamp,
  ): Promise<PartitionView['tail']> {
    const tail = this.layout.tail(partition).orderBy('written', 'desc');
    const query = (after ? tail.endBefore(after) : tail).select(...TAIL_FIELDS).limit(MOST_TAIL_ROWS);
    const { docs } = await this.layout.asOf(at.readTime, (view) => view.get(query));
    const rows = docs.toReversed().map(tailRow);
    return new Map(rows.map((each) => [each.row.key, each]));
  }
}

export function serves(view: PartitionView | undefined, withVectors: boolean): boolean {
  return view?.shelves.every((shelf) => shelf.withVectors || !withVectors) ?? false;
}

export function tailRow(doc: QueryDocumentSnapshot): TailRow {
  const data = doc.data();
  if (data.type) throw formatOneFound();
  const row = headFromDocument(data);
  checkFormat(row);
  return { row, ref: doc.ref, updateTime: doc.updateTime, written: data.written, nonce: data.nonce };
}

function byTimestamp(a: Timestamp, b: Timestamp): number {
  return a.seconds - b.seconds || a.nanoseconds - b.nanoseconds;
}

function oldestFirst({ tail }: PartitionView): TailRow[] {
  return [...tail.values()].sort((a, b) => byTimestamp(a.written, b.written));
}

function onlyAddsRows(before: PartitionView, after: PartitionView): boolean {
  return (
    before.nonce === after.nonce &&
    after.shelves.every((shelf, number) => before.shelves[number]?.withVectors === shelf.withVectors) &&
    [...before.tail.keys()].every((key) => after.tail.has(key))
  );
}

function bytesInMemory({ entry }: RecordHead): number {
  return 500 + (entry?.vector?.bytes.length ?? 0) + (entry?.features.length ?? 0) * 16;
}
