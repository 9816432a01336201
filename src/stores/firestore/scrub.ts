import type { QueryDocumentSnapshot } from 'firebase-admin/firestore';
import { Block, type IndexRow } from '../../memory/search/index/block.js';
import { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { ROW_FIELDS, rowOf } from './document.js';
import type { Layout } from './layout.js';
import { committed, untilWon } from './race.js';
import { readShelf, shelving } from './shelves.js';

const PAGE = 200;

/** Rewrites every block that holds a version of an erased record, whichever erasure left the mark. */
export async function scrubBlocks(layout: Layout): Promise<void> {
  const marked = layout.records.orderBy('scrub').select('shelves').limit(PAGE);
  let more = true;
  while (more) {
    await untilWon(async () => {
      const { docs } = await marked.get();
      more = docs.length === PAGE;
      if (docs.length === 0) return true;
      for (const [shelf, keys] of byShelf(docs)) await untilWon(() => scrubShelf(layout, shelf, keys));
      const batch = layout.firestore.batch();
      for (const { ref, updateTime } of docs) {
        batch.update(ref, { scrub: layout.sdk.FieldValue.delete() }, { lastUpdateTime: updateTime });
      }
      return committed(batch);
    });
  }
}

function byShelf(docs: readonly QueryDocumentSnapshot[]): Map<string, Set<string>> {
  const shelves = new Map<string, Set<string>>();
  for (const doc of docs) {
    for (const shelf of doc.get('shelves')) shelves.set(shelf, (shelves.get(shelf) ?? new Set<string>()).add(doc.id));
  }
  return shelves;
}

/** Rebuilds blocks from their records. A row that is out of date keeps only its key, so a shelf never grows. */
async function scrubShelf(layout: Layout, shelf: string, erased: Set<string>): Promise<boolean> {
  const [partition, number] = shelf.split('/') as [string, string];
  const head = await layout.partitions.doc(partition).get();
  const blocks = await readShelf(layout, partition, Number(number));
  const index = new PartitionIndex(blocks);
  const rebuilt: Block[] = [];
  let base = 0;
  for (const block of blocks) {
    const keys = Array.from({ length: block.size }, (_, row) => block.keyAt(row));
    if (keys.some((key) => erased.has(key))) {
      const lastOnShelf = keys.filter((key, row) => index.positionOf(key) === base + row);
      const records = await layout.readRecords(lastOnShelf, [...ROW_FIELDS, 'unsealed', 'shelf']);
      const rows = lastOnShelf.map((key): IndexRow => {
        const data = records.get(key)?.data();
        return data?.shelf === shelf && !data.unsealed ? rowOf(data) : { key, at: 0, revision: '0' };
      });
      rebuilt.push(...Block.of(rows));
    } else rebuilt.push(block);
    base += block.size;
  }
  return committed(shelving(layout, head, new Map([[Number(number), rebuilt]])));
}
