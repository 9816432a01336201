import { setTimeout as sleep } from 'node:timers/promises';
import { seeded } from '../data.js';
import type { Job, Reply, Worker } from './jobs.js';
import type { Payment } from './payments.js';

/** The chances, for each job, that its process is killed during it or after it, or frozen for longer than the deadline. */
const CHANCES = { killedDuring: 0.04, killedAfter: 0.16, longFreeze: 0.1 };
const SHORT_FREEZE_MS = 500;
const OUTCOME_EVERY = 5;
const ERASURE_EVERY = 50;
/** Early in its round, so that the first erasure meets the refit. */
const ERASURE_AT = 3;
const MAINTAIN_EVERY = 200;
const MOST_ATTEMPTS = 10;

export interface Run extends Payment {
  id: string;
  /** How many payments of its customer had been stored when it began. */
  earlier: number;
  reply?: Reply;
  hasOutcome?: boolean;
}

/** Hands runs, outcomes, erasures and `maintain` to instances, and notes what they answer. */
export class Traffic {
  readonly runs: Run[] = [];
  readonly replies: (Reply & Pick<Job, 'kind'>)[] = [];
  readonly erased = new Set<string>();
  /** Erased customers that a later run was shown. */
  readonly recalled: string[] = [];
  kills = 0;
  longFreezes = 0;
  maintaining: Promise<unknown> = Promise.resolve();
  private readonly random = seeded(20_250_929);
  private readonly stored = new Map<string, number>();
  /** Customers who are being served, or have asked to be erased. A run is then plainly before or after an erasure. */
  private readonly taken = new Set<string>();
  private readonly coming: Payment[];
  private lastMs = 0;

  constructor(
    payments: readonly Payment[],
    past: number,
    private readonly count: number,
    private readonly deadlineMs: number,
    private readonly scheduled: Worker,
  ) {
    for (const { facts } of payments.slice(0, past)) this.countPayment(facts.customer);
    this.coming = payments.slice(past);
  }

  async drive(worker: Worker, signal: AbortSignal): Promise<void> {
    while (this.runs.length < this.count && !signal.aborted) {
      const number = this.runs.length;
      const run = this.open();
      const { id, facts, outcome: label } = run;
      if (number % MAINTAIN_EVERY === 0) this.maintaining = this.maintaining.then(() => this.maintain());

      const erasedBefore = new Set(this.erased);
      run.reply = await this.call(worker, { kind: 'run', id, facts });
      if (run.reply.stored === 'primary') this.countPayment(facts.customer);
      for (const customer of run.reply.shown?.filter((each) => erasedBefore.has(each)) ?? [])
        this.recalled.push(`${customer} was shown to ${id}`);
      if (number % OUTCOME_EVERY === 0)
        run.hasOutcome = !(await this.call(worker, { kind: 'outcome', id, label })).error;

      if (number % ERASURE_EVERY === ERASURE_AT) {
        const { error, pending } = await this.call(worker, { kind: 'forget', customer: facts.customer });
        if (!error && !pending) this.erased.add(facts.customer);
      } else this.taken.delete(facts.customer);
    }
  }

  /** In a new process each time, as a scheduled function mostly is. */
  async maintain(): Promise<void> {
    const reply = await this.scheduled.send({ kind: 'maintain' });
    if (reply) this.replies.push({ ...reply, kind: 'maintain' });
    await this.scheduled.end();
  }

  private open(): Run {
    const next = this.coming.findIndex(({ facts }) => !this.taken.has(facts.customer));
    if (next < 0) throw new Error('card-payments.csv has too few payments for these runs: pass a smaller --rows.');
    const payment = this.coming.splice(next, 1)[0]!;
    const { customer } = payment.facts;
    const run = { ...payment, id: `run-${this.runs.length}`, earlier: this.stored.get(customer) ?? 0 };
    this.taken.add(customer);
    this.runs.push(run);
    return run;
  }

  private countPayment(customer: string): void {
    this.stored.set(customer, (this.stored.get(customer) ?? 0) + 1);
  }

  /** Thaws the instance for one job, and freezes or ends it as it answers. A killed call is made again, as a queue would. */
  private async call(worker: Worker, job: Job): Promise<Reply> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      let killing: NodeJS.Timeout | undefined;
      worker.signal('SIGCONT');
      const reply = await worker.send(job, () => {
        if (this.random() < CHANCES.killedDuring)
          killing = setTimeout(() => (this.kills += Number(worker.kill())), this.random() * this.lastMs);
      });
      clearTimeout(killing);
      if (!reply) continue;
      worker.signal('SIGSTOP');
      this.replies.push({ ...reply, kind: job.kind });
      if (job.kind === 'run') this.lastMs = reply.ms;
      await this.rest(worker);
      return reply;
    }
    throw new Error(`An instance died ${MOST_ATTEMPTS} times in one ${job.kind}.`);
  }

  private rest(worker: Worker): Promise<void> {
    const chance = this.random();
    if (chance < CHANCES.killedAfter) {
      this.kills++;
      return worker.end();
    }
    if (chance < 1 - CHANCES.longFreeze) return sleep(this.random() * SHORT_FREEZE_MS);
    this.longFreezes++;
    return sleep(this.deadlineMs + 1000);
  }
}
