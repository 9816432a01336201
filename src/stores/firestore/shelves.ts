import type { DocumentSnapshot, WriteBatch } from 'firebase-admin/firestore';
import { checkFormat } from '../../core/records/record.js';
import { Block } from '../../memory/search/index/block.js';
import { formatOneFound, LAYOUT_FORMAT, type Layout } from './layout.js';

/** A shelf is one document of blocks, oldest first. It takes blocks, and vectors, up to this size, and a larger one alone. */
const SHELF_BYTES = 768 * 1024;

/** A partition's head lists the version of each of its shelves, oldest shelf first. */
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
  return joinVectors(shelf ? blocksOf(shelf) : [], vectors);
}

export function fitsShelf(blocks: readonly Block[]): boolean {
  const own = blocks.reduce((sum, block) => sum + block.bytes().length, 0);
  const vectors = blocks.reduce((sum, block) => sum + (block.vectorBytes()?.length ?? 0), 0);
  return Math.max(own, vectors) <= SHELF_BYTES;
}

/** A batch that writes shelves, and fails if any shelf of the partition has changed since `head` was read. */
export function shelving(layout: Layout, head: DocumentSnapshot, shelves: ReadonlyMap<number, Block[]>): WriteBatch {
  const batch = layout.firestore.batch();
  const versions = versionsOf(head);
  for (const [number, blocks] of shelves) {
    versions[number] = (versions[number] ?? 0) + 1;
    batch.set(layout.shelf(head.id, number), { blocks: blocks.map((block) => block.bytes()) });
    const vectors = blocks.map((block) => block.vectorBytes());
    if (vectors.some(Boolean)) batch.set(layout.shelfVectors(head.id, number), { vectors });
    else batch.delete(layout.shelfVectors(head.id, number));
  }
  const fields = { format: LAYOUT_FORMAT, versions };
  return head.exists
    ? batch.update(head.ref, fields, { lastUpdateTime: head.updateTime })
    : batch.create(head.ref, fields);
}
