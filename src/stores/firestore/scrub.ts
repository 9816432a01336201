import type { QueryDocumentSnapshot } from 'firebase-admin/firestore';
import { ROW_FIELDS, rowOf } from './document.js';
import type { Layout } from './layout.js';
import { committed, untilWon } from './race.js';
import { readShelves, reshelve } from './shelves.js';

const PAGE = 200;

/** Rewrites the shelves that hold a version of an erased record, whichever erasure left the mark. */
export async function scrubBlocks(layout: Layout): Promise<void> {
  const marked = layout.records.orderBy('scrub').select('shelves').limit(PAGE);
  let more = true;
  while (more) {
    await untilWon(async () => {
      const { docs } = await marked.get();
      more = docs.length === PAGE;
      if (docs.length === 0) return true;
      for (const [partition, keys] of byPartition(docs)) await untilWon(() => scrubPartition(layout, partition, keys));
      const batch = layout.firestore.batch();
      for (const { ref, updateTime } of docs) {
        batch.update(ref, { scrub: layout.sdk.FieldValue.delete() }, { lastUpdateTime: updateTime });
      }
      return committed(batch);
    });
  }
}

function byPartition(docs: readonly QueryDocumentSnapshot[]): Map<string, Set<string>> {
  const partitions = new Map<string, Set<string>>();
  for (const doc of docs) {
    // Format 1 put a shelf's number after the partition.
    for (const [partition = ''] of (doc.get('shelves') as string[]).map((name) => name.split('/')))
      partitions.set(partition, (partitions.get(partition) ?? new Set<string>()).add(doc.id));
  }
  return partitions;
}

async function scrubPartition(layout: Layout, partition: string, erased: Set<string>): Promise<boolean> {
  const head = await layout.partitions.doc(partition).get();
  const blocks = await readShelves(layout, head);
  if (!blocks.some((block) => block.at.some((_, row) => erased.has(block.keyAt(row))))) return true;
  // A key may have been written again since its erasure, and its last row on the shelves is then the new record's.
  const records = await layout.readRecords([...erased], [...ROW_FIELDS, 'unsealed']);
  const stays = (key: string): boolean => {
    const data = records.get(key)?.data();
    return !erased.has(key) || (data !== undefined && !data.unsealed && rowOf(data).partition === partition);
  };
  return reshelve(layout, head, blocks, stays);
}
