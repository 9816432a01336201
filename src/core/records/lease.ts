// Imported, so that a host's tests that fake the global timers do not affect leases.
import { clearInterval, setInterval } from 'node:timers';
import { hasCode } from '../errors.js';
import type { Store, Write } from '../ports/store.js';
import { digest } from './digest.js';
import { strictReader } from './pages.js';
import { isLive, newRecord } from './record.js';

/** A holder that was killed or frozen keeps others out for this long. */
export const LEASE_MS = 30_000;

export interface Lease {
  /** True once a renewal has found that another has taken over. */
  isLost(): boolean;
  /** Renews the lease and stores the writes, in one batch. It is a `conflict`, and stores none, once another has taken over. */
  apply(writes: readonly Write[]): Promise<void>;
}

/**
 * Runs `work` unless someone, in any process, holds the lease of this name: then it returns nothing. It needs the primary
 * store, since a conditional write never waits in an outbox.
 */
export async function withLease<T>(
  { store }: { store: Store },
  name: string | readonly string[],
  work: (lease: Lease) => Promise<T>,
): Promise<{ value: T } | undefined> {
  const key = digest('lease', ...[name].flat());
  const [seen] = await strictReader(store).get([key]);
  // The absolute difference, so that a dead holder whose clock was ahead does not keep the lease longer.
  if (isLive(seen) && Math.abs(Date.now() - seen.at) < LEASE_MS) return undefined;

  let revision = seen?.revision;
  let isLost = false;
  let turn: Promise<unknown> = Promise.resolve();
  const apply = (writes: readonly Write[]): Promise<void> => {
    const applied = turn.then(async (): Promise<void> => {
      const record = newRecord({ key, type: 'lease', at: Date.now() }, {}, revision);
      await store.apply([{ op: 'put', record, ifRevision: revision ?? null }, ...writes]);
      revision = record.revision;
    });
    turn = Promise.allSettled([applied]);
    return applied;
  };
  try {
    await apply([]);
  } catch (error) {
    if (hasCode(error, 'conflict')) return undefined;
    throw error;
  }

  // A renewal or a release that fails only lets the lease expire.
  const renew = (): Promise<void> =>
    apply([]).catch((error: unknown): void => {
      isLost ||= hasCode(error, 'conflict');
    });
  const renewing = setInterval(renew, LEASE_MS / 3).unref();
  try {
    return { value: await work({ apply, isLost: () => isLost }) };
  } finally {
    clearInterval(renewing);
    await turn;
    await Promise.allSettled([store.apply([{ op: 'drop', key, ifRevision: revision }])]);
  }
}
