import { execFile } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { createHindsight, type Facts, type Finalized, type Hindsight } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { startEmulator } from '../scripts/emulator.js';
import { DAY_MS } from '../src/core/time.js';
import { busiestDocument, meter } from '../test/stores/firestore/meter.js';
import { emulatorFirestore } from '../test/support/emulator.js';
import { fill, readCsv } from './data.js';
import { type BenchOptions, printTable } from './measure.js';

const RUNS = Number(process.env.BENCH_RUNS ?? 64);
const MIB = 2 ** 20;
const category = 'fraud';
const LINKED = { adverseOutcomes: ['fraud'], links: ['customer', 'terminal'], amountFact: 'amount' };
/** The emulator scans every document for each query, which the default deadline does not allow for. */
const deadlineMs = 600_000;

type Payment = { at: string; outcome: string; customer: string; terminal: string; amount: number };

/** What a run on card payments costs in a new process and in a warm one, at a tenth, a fifth and all of `--rows` cases. */
export async function firestoreCases({ data, rows = 100_000 }: BenchOptions): Promise<void> {
  if (!data) throw new Error('This benchmark needs the public data sets: pass --data (see docs/benchmarks.md).');
  // Google's client would otherwise ask a cloud metadata server for credentials.
  process.env.METADATA_SERVER_DETECTION = 'none';
  process.env.HINDSIGHT_SECRET ??= randomBytes(32).toString('hex');
  const file = readCsv<Payment>(data, 'card-payments.csv');
  const span = Date.parse(file.at(-1)!.at) - Date.parse(file[0]!.at) + 1;
  /** Past its end, the file starts again at a later date. */
  const payment = (i: number): Payment => {
    const row = file[i % file.length]!;
    return { ...row, at: new Date(Date.parse(row.at) + Math.floor(i / file.length) * span).toISOString() };
  };
  const running = process.env.FIRESTORE_EMULATOR_HOST;
  const emulator = running ? { host: running, stop: undefined } : await startEmulator({ longLived: true });
  try {
    const projectId = `demo-${randomUUID().slice(0, 18)}`;
    const title = "Firestore's emulator, card payments with two links and an estimate";
    let from = 0;
    for (const cases of [rows / 10, rows / 5, rows].map(Math.round)) {
      printTable(title, [await costs(emulator.host, projectId, payment, from, cases)]);
      from = cases + 3 * RUNS;
    }
  } finally {
    await emulator.stop?.();
  }
}

async function costs(
  host: string,
  projectId: string,
  payment: (i: number) => Payment,
  from: number,
  cases: number,
): Promise<Record<string, string | number>> {
  let next = cases;
  const now = (): Date => new Date(payment(next).at);
  const facts = ({ customer, terminal, amount }: Payment): Facts => ({ customer, terminal, amount });
  const run = (): { category: string; request: string; facts: Facts } => ({
    category,
    request: 'Payment',
    facts: facts(payment(next)),
  });
  const open = (settings: object): { hindsight: Hindsight; seen: ReturnType<typeof meter> } => {
    const firestore = emulatorFirestore({ projectId, host });
    const store = firestoreStore({ firestore });
    return {
      hindsight: createHindsight({ store, categories: { fraud: settings }, deadlineMs, now }),
      seen: meter(firestore),
    };
  };

  const writer = open(LINKED);
  writer.seen.beforeCommit = (): unknown => writer.seen.commits.splice(0);
  const note: Parameters<typeof fill>[2] = (i) => {
    const { at, outcome: label } = payment(i);
    const known = new Date(Date.parse(at) + DAY_MS);
    return {
      category,
      text: 'Payment',
      at,
      facts: facts(payment(i)),
      ...(known < now() && { outcome: { label, at: known } }),
    };
  };
  await fill(writer.hindsight, cases, note, from);
  // Ends the compaction, which a slow emulator leaves behind, and stores the estimate.
  await writer.hindsight.maintain();
  await writer.hindsight.close();

  const cold = await coldRun(host, {
    projectId,
    settings: { categories: { fraud: LINKED }, deadlineMs },
    now: now(),
    run: run(),
  });
  const warm = async (settings: object): Promise<ReturnType<typeof meter>> => {
    const { hindsight, seen } = open(settings);
    const finalize = (decision: string): Finalized => ({ response: decision, decision });
    for (let i = 0; i <= RUNS; i++) {
      next++;
      await hindsight.run(run(), async () => 'allow', finalize);
      if (i === 0) Object.assign(seen, { reads: 0, commits: [] });
    }
    await hindsight.close();
    return seen;
  };
  const [linked, plain] = [await warm(LINKED), await warm({})];
  const busiest = busiestDocument(linked.commits);
  return {
    cases,
    'cold: reads': cold.reads,
    'cold: MiB downloaded': cold.downloaded / MIB,
    'cold: resident MiB': cold.resident / MIB,
    'warm: reads': linked.reads / RUNS,
    'warm: writes': linked.commits.reduce((sum, { writes }) => sum + writes.length, 0) / RUNS,
    'warm, no settings: reads': plain.reads / RUNS,
    'busiest document': `${busiest.writes} writes in ${RUNS} runs (${busiest.collection})`,
  };
}

/** Runs `firestore-cold.ts` behind a proxy that counts the bytes which come from the emulator. */
async function coldRun(host: string, job: object): Promise<Record<'reads' | 'downloaded' | 'resident', number>> {
  let downloaded = 0;
  const proxy = createServer((client) => {
    const server = connect(Number(host.split(':')[1]), '127.0.0.1');
    server.on('data', ({ length }) => {
      downloaded += length;
    });
    pipeline(client, server, client, () => undefined);
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  try {
    const entryPoints = [fileURLToPath(new URL('firestore-cold.ts', import.meta.url))];
    const bundle = buildSync({
      entryPoints,
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      write: false,
    });
    const BENCH_JOB = JSON.stringify({ ...job, host: `127.0.0.1:${(proxy.address() as AddressInfo).port}` });
    const ran = promisify(execFile)(process.execPath, ['--input-type=module'], { env: { ...process.env, BENCH_JOB } });
    ran.child.stdin?.end(bundle.outputFiles[0]?.text);
    const { degraded, ...figures } = JSON.parse((await ran).stdout);
    if (degraded.length > 0) throw new Error(`The cold run lacked a part: ${JSON.stringify(degraded)}`);
    return { ...figures, downloaded };
  } finally {
    proxy.close();
  }
}
