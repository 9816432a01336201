import { listPolicies } from '../analysis/reports/directory.js';
import { sweep } from '../audit/sweep.js';
import { partitionOf } from '../core/domain/scope.js';
import { hasCode, messageOf } from '../core/errors.js';
import type { Degradation } from '../core/events.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { digest } from '../core/records/digest.js';
import { type Lease, withLease } from '../core/records/lease.js';
import { newRecord } from '../core/records/record.js';
import { everyCategory, everyTenant, type Names } from '../core/records/tenants.js';
import { dropAbandonedRuns } from '../core/records/under-way.js';
import type { Runtime } from '../core/runtime.js';
import { expireBriefings } from '../decide/two-steps.js';
import { refitIfDue } from '../evidence/risk/upkeep.js';
import { renewSummary } from '../memory/learning/learned.js';
import { queueOlderReferrals } from '../memory/learning/older-referrals.js';

/** The key of the record whose time is that of the last `maintain`. */
export const MAINTAINED = digest('maintained');

export interface UpkeepStep {
  part: 'store' | 'erasure' | 'runs' | 'trail' | 'estimate' | 'lessons' | 'compaction' | 'extraction' | 'outbox';
  tenantId?: string;
  category?: string;
  /** What was done, or why it failed. */
  detail: string;
}

export interface Maintenance {
  /**
   * `busy`: another call holds the lease, and this one did nothing. `failed`: some part failed, and the rest was done.
   */
  status: 'done' | 'failed' | 'busy';
  /** A part that had nothing to do is left out. */
  done: UpkeepStep[];
  failed: UpkeepStep[];
}

export async function maintain(runtime: Runtime): Promise<Maintenance> {
  checkWritesAreOn('maintain');
  const attempt = (): Promise<{ value: Maintenance } | undefined> =>
    runtime.keys.whenReady('read', () => withLease(runtime, 'maintain', (lease) => new Upkeep(runtime, lease).run()));
  const held = await attempt().catch(async (error: unknown) => {
    if (!hasCode(error, 'store_unavailable') || !runtime.store.flush) throw error;
    // No lease can be taken while this machine's writes wait in its outbox.
    await runtime.store.flush();
    return attempt();
  });
  return held?.value ?? { status: 'busy', done: [], failed: [] };
}

function counted(what: string, count: number | undefined): string | undefined {
  return count ? `${what}: ${count}` : undefined;
}

function refuse({ reason }: Degradation): never {
  throw new Error(reason);
}

class Upkeep {
  private readonly done: UpkeepStep[] = [];
  private readonly failed: UpkeepStep[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly lease: Lease,
  ) {}

  /** What waits on a model or another server comes last, so that a job's time limit cuts off nothing else. */
  async run(): Promise<Maintenance> {
    const { runtime, lease, done, failed } = this;
    await this.step({ part: 'store' }, async (): Promise<undefined> => {
      for (const tenantId of await everyTenant(runtime.store)) await this.tenant(tenantId);
    });
    await this.step({ part: 'extraction' }, async () => {
      const { done, failure } = (await runtime.extraction?.flush()) ?? {};
      if (failure) throw new Error(failure);
      return counted('Jobs done', done);
    });
    await this.step({ part: 'outbox' }, async () => {
      const { pending, setAside } = (await runtime.store.flush?.()) ?? {};
      if (pending) throw new Error(`${pending} writes or copies still wait. Run maintain again once they can be sent.`);
      await runtime.trail.closeEnds();
      return counted('Refused writes that are set aside', setAside);
    });
    await this.step({ part: 'store' }, async (): Promise<undefined> => {
      const record = newRecord({ key: MAINTAINED, type: 'maintained', at: runtime.now() }, {});
      await lease.apply([{ op: 'put', record }]);
    });
    if (lease.isLost())
      failed.push({ part: 'store', detail: 'The lease expired, and another process has taken over.' });
    return { status: failed.length > 0 ? 'failed' : 'done', done, failed };
  }

  private async tenant(tenantId: string): Promise<void> {
    const { runtime } = this;
    await this.step({ part: 'runs', tenantId }, async () =>
      counted('Notices of dead runs dropped', await dropAbandonedRuns(runtime.store, tenantId, runtime.now())),
    );
    await this.step({ part: 'runs', tenantId }, async () =>
      counted('Briefings with no decision recorded as failed', await expireBriefings(runtime, tenantId)),
    );
    await this.step({ part: 'erasure', tenantId }, async () =>
      counted('Decision records destroyed', (await sweep(runtime, { tenantId })).destroyed),
    );
    await this.step({ part: 'store', tenantId }, async (): Promise<undefined> => {
      for (const scope of await everyCategory(runtime.store, tenantId)) await this.category(scope);
    });
    // After the fits, whose entries it closes too.
    await this.step({ part: 'trail', tenantId }, async () =>
      counted('Ends closed', await runtime.trail.closeAll(tenantId, runtime.now())),
    );
  }

  private async category(scope: Names): Promise<void> {
    const { runtime } = this;
    await this.step({ part: 'compaction', ...scope }, async () =>
      counted('Memories moved into the index', await runtime.store.compact?.(partitionOf(scope))),
    );
    await this.step({ part: 'estimate', ...scope }, async () =>
      (await refitIfDue(runtime, scope)) === 'fitted' ? 'A new version was fitted' : undefined,
    );
    await this.step({ part: 'runs', ...scope }, async () =>
      counted('Referrals of an earlier release queued', await queueOlderReferrals(runtime, scope)),
    );
    await this.step({ part: 'lessons', ...scope }, async () => {
      let renewed = 0;
      for (const policyVersion of await listPolicies(runtime.store, scope.tenantId, scope.category))
        if (await renewSummary(runtime, { ...scope, policyVersion }, refuse)) renewed++;
      return counted('Summaries renewed', renewed);
    });
  }

  private async step(where: Omit<UpkeepStep, 'detail'>, work: () => Promise<string | undefined>): Promise<void> {
    if (this.lease.isLost()) return;
    try {
      const detail = await work();
      if (detail) this.done.push({ ...where, detail });
    } catch (error) {
      this.failed.push({ ...where, detail: messageOf(error) });
    }
  }
}
