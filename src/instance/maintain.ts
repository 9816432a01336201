import { sweep } from '../audit/sweep.js';
import { messageOf } from '../core/errors.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { withLease } from '../core/records/lease.js';
import { everyTenant } from '../core/records/tenants.js';
import type { Runtime } from '../core/runtime.js';

export interface UpkeepStep {
  part: 'outbox' | 'erasure' | 'estimate' | 'lessons' | 'extraction' | 'server' | 'trail' | 'compaction';
  tenantId?: string;
  category?: string;
  /** What was done, or why it failed. */
  detail: string;
}

export interface Maintenance {
  /** `busy`: another call holds the lease, and this one did nothing. `failed`: some part did, and the rest was done. */
  status: 'done' | 'failed' | 'busy';
  /** A part that had nothing to do is left out. */
  done: UpkeepStep[];
  failed: UpkeepStep[];
}

export async function maintain(runtime: Runtime): Promise<Maintenance> {
  checkWritesAreOn('maintain');
  const [done, failed]: [UpkeepStep[], UpkeepStep[]] = [[], []];
  const step = async (where: Omit<UpkeepStep, 'detail'>, work: () => Promise<string | undefined>): Promise<void> => {
    try {
      const detail = await work();
      if (detail) done.push({ ...where, detail });
    } catch (error) {
      failed.push({ ...where, detail: messageOf(error) });
    }
  };
  const held = await withLease(runtime, 'maintain', async (): Promise<void> => {
    for (const tenantId of await everyTenant(runtime.store))
      await step({ part: 'erasure', tenantId }, async () => {
        const { destroyed } = await sweep(runtime, { tenantId });
        return destroyed > 0 ? `decision records destroyed: ${destroyed}` : undefined;
      });
  });
  return { status: held ? (failed.length > 0 ? 'failed' : 'done') : 'busy', done, failed };
}
