import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { sum } from 'd3-array';
import type { DocumentReference, DocumentSnapshot, WriteBatch } from 'firebase-admin/firestore';
import { definedOnly } from '../../core/input/schema.js';
import { checkFormat, type SearchEntry } from '../../core/records/record.js';
import { BLOCK_ROWS, Block, type IndexRow } from '../../memory/search/index/block.js';
import { type Bounds, PartitionIndex } from '../../memory/search/index/partition-index.js';
import { FIRST_CATEGORY, PINNED } from '../../memory/search/text/features.js';
import { evict, WORKING_SET } from '../working-set.js';
import { committed, ifUnchanged } from './conditional-commit.js';
import { toDocumentFields, trace } from './document.js';
import { formatOneFound, LAYOUT_FORMAT, type Layout, newNonce } from './layout.js';

// A partition's shelves hold its working set. A shelf is one document of deflated blocks, oldest first, and the
// partition's own document (its head) has each shelf's version, how full they are, and the working set's bounds.

/** A shelf holds blocks, and vectors, up to this size. A larger block gets a shelf to itself. */
const SHELF_BYTES = { blocks: 768 * 1024, vectors: 768 * 1024 };
/** All shelves together: what a new process downloads, and vectors that still fit in one commit with that. */
const MOST_BYTES = { blocks: 2_700_000, vectors: 5_000_000 };
/** Shelves that are fuller than this once they are rewritten would soon be rewritten again, so rows are evicted. */
const ROOMY = 0.92;
/**
 * So many rows without facts take the place of one case. A sample of cases gives the same rates as all of them, but a
 * text that is left out is lost to a request in common words, since Firestore cannot rank text.
 */
const TEXTS_PER_CASE = 2;

const deflated = new WeakMap<Block, Buffer>();

function shelfBytes(block: Block): Buffer {
  const bytes = deflated.get(block) ?? deflateRawSync(block.bytes(), { level: 1 });
  deflated.set(block, bytes);
  return bytes;
}

export function shelfVersions(head: DocumentSnapshot): number[] {
  if (!head.exists) return [];
  const format: number = head.get('format');
  if (format > LAYOUT_FORMAT) checkFormat({ format, key: head.ref.path });
  if (format < LAYOUT_FORMAT || head.get('old') > 0) throw formatOneFound();
  return head.get('versions');
}

export function shelfBlocks(shelf: DocumentSnapshot): Block[] {
  return (shelf.get('blocks') as Uint8Array[]).map((bytes) => Block.fromBytes(inflateRawSync(bytes)));
}

/** A shelf as of its head. Where its blocks are `held` already, only their vectors are fetched. */
export async function readShelf(
  layout: Layout,
  head: DocumentSnapshot,
  number: number,
  withVectors = true,
  held?: Block[],
): Promise<Block[]> {
  const shelf = layout.shelf(head.id, number);
  const read = (ref: DocumentReference): Promise<DocumentSnapshot> =>
    layout.asOf(head.readTime, (view) => view.get(ref));
  const [blocks, vectors] = await Promise.all([
    held ?? read(shelf.blocks).then(shelfBlocks),
    withVectors ? read(shelf.vectors) : undefined,
  ]);
  const bytes: (Uint8Array | null)[] | undefined = vectors?.get('vectors');
  return bytes ? blocks.map((block, i) => Block.fromBytes(block.bytes(), bytes[i])) : blocks;
}

export async function readShelves(layout: Layout, head: DocumentSnapshot): Promise<Block[]> {
  return (await Promise.all(shelfVersions(head).map((_, number) => readShelf(layout, head, number)))).flat();
}

/** The last version of each row, unless that removes it. A block at a time: all as objects would take 100 MiB. */
function* currentRows(blocks: readonly Block[]): Generator<IndexRow> {
  const { replaced } = new PartitionIndex(blocks);
  let position = 0;
  for (const block of blocks) yield* block.toRows().filter(({ entry }) => !replaced[position++] && entry);
}

/** Full blocks of the current rows that stay. */
function rebuilt(blocks: readonly Block[], stays: (key: string) => boolean): Block[] {
  const full: Block[] = [];
  const rows: IndexRow[] = [];
  for (const row of currentRows(blocks)) {
    if (stays(row.key)) rows.push(row);
    if (rows.length === BLOCK_ROWS) full.push(...Block.of(rows.splice(0)));
  }
  return [...full, ...Block.of(rows)];
}

/** A row with only the fields that eviction needs. */
function outline({ entry, ...row }: IndexRow): IndexRow {
  return { ...row, entry: { features: entry?.features.includes(PINNED) ? [PINNED] : [] } as SearchEntry };
}

function roomFor(block: Block): number {
  const cases = new Set(block.rows.subarray(block.starts[block.seek(FIRST_CATEGORY)])).size;
  return cases + (block.size - cases) / TEXTS_PER_CASE;
}

/** How much of the room for blocks, or of that for vectors, these take: whichever is more. */
function shareOfRoom(room: typeof MOST_BYTES, blocks: readonly Block[]): number {
  const own = sum(blocks, (block) => shelfBytes(block).length);
  return Math.max(own / room.blocks, sum(blocks, (block) => block.vectorBytes()?.length) / room.vectors);
}

/** The share of a working set that these blocks take, in rows or in bytes. */
export function fullnessOf(blocks: readonly Block[]): number {
  return Math.max(sum(blocks, roomFor) / WORKING_SET.rows, shareOfRoom(MOST_BYTES, blocks));
}

/** Fills shelves with blocks, in order. */
export function onShelves(blocks: readonly Block[]): Block[][] {
  const shelves: Block[][] = [];
  for (const block of blocks) {
    const last = shelves.at(-1);
    if (!last || shareOfRoom(SHELF_BYTES, [...last, block]) > 1) shelves.push([]);
    shelves.at(-1)?.push(block);
  }
  return shelves;
}

/** A batch that replaces all shelves from number `first` on, and fails if any has changed since `head` was read. */
export function shelving(
  layout: Layout,
  head: DocumentSnapshot,
  first: number,
  shelves: readonly Block[][],
  state: { fullness: number; bounds?: Bounds },
): WriteBatch {
  const batch = layout.firestore.batch();
  const before = shelfVersions(head);
  const nonce = newNonce();
  for (let number = first; number < Math.max(before.length, first + shelves.length); number++) {
    const [shelf, blocks] = [layout.shelf(head.id, number), shelves[number - first]];
    if (blocks) batch.set(shelf.blocks, { blocks: blocks.map(shelfBytes) });
    else batch.delete(shelf.blocks);
    const vectors = blocks?.map((block) => block.vectorBytes());
    if (vectors?.some(Boolean)) batch.set(shelf.vectors, { vectors });
    else batch.delete(shelf.vectors);
  }
  const versions = [...before.slice(0, first), ...shelves.map(() => nonce)];
  ifUnchanged(batch, head, definedOnly({ format: LAYOUT_FORMAT, versions, nonce, ...state }));
  // With no `written`, it shows only in the tail's checksum, so that this one read also detects a change to the
  // shelves.
  const notice = definedOnly({ ...toDocumentFields(trace(head.id)), dropped: true, unsealed: head.id, nonce });
  return batch.set(layout.records.doc(`${head.id}-shelves`), notice);
}

/** Replaces the shelves by the rows that stay, or by as many as a working set keeps. False where it lost a race. */
export function reshelve(
  layout: Layout,
  head: DocumentSnapshot,
  old: readonly Block[],
  stays: (key: string) => boolean = (): boolean => true,
): Promise<boolean> {
  let bounds: Bounds | undefined = head.get('bounds');
  let blocks = rebuilt(old, stays);
  // The rows that stay may be larger than those that go, and a second round then takes more. A sample that is
  // a few rows too large by chance is no reason for one, which would also cut the room for ended cases.
  for (
    let size = Infinity, fullness = fullnessOf(blocks);
    fullness > ROOMY;
    fullness = shareOfRoom(MOST_BYTES, blocks)
  ) {
    const rows = Array.from(currentRows(blocks), outline);
    size = Math.min(size * ROOMY, Math.round(rows.length / fullness));
    const kept = evict(rows, size, bounds);
    const keys = new Set(kept.rows.map(({ key }) => key));
    blocks = rebuilt(blocks, (key) => keys.has(key));
    bounds = kept.bounds;
  }
  return committed(shelving(layout, head, 0, onShelves(blocks), { fullness: fullnessOf(blocks), bounds }));
}
