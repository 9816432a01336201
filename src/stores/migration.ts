import { HindsightError } from '../core/errors.js';
import type { MigrationProgress, OnMigrationProgress } from '../core/ports/store.js';
import { catchingUp } from './one-off-work.js';

/** A remote store with more memories than this to migrate waits for the `migrate` command. */
export const MIGRATED_ON_OPEN = 2000;

/** What a database supplies to bring its records to the current format. */
export interface Migration {
  /** How many memories are left, counted no further than `most` where that is given. */
  remaining(most?: number): Promise<number>;
  /**
   * Migrates the next batch and stores its progress, in one transaction, so that any number of processes may call it
   * and be killed. Returns how many memories it migrated, or undefined once the store is marked as migrated.
   */
  step(): Promise<number | undefined>;
}

export async function runMigration(migration: Migration, onProgress?: OnMigrationProgress): Promise<MigrationProgress> {
  const total = await migration.remaining();
  let done = 0;
  for (let taken = await migration.step(); taken !== undefined; taken = await migration.step()) {
    done += taken;
    onProgress?.({ done, total: Math.max(done, total) });
  }
  return { done, total: done };
}

/** Migrates a remote store as it opens, or throws if it is large: a long migration must not run inside a request. */
export async function migrateIfSmall(migration: Migration, store: string): Promise<void> {
  if ((await migration.remaining(MIGRATED_ON_OPEN + 1)) > MIGRATED_ON_OPEN) {
    throw new HindsightError(
      'migration_needed',
      `${store} has an earlier format, and is too large to migrate as it opens. Run "npx genkitx-hindsight migrate" once.`,
    );
  }
  await catchingUp(runMigration(migration));
}
