import { firestoreStore } from 'genkitx-hindsight/firestore';
import { onTestFinished } from 'vitest';
import { emulatorFirestore } from '../support/emulator.js';
import type { Database } from './database.js';

/** Opens stores on a client that ends with the test, after what they still do in the background. */
export function storesOn(firestore, options = {}) {
  const stores = [];
  onTestFinished(async () => {
    await Promise.all(stores.map((store) => store.close().then(() => store.backend.idle())));
    await firestore.terminate();
  });
  return () => {
    stores.push(firestoreStore({ firestore, ...options }));
    return stores.at(-1);
  };
}

export function firestoreDatabase(): Database {
  const firestore = emulatorFirestore();
  const records = firestore.collection('audited/store/hindsightRecords');
  const everything = () =>
    Promise.all(
      ['hindsightRecords', 'hindsightPartitions', 'hindsightShelves'].map((name) =>
        firestore.collectionGroup(name).get(),
      ),
    );
  return {
    open: storesOn(firestore, { collection: 'audited' }),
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
