import { randomUUID } from 'node:crypto';
import { HindsightError } from '../core/errors.js';
import type { Store } from '../core/ports/store.js';
import { lazyStore } from '../stores/lazy-store.js';

/**
 * An empty store on the Firestore emulator that `FIRESTORE_EMULATOR_HOST` names. Each call gives another, so tests can
 * run in parallel. It needs no secret, and closing the instance ends its client.
 */
export function emulatorStore(): Store {
  const host = process.env.FIRESTORE_EMULATOR_HOST;
  if (!host) {
    throw new HindsightError(
      'store_misconfigured',
      'emulatorStore needs the Firestore emulator. Run the tests under "firebase emulators:exec --only firestore", or set FIRESTORE_EMULATOR_HOST to a running one, such as 127.0.0.1:8080.',
    );
  }
  // Firebase keeps ids that start with demo- for projects that have no real resources.
  const project = `demo-${randomUUID().slice(0, 23)}`;
  return lazyStore(
    async () => (await import('../stores/firestore/connect.js')).connectFirestore(project, host),
    'emulator',
  );
}
