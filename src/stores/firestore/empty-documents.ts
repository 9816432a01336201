import type { Query } from 'firebase-admin/firestore';
import type { Layout } from './layout.js';
import { committed, untilWon } from './race.js';

const PAGE = 200;

/** The pages and sums that no row is left in. Their ids and groups would still tell of an erased person. */
export function emptyDocuments({ pages, sums }: Layout): Query[] {
  return [pages.where('size', '==', 0), sums.where('rows', '==', 0)].map((empty) => empty.select().limit(PAGE));
}

export async function dropEmptyDocuments(layout: Layout): Promise<void> {
  for (const empty of emptyDocuments(layout)) {
    for (let more = true; more; ) {
      await untilWon(async () => {
        const { docs } = await empty.get();
        more = docs.length === PAGE;
        const batch = layout.firestore.batch();
        for (const { ref, updateTime } of docs) batch.delete(ref, { lastUpdateTime: updateTime });
        return docs.length === 0 || committed(batch);
      });
    }
  }
}
