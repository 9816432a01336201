import { startFaultProxy } from '../../scripts/fault-proxy.js';
import { deleteAndVerify } from '../faults/deletions.js';
import { firestoreServer } from '../faults/servers.js';
import { type BenchOptions, inScratchFolder } from '../measure.js';
import { erasedInDocuments, lostRecords } from './audit.js';
import { instancesIn } from './instances.js';
import { paymentsIn, store } from './payments.js';
import { report } from './report.js';
import { Traffic } from './traffic.js';

const RUNS = Number(process.env.BENCH_RUNS ?? 1000);
const INSTANCES = Number(process.env.BENCH_INSTANCES ?? 10);
const DEADLINE_MS = Number(process.env.BENCH_DEADLINE_MS ?? 2000);
/** No run starts later than this after the first; the report then shows fewer runs. */
const MOST_MS = Number(process.env.BENCH_SECONDS ?? 3600) * 1000;
const DELAY_MS = 20;
/** The share of the cases that the first fit sees. The rest make a refit due, which then happens among the runs. */
const FITTED = 0.8;

/** Runs on the Firestore emulator by processes that are frozen and killed, then a count of what went wrong. */
export async function serverless({ data, rows = 50_000 }: BenchOptions): Promise<void> {
  if (!data) throw new Error('This benchmark needs the public data sets: pass --data (see docs/benchmarks.md).');
  // The instances inherit these. Google's client would otherwise ask a cloud metadata server for credentials.
  Object.assign(process.env, { HINDSIGHT_SECRET: 'the secret of this benchmark', METADATA_SERVER_DETECTION: 'none' });
  const payments = paymentsIn(data, rows);
  const server = await firestoreServer();
  const proxy = await startFaultProxy(server.host, DELAY_MS);
  await inScratchFolder(async (folder) => {
    const instance = instancesIn(folder, server.through(proxy.host), DEADLINE_MS);
    const [scheduled, workers] = [instance(), Array.from({ length: INSTANCES }, instance)];
    const all = [scheduled, ...workers];
    const traffic = new Traffic(payments, rows, RUNS, DEADLINE_MS, scheduled);
    const tell = (step: string): void => console.error(`${Math.round(process.uptime())} s: ${step}`);
    const progress = setInterval(() => traffic.runs.length > 0 && tell(`${traffic.runs.length} runs begun`), 30_000);
    try {
      const fitted = Math.round(rows * FITTED);
      await store(server.host, payments.slice(0, fitted));
      tell(`${fitted} cases stored`);
      await traffic.maintain();
      tell('maintained');
      await store(server.host, payments.slice(fitted, rows));
      tell(`${rows} cases stored`);

      const timeUp = AbortSignal.timeout(MOST_MS);
      await Promise.all(workers.map((worker) => traffic.drive(worker, timeUp).finally(() => worker.end())));
      clearInterval(progress);
      tell(`${traffic.runs.length} runs ended`);
      await traffic.maintaining;
      await traffic.maintain();

      const records = await server.records();
      const findings = {
        lost: lostRecords(traffic, records),
        kept: await erasedInDocuments(server.host, traffic.erased),
        trail: (await deleteAndVerify(records, ['default'])).falseAlarms,
        crashes: all.reduce((sum, { crashes }) => sum + crashes, 0),
      };
      tell('checked');
      if (!report(traffic, findings)) process.exitCode = 1;
    } finally {
      clearInterval(progress);
      await Promise.all(all.map((worker) => worker.end()));
      await proxy.stop();
      await server.stop();
    }
  });
}
