import { fork } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startFaultProxy } from '../../scripts/fault-proxy.js';
import { textsFrom } from '../data.js';
import { type BenchOptions, inScratchFolder } from '../measure.js';
import { WorkerProcess } from '../worker-process.js';
import { audit } from './audit.js';
import { Chaos } from './chaos.js';
import { deleteAndVerify } from './deletions.js';
import type { Worker } from './jobs.js';
import { report } from './report.js';
import { firestoreServer, postgresServer } from './servers.js';
import { TENANTS, Traffic } from './traffic.js';

const RUNS = Number(process.env.BENCH_RUNS ?? 10_000);
const RUNS_PER_FAULT = 500;
const MACHINES = ['a', 'a', 'b', 'b'] as const;
const CLOCK_LEADS = { a: 0, b: -60_000 };
/** No run starts after this; the report then shows fewer runs. */
const MOST_MS = Number(process.env.BENCH_SECONDS ?? 1800) * 1000;
const FLUSHES = 20;
/** Long enough for the writers to look for open ends once. */
const SETTLING_MS = 8000;

/** Wrapped runs on the Firestore emulator, or on Postgres, through outages and kills, then a count of what went wrong. */
export async function faults({ data }: BenchOptions): Promise<void> {
  // The workers inherit it, and the check of their trail reads it here.
  process.env.HINDSIGHT_SECRET = 'the secret of this benchmark';
  const server = await (process.env.BENCH_STORE === 'postgres' ? postgresServer() : firestoreServer());
  const proxy = await startFaultProxy(server.host);
  await inScratchFolder(async (folder) => {
    for (const machine of MACHINES) mkdirSync(join(folder, machine), { recursive: true });
    const env = { ...process.env, ...server.through(proxy.host) };
    const workers = MACHINES.map((machine): Worker => {
      const home = join(folder, machine);
      const args = [home, String(CLOCK_LEADS[machine])];
      return new WorkerProcess(home, () => fork(new URL('./worker.ts', import.meta.url), args, { env }));
    });
    const chaos = new Chaos(proxy, RUNS, Math.ceil(RUNS / RUNS_PER_FAULT));
    const traffic = new Traffic(RUNS, textsFrom(data), chaos);
    const progress = setInterval(() => console.error(`${traffic.timings.length} of ${RUNS} runs`), 15_000);
    try {
      const timeUp = AbortSignal.timeout(MOST_MS);
      await Promise.all(workers.map((worker) => traffic.drive(worker, timeUp)));
      await chaos.healed;
      traffic.errors.push(...(await Promise.all(workers.map(flush))).flat());
      await sleep(SETTLING_MS);
      const records = await server.records();
      const findings = audit(traffic.ledger, records);
      const crashes = workers.reduce((sum, worker) => sum + worker.crashes, 0);
      const deletions = await deleteAndVerify(records, TENANTS);
      if (!report(traffic, chaos, { ...findings, ...deletions }, crashes)) process.exitCode = 1;
    } finally {
      clearInterval(progress);
      for (const worker of workers) worker.kill();
      await proxy.stop();
      await server.stop();
    }
  });
}

/** What is wrong with the worker's outbox at the end, if anything. */
async function flush(worker: Worker): Promise<string[]> {
  for (let attempt = 0; attempt < FLUSHES; attempt++) {
    const reply = await worker.send({ kind: 'flush' });
    if (reply?.pending === 0) return reply.setAside ? [`flush: ${reply.setAside} writes were set aside`] : [];
    await sleep(500);
  }
  return ['flush: the outbox did not empty'];
}
