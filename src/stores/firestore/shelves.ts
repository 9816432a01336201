import type { DocumentSnapshot, WriteBatch } from 'firebase-admin/firestore';
import { checkFormat } from '../../core/records/record.js';
import { Block, type IndexRow } from '../../memory/search/index/block.js';
import type { Bounds } from '../../memory/search/index/partition-index.js';
import { evict, WORKING_SET } from '../working-set.js';
import { formatOneFound, LAYOUT_FORMAT, type Layout } from './layout.js';
import { committed } from './race.js';

// A partition's shelves hold its working set. A shelf is one document of blocks, oldest first, and the partition's own
// document (its head) has each shelf's version, how full they are together, and the working set's bounds.

/** A shelf takes blocks, and vectors, up to this size, and a larger one alone. */
const SHELF_BYTES = 768 * 1024;
/** All shelves together: what a new process downloads, and vectors that still fit in one commit with that. */
const MOST_BYTES = { blocks: 2_700_000, vectors: 5_000_000 };
/** Shelves that are fuller than this once they are rewritten would soon be rewritten again, so rows are evicted. */
const ROOMY = 0.92;

export function versionsOf(head: DocumentSnapshot): number[] {
  if (!head.exists) return [];
  const format: number = head.get('format');
  if (format > LAYOUT_FORMAT) checkFormat({ format, key: head.ref.path });
  if (format < LAYOUT_FORMAT || head.get('old') > 0) throw formatOneFound();
  return head.get('versions');
}

export function blocksOf(shelf: DocumentSnapshot): Block[] {
  return (shelf.get('blocks') as Uint8Array[]).map((bytes) => Block.fromBytes(bytes));
}

export function joinVectors(blocks: readonly Block[], vectors: DocumentSnapshot | undefined): Block[] {
  const bytes: (Uint8Array | null)[] = vectors?.get('vectors') ?? [];
  return blocks.map((block, i) => Block.fromBytes(block.bytes(), bytes[i]));
}

/** A shelf's blocks with their vectors, as they must be before the shelf is written again. */
export async function readShelf(layout: Layout, partition: string, number: number): Promise<Block[]> {
  const refs = [layout.shelf(partition, number), layout.shelfVectors(partition, number)];
  const [shelf, vectors] = await layout.firestore.getAll(...refs);
  return joinVectors(shelf?.exists ? blocksOf(shelf) : [], vectors);
}

export async function readShelves(layout: Layout, head: DocumentSnapshot): Promise<Block[]> {
  const read = (_: number, number: number): Promise<Block[]> => readShelf(layout, head.id, number);
  return (await Promise.all(versionsOf(head).map(read))).flat();
}

/** The last version of each row, unless that removes it. */
export function currentRows(blocks: readonly Block[]): IndexRow[] {
  const rows = new Map(blocks.flatMap((block) => block.toRows()).map((row) => [row.key, row]));
  return [...rows.values()].filter(({ entry }) => entry);
}

function sizeOf(blocks: readonly Block[]): { rows: number; own: number; vectors: number } {
  const sum = (of: (block: Block) => number): number => blocks.reduce((total, block) => total + of(block), 0);
  return {
    rows: sum(({ size }) => size),
    own: sum((block) => block.bytes().length),
    vectors: sum((block) => block.vectorBytes()?.length ?? 0),
  };
}

/** The share of a working set that these blocks take, in rows or in bytes. */
export function fullnessOf(blocks: readonly Block[]): number {
  return Math.max(sizeOf(blocks).rows / WORKING_SET.rows, fullnessInBytes(blocks));
}

function fullnessInBytes(blocks: readonly Block[]): number {
  const { own, vectors } = sizeOf(blocks);
  return Math.max(own / MOST_BYTES.blocks, vectors / MOST_BYTES.vectors);
}

/** Fills shelves with blocks, in order. */
export function onShelves(blocks: readonly Block[]): Block[][] {
  const shelves: Block[][] = [];
  for (const block of blocks) {
    const { own, vectors } = sizeOf([...(shelves.at(-1) ?? []), block]);
    if (shelves.length === 0 || Math.max(own, vectors) > SHELF_BYTES) shelves.push([]);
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
  const before = versionsOf(head);
  const version = Math.max(0, ...before) + 1;
  for (let number = first; number < Math.max(before.length, first + shelves.length); number++) {
    const blocks = shelves[number - first];
    if (blocks) batch.set(layout.shelf(head.id, number), { blocks: blocks.map((block) => block.bytes()) });
    else batch.delete(layout.shelf(head.id, number));
    const vectors = blocks?.map((block) => block.vectorBytes());
    if (vectors?.some(Boolean)) batch.set(layout.shelfVectors(head.id, number), { vectors });
    else batch.delete(layout.shelfVectors(head.id, number));
  }
  const fields = {
    format: LAYOUT_FORMAT,
    versions: [...before.slice(0, first), ...shelves.map(() => version)],
    ...state,
  };
  return head.exists
    ? batch.update(head.ref, fields, { lastUpdateTime: head.updateTime })
    : batch.create(head.ref, fields);
}

/** Replaces the shelves by these rows, or by as many as a working set keeps. False where it lost a race. */
export function reshelve(layout: Layout, head: DocumentSnapshot, all: readonly IndexRow[]): Promise<boolean> {
  let kept: { rows: readonly IndexRow[]; bounds?: Bounds } = { rows: all, bounds: head.get('bounds') };
  let blocks = Block.of(all);
  // The rows that stay may be larger than those that go, and a second round then takes more. A sample that is
  // a few rows too large by chance is no reason for one, which would also cut the room for ended cases.
  for (let size = Infinity, fullness = fullnessOf(blocks); fullness > ROOMY; fullness = fullnessInBytes(blocks)) {
    size = Math.min(size * ROOMY, Math.round(kept.rows.length / fullness));
    kept = evict(kept.rows, size, kept.bounds);
    blocks = Block.of(kept.rows);
  }
  const state = { fullness: fullnessOf(blocks), ...(kept.bounds && { bounds: kept.bounds }) };
  // The first shelf stays even when it is empty, so that a version is never used twice.
  return committed(shelving(layout, head, 0, blocks.length > 0 ? onShelves(blocks) : [[]], state));
}
