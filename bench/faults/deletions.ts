import { Firestore } from 'firebase-admin/firestore';
import { createHindsight } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { PROJECT } from './jobs.js';

export interface Deletions {
  /** What `verify` said of the untouched trails. */
  falseAlarms: string[];
  deleted: number;
  unnoticed: number;
}

/** Verifies each trail, deletes every decision that no record names with its memory, and verifies again. */
export async function deleteAndVerify(tenants: readonly string[]): Promise<Deletions> {
  const firestore = new Firestore({ projectId: PROJECT });
  const hindsight = createHindsight({ store: firestoreStore({ firestore }), deadlineMs: 60_000 });
  const problems = async (): Promise<{ key: string; message: string }[]> =>
    (await Promise.all(tenants.map((tenantId) => hindsight.audit.verify({ tenantId })))).flatMap((it) => it.problems);
  const falseAlarms = (await problems()).map(({ message }) => message);

  const { docs } = await firestore.collectionGroup('hindsightRecords').get();
  const records = docs.map((doc) => ({ doc, type: doc.get('type'), ...JSON.parse(doc.get('rest')) }));
  const named = new Set(records.flatMap(({ seal }) => seal?.after.map(([key]: string[]) => key) ?? []));
  const decisions = records.filter(({ type }) => type === 'decision');
  // Others, spread over the trail, show that the check can find a deletion at all.
  const chosen = decisions.filter(({ doc }, i) => !named.has(doc.id) || i % 500 === 0);
  const keys = new Set(chosen.map(({ doc }) => doc.id));
  for (const { doc, audit } of records) if (keys.has(doc.id) || keys.has(audit)) await doc.ref.delete();

  for (const { key } of await problems()) keys.delete(key);
  await hindsight.close();
  await firestore.terminate();
  return { falseAlarms, deleted: chosen.length, unnoticed: keys.size };
}
