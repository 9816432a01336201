import { firestoreStore } from 'genkitx-hindsight/firestore';
import { onTestFinished } from 'vitest';
import { emulatorFirestore } from '../support/emulator.js';
import type { Database } from './database.js';

export function firestoreDatabase(): Database {
  const firestore = emulatorFirestore();
  onTestFinished(() => firestore.terminate());
  const records = firestore.collection('audited/store/hindsightRecords');
  const everything = () =>
    Promise.all(
      ['hindsightRecords', 'hindsightPartitions', 'hindsightShelves'].map((name) =>
        firestore.collectionGroup(name).get(),
      ),
    );
  return {
    open: () => firestoreStore({ firestore, collection: 'audited' }),
    records: async () =>
      (await records.get()).docs.map((doc) => {
        const { rest, at, revision, body, events } = doc.data();
        return { ...JSON.parse(rest), at, revision, body, ...(events && { events }) };
      }),
    put: async ({ at, revision, body, events, ...rest }) => {
      const tags = [...rest.tags, ...rest.owners];
      const fields = { type: rest.type, at, revision, body, tags, rest: JSON.stringify(rest) };
      await records.doc(rest.key).set({ ...fields, ...(events && { events }) }, { merge: true });
    },
    remove: async (key) => void (await records.doc(key).delete()),
    unlist: async (key) => void (await records.doc(key).update({ tags: [] })),
    move: async (key, at) => void (await records.doc(key).update({ at })),
    bytes: async () => JSON.stringify((await everything()).map(({ docs }) => docs.map((doc) => doc.data()))),
  };
}
