import type {
  DocumentReference,
  DocumentSnapshot,
  QueryDocumentSnapshot,
  Timestamp,
  Transaction,
} from 'firebase-admin/firestore';
import { checkFormat } from '../../core/records/record.js';
import type { Block } from '../../memory/search/index/block.js';
import { type Bounds, PartitionIndex } from '../../memory/search/index/partition-index.js';
import { ROW_FIELDS, type Row, rowOf } from './document.js';
import { formatOneFound, type Layout } from './layout.js';
import { blocksOf, joinVectors, versionsOf } from './shelves.js';

/** Of a longer tail, as during an import, a process loads the latest writes. Lookups find the rest. */
const MOST_TAIL_ROWS = 2000;
const SURE_OF_NONE: Bounds = { size: 0, after: Number.MAX_SAFE_INTEGER, share: 0, leftOut: 0 };
/** How many rows back a late commit is looked for, before the whole tail is read. */
const LOOK_BACK = 12;

interface Shelf {
  version: number;
  blocks: Block[];
  withVectors: boolean;
}

export interface TailRow {
  row: Row;
  document: Pick<QueryDocumentSnapshot, 'ref' | 'updateTime'>;
  written: Timestamp;
  /** Random, and new with each write of the record. */
  nonce: number;
}

/** A partition as it was at one moment. */
export interface PartitionView {
  readTime: Timestamp;
  /** By number, oldest first. */
  shelves: ReadonlyMap<number, Shelf>;
  tail: ReadonlyMap<string, TailRow>;
  bounds?: Bounds;
}

/** The partition as it is now. It fetches only what `known` lacks. */
export async function readPartition(
  layout: Layout,
  partition: string,
  withVectors: boolean,
  known?: PartitionView,
): Promise<PartitionView> {
  const head = await layout.partitions.doc(partition).get();
  const wanted = [...versionsOf(head).entries()];
  const stale = wanted.filter(([number, version]) => known?.shelves.get(number)?.version !== version);
  const bare = wanted.filter(
    (shelf) => withVectors && (stale.includes(shelf) || !known?.shelves.get(shelf[0])?.withVectors),
  );
  const stamps = [...(known?.tail.values() ?? [])].map(({ written }) => written).sort(byTimestamp);

  return layout.asOf(head.readTime, async (view) => {
    const readTail = (after?: Timestamp): Promise<TailRow[]> => tailAfter(layout, view, partition, after);
    const checksum = layout.tail(partition).aggregate({ sum: layout.sdk.AggregateField.sum('nonce') });
    const readAll = async (refs: DocumentReference[]): Promise<DocumentSnapshot[]> =>
      refs.length === 0 ? [] : view.getAll(...refs);
    const [fetched, fetchedVectors, newest, expected] = await Promise.all([
      readAll(stale.map(([number]) => layout.shelf(partition, number))),
      readAll(bare.map(([number]) => layout.shelfVectors(partition, number))),
      readTail(stamps.at(-1)),
      stamps.length === 0 ? undefined : view.get(checksum),
    ]);
    const loaded = new Map(fetched.map((shelf) => [Number(shelf.id), blocksOf(shelf)]));
    const vectors = new Map(bare.map(([number], i) => [number, fetchedVectors[i]]));
    const shelves = new Map(
      wanted.map(([number, version]): [number, Shelf] => {
        const held = known?.shelves.get(number);
        const shelf =
          held?.version === version ? held : { version, blocks: loaded.get(number) ?? [], withVectors: false };
        if (!vectors.has(number)) return [number, shelf];
        return [number, { version, blocks: joinVectors(shelf.blocks, vectors.get(number)), withVectors: true }];
      }),
    );

    const appended = [...loaded].flatMap(([number, blocks]) => blocks.slice(known?.shelves.get(number)?.blocks.length));
    const compacted = new PartitionIndex(stamps.length === 0 ? [] : appended);
    const kept = [...(known?.tail.values() ?? [])].filter(({ row }) => compacted.positionOf(row.key) < 0);
    // A stamp is the time of the request, so a commit can show up behind the newest one known. A count would miss it
    // where it replaces a row of the tail; the sum of the nonces does not.
    let tail = byKey([...kept, ...newest]);
    const incomplete = (): boolean => expected !== undefined && sumOf(tail) !== expected.data().sum;
    if (incomplete() && stamps.length > LOOK_BACK) tail = byKey([...kept, ...(await readTail(stamps.at(-LOOK_BACK)))]);
    if (incomplete() || tail.size > MOST_TAIL_ROWS) tail = byKey(await readTail());
    const bounds = tail.size === MOST_TAIL_ROWS ? SURE_OF_NONE : head.get('bounds');
    return { readTime: head.readTime, shelves, tail, bounds };
  });
}

export function lacksVectors({ shelves }: PartitionView): boolean {
  return [...shelves.values()].some(({ withVectors }) => !withVectors);
}

export function byTimestamp(a: Timestamp, b: Timestamp): number {
  return a.seconds - b.seconds || a.nanoseconds - b.nanoseconds;
}

async function tailAfter(layout: Layout, view: Transaction, partition: string, after?: Timestamp): Promise<TailRow[]> {
  const tail = after ? layout.tail(partition).where('written', '>', after) : layout.tail(partition);
  const query = tail.orderBy('written', 'desc').limit(MOST_TAIL_ROWS);
  const { docs } = await view.get(query.select(...ROW_FIELDS, 'written', 'nonce'));
  return docs.toReversed().map(tailRowOf);
}

export function tailRowOf(doc: QueryDocumentSnapshot): TailRow {
  const data = doc.data();
  if (data.type) throw formatOneFound();
  const row = rowOf(data);
  checkFormat(row);
  return { row, document: { ref: doc.ref, updateTime: doc.updateTime }, written: data.written, nonce: data.nonce };
}

function byKey(rows: readonly TailRow[]): Map<string, TailRow> {
  return new Map(rows.map((entry) => [entry.row.key, entry]));
}

function sumOf(tail: ReadonlyMap<string, TailRow>): number {
  return [...tail.values()].reduce((sum, { nonce }) => sum + nonce, 0);
}
