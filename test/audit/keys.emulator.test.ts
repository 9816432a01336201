import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { cli } from '../cli/set-up.js';
import { hasEmulator } from '../support/emulator.js';
import { app, inEmptyFolder, keepsAll, ORIGINS } from './carry-over.js';

it.skipIf(!hasEmulator).each(Object.entries(ORIGINS))('moves a store %s to Firestore', async (_, write) => {
  inEmptyFolder();
  await write();
  const store = `firestore://demo-${randomUUID().slice(0, 18)}`;
  await cli('export', 'backup.jsonl');
  vi.stubEnv('HINDSIGHT_SECRET', 'the secret of the app on Firestore');
  expect(await cli('import', 'backup.jsonl', '--store', store)).toMatchObject({ code: 0 });
  rmSync('.hindsight', { recursive: true });
  expect((await cli('verify', '--store', store)).code).toBe(0);
  await app(keepsAll, { store });
});
