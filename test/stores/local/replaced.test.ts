import { renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { localStore } from 'genkitx-hindsight';
import Database from 'libsql';
import { scratchFile } from '../../support/scratch.js';
import { noticesReplacement } from '../replaced.js';

noticesReplacement(() => {
  const [path, copy] = [join(dirname(scratchFile()), 'data', 'hindsight.db'), scratchFile()];
  return {
    open: () => localStore({ path }),
    wipe: async () => rmSync(dirname(path), { recursive: true }),
    dump: async () => {
      const file = new Database(path);
      file.exec(`VACUUM INTO '${copy}'`);
      file.close();
      // The old file's log stays beside it.
      return async () => renameSync(copy, path);
    },
  };
});
