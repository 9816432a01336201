import { localStore, type Store, withFallback } from 'genkitx-hindsight';
import { scratchFile } from '../support/scratch.js';
import type { Database } from './database.js';
import { memoryDatabase } from './memory.js';

/** A busy machine must not pass for an outage. */
export const deadlineMs = 50_000;

export function behindFallback(primary: Store, path = scratchFile()) {
  return withFallback(primary, localStore({ path, volatile: false }), { deadlineMs });
}

export function fallbackDatabase(): Database {
  const database = memoryDatabase();
  return { ...database, open: () => behindFallback(database.open()) };
}
