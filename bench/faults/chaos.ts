import { setTimeout as sleep } from 'node:timers/promises';
import { FAULTS, type FaultProxy } from '../../scripts/fault-proxy.js';
import { seeded } from '../data.js';
import type { Worker } from './jobs.js';

/** Longer than the default deadline of 2 s, so that no outage passes for a slow call. */
const SHORTEST_OUTAGE_MS = 3000;
const LATEST_KILL_MS = 30;

/** Starts an outage and a kill at a seeded run in each equal stretch of the runs. */
export class Chaos {
  outages = 0;
  kills = 0;
  inOutage = false;
  /** Settles when the latest outage is over. */
  healed: Promise<void> = Promise.resolve();
  private readonly random = seeded(1_234_567);
  private readonly outagesAt: number[];
  private readonly killsAt: number[];
  private killsDue = 0;

  constructor(
    private readonly proxy: FaultProxy,
    runs: number,
    faults: number,
  ) {
    const spread = (share: number): number[] =>
      Array.from({ length: faults }, (_, i) => ((i + 0.1 + this.random() * share) * runs) / faults);
    this.outagesAt = spread(0.3);
    this.killsAt = spread(0.8);
  }

  advanceTo(run: number): void {
    if (run >= (this.killsAt[0] ?? Number.POSITIVE_INFINITY)) this.killsDue += this.killsAt.splice(0, 1).length;
    if (this.inOutage || run < (this.outagesAt[this.outages] ?? Number.POSITIVE_INFINITY)) return;
    this.inOutage = true;
    this.proxy.fail(FAULTS[this.outages++ % FAULTS.length]!);
    this.healed = sleep(SHORTEST_OUTAGE_MS + this.random() * 1000).then(() => {
      this.proxy.heal();
      this.inOutage = false;
    });
  }

  killIfDue(worker: Worker): void {
    if (this.killsDue === 0) return;
    this.killsDue--;
    setTimeout(() => (worker.kill() ? this.kills++ : this.killsDue++), this.random() * LATEST_KILL_MS);
  }
}
