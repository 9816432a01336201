import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { localStore } from 'genkitx-hindsight';
import { restore, surveyArchive } from '../../src/files/restore.js';
import { open, storeName } from '../databases/current.js';
import { storesOn } from '../databases/firestore.js';
import { database } from '../postgres/set-up.js';
import { emulatorFirestore } from '../support/emulator.js';
import { scratchFolder } from '../support/scratch.js';
import { loadFirestore, loadPostgres } from './raw.js';

/** One folder of kept data, for the store that the suite is running on. */
export function fixture(folder: string) {
  const read = (name) => readFileSync(join(import.meta.dirname, folder, name));
  const unpacked = (name) => brotliDecompressSync(read(`${name}.br`));
  const copyOf = (name) => {
    const path = join(scratchFolder(), name);
    writeFileSync(path, unpacked(name));
    return path;
  };

  async function restored() {
    const store = open();
    await restore(store, await surveyArchive(copyOf('archive.jsonl')));
    return store;
  }

  /** Absent for a store that keeps nothing of its own. */
  const asWritten = {
    local: async () => localStore({ path: copyOf('store.db'), volatile: false }),
    async firestore() {
      const firestore = emulatorFirestore();
      const openStore = storesOn(firestore);
      await loadFirestore(firestore, JSON.parse(unpacked('firestore.json')));
      return openStore();
    },
    async postgres() {
      const { pool, schema, open } = database();
      await loadPostgres(pool, schema, JSON.parse(unpacked('postgres.json')));
      return open();
    },
  }[storeName];

  return { json: (name) => JSON.parse(read(name)), copyOf, restored, asWritten };
}
