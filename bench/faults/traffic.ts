import { setTimeout as sleep } from 'node:timers/promises';
import { seeded, type Texts } from '../data.js';
import type { Chaos } from './chaos.js';
import type { Job, Reply, RunJob, RunScope, Worker } from './jobs.js';
import { type Entry, mayBeSeen } from './ledger.js';

export const TENANTS = ['tenant-0', 'tenant-1', 'tenant-2'];
const BURST = { every: 1000, runs: 100 };
const USERS = 4;
const OUTCOME_EVERY = 20;
const ERASURE_EVERY = 200;
const MOST_ATTEMPTS = 10;
/** Without a pause, runs at local speed would all be spent in the first outages. */
const OUTAGE_PAUSE_MS = 25;

export interface Timing extends Reply {
  inOutage: boolean;
  inBurst: boolean;
}

/** Hands runs, outcomes and erasures to the workers, and keeps the ledger of what they acknowledge. */
export class Traffic {
  readonly ledger: Entry[] = [];
  readonly timings: Timing[] = [];
  readonly leaks: string[] = [];
  readonly errors: string[] = [];
  erasures = 0;
  bursts = 0;
  recalled = 0;
  /** Erased memories recalled on the other machine, which an outage or an outbox had kept from the erasure. */
  recalledElsewhere = 0;
  private readonly random = seeded(20_250_304);
  /** One call at a time for each user, so that a run is plainly before or after an erasure. */
  private readonly turns = new Map<string, Promise<void>>();

  /** The users whose erasure waits in a machine's outbox, by its folder. */
  private readonly waiting = new Map<string, Set<string>>();

  constructor(
    private readonly runs: number,
    private readonly texts: Texts,
    private readonly chaos: Chaos,
  ) {}

  async drive(worker: Worker, signal: AbortSignal): Promise<void> {
    while (this.ledger.length < this.runs && !signal.aborted) {
      const run = this.ledger.length;
      const tenantId = TENANTS[Math.floor(this.random() * TENANTS.length)]!;
      if (run % BURST.every === BURST.every / 2) {
        await this.burst(worker, tenantId);
        continue;
      }
      const user = `user-${Math.floor(this.random() * USERS)}`;
      const erases = (run + 1) % ERASURE_EVERY === 0;
      const userId = this.random() < 0.4 || erases ? user : undefined;
      const scope = { tenantId, category: 'support', userId };
      const job = this.open(scope);
      await this.inTurn(scope, async () => {
        if (erases && this.erasures % 2 === 0) return this.run(worker, { ...job, forgets: true });
        await this.run(worker, job);
        if (run % OUTCOME_EVERY === 0) await this.outcome(worker, run);
        if (erases) this.erased(worker, scope, await this.call(worker, { kind: 'forget', tenantId, userId: user }));
      });
      if (this.chaos.inOutage) await sleep(OUTAGE_PAUSE_MS);
    }
  }

  private inTurn({ tenantId, userId }: RunScope, work: () => Promise<void>): Promise<void> {
    if (userId === undefined) return work();
    const turn = Promise.resolve(this.turns.get(tenantId + userId)).then(work);
    this.turns.set(tenantId + userId, turn);
    return turn;
  }

  private open(scope: RunScope): RunJob {
    const run = this.ledger.push({ scope, attempts: 0, outcomeAttempts: 0, erasedOn: new Set() }) - 1;
    this.chaos.advanceTo(run);
    return { kind: 'run', run, scope, text: this.texts.history((run * 613) % 10_000) };
  }

  private async run(worker: Worker, job: RunJob): Promise<void> {
    const entry = this.ledger[job.run]!;
    const { inOutage } = this.chaos;
    const user = job.scope.tenantId + job.scope.userId;
    entry.overtaken = [...this.waiting].some(([folder, users]) => folder !== worker.folder && users.has(user));
    const waited = [...(this.waiting.get(worker.folder) ?? [])];
    const reply = await this.call(worker, job, () => entry.attempts++);
    // A write goes straight to the primary store only once the outbox is empty.
    if (reply.stored === 'primary') for (const each of waited) this.waiting.get(worker.folder)?.delete(each);
    this.note(worker, job, { ...reply, inOutage, inBurst: false });
    if (job.forgets) this.erased(worker, job.scope, reply);
  }

  private async burst(worker: Worker, tenantId: string): Promise<void> {
    const length = Math.min(BURST.runs, this.runs - this.ledger.length);
    const runs = Array.from({ length }, () => this.open({ tenantId, category: 'support' }));
    const { replies = [] } = await this.call(worker, { kind: 'burst', runs }, () => {
      for (const { run } of runs) this.ledger[run]!.attempts++;
    });
    this.bursts++;
    for (const [i, reply] of replies.entries())
      this.note(worker, runs[i]!, { ...reply, inOutage: false, inBurst: true });
  }

  private note(worker: Worker, { run, scope }: RunJob, reply: Timing): void {
    this.ledger[run]!.acknowledged = reply.stored === 'primary' || reply.stored === 'outbox';
    this.timings.push({ ...reply, inOutage: reply.inOutage || this.chaos.inOutage });
    for (const shown of reply.shown ?? []) {
      const seen = this.ledger[shown]!;
      this.recalled++;
      if (!mayBeSeen(seen.scope, scope)) this.leaks.push(`run ${run} was shown run ${shown}`);
      else if (seen.erasedOn.has(worker.folder)) this.leaks.push(`run ${run} was shown erased run ${shown}`);
      else if (seen.erasedOn.size > 0) this.recalledElsewhere++;
    }
  }

  private async outcome(worker: Worker, run: number): Promise<void> {
    const entry = this.ledger[run]!;
    const reply = await this.call(worker, { kind: 'outcome', run, scope: entry.scope }, () => entry.outcomeAttempts++);
    entry.outcomeAcknowledged = !reply.error;
  }

  private erased({ folder }: Worker, { tenantId, userId }: RunScope, { error, pending }: Reply): void {
    if (error) return;
    this.erasures++;
    if (pending) this.waiting.set(folder, (this.waiting.get(folder) ?? new Set<string>()).add(tenantId + userId));
    for (const { scope, attempts, erasedOn } of this.ledger)
      if (attempts > 0 && scope.tenantId === tenantId && scope.userId === userId) erasedOn.add(folder);
  }

  /** Makes the call again where its worker dies, as a queue would. */
  private async call(worker: Worker, job: Job, onAttempt?: () => void): Promise<Reply> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      onAttempt?.();
      const reply = await worker.send(job, () => this.chaos.killIfDue(worker));
      if (reply?.error) this.errors.push(`${job.kind}: ${reply.error}`);
      if (reply) return reply;
    }
    throw new Error(`A worker died ${MOST_ATTEMPTS} times in one ${job.kind}.`);
  }
}
