import { describe } from 'vitest';
import { storesOn } from '../../databases/firestore.js';
import { emulatorFirestore, hasEmulator } from '../../support/emulator.js';
import { noticesReplacement } from '../replaced.js';

const GROUPS = ['', 'Records', 'Pages', 'Sums', 'Cases', 'Partitions', 'Shelves'].map((name) => `hindsight${name}`);

describe.skipIf(!hasEmulator)('a Firestore database', () => {
  noticesReplacement(() => {
    const firestore = emulatorFirestore();
    const url = `http://${process.env.FIRESTORE_EMULATOR_HOST}/emulator/v1/projects/${firestore.projectId}/databases/(default)/documents`;
    const wipe = () => fetch(url, { method: 'DELETE' });
    const dump = async () => {
      const groups = await Promise.all(GROUPS.map((name) => firestore.collectionGroup(name).get()));
      return async () => {
        await wipe();
        const batch = firestore.batch();
        for (const doc of groups.flatMap(({ docs }) => docs)) batch.set(doc.ref, doc.data());
        await batch.commit();
      };
    };
    return { open: storesOn(firestore), wipe, dump };
  });
});
