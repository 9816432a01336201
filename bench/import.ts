import { createWriteStream, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import Database from 'libsql';
import { main } from '../src/interfaces/cli/program.js';
import { Terminal } from '../src/interfaces/cli/terminal.js';
import {
  type BenchOptions,
  cpuMillisecondsOf,
  inScratchFolder,
  median,
  millisecondsOf,
  printTable,
} from './measure.js';

const PURPOSES = ['car', 'furniture', 'education', 'repairs', 'business'];
const SAMPLE_EVERY_MS = 2000;
const MB = 1e6;
const BARE_BATCH = 1000;
const PAYMENT_FLAGS = ['--adverse', 'fraud', '--links', 'customer,terminal', '--amount-fact', 'amount', '--lag', '7'];

function* loans(rows: number): Generator<string> {
  yield 'id,text,at,amount,months,purpose,outcome\n';
  for (let i = 0; i < rows; i++) {
    const [purpose, day] = [PURPOSES[i % 5], new Date(Date.UTC(2020, 0, 1 + (i % 1500))).toISOString().slice(0, 10)];
    const facts = `${500 + ((i * 7919) % 20_000)},${6 + (i % 55)},${purpose}`;
    yield `${String(i).padStart(8, '0')},Loan for ${purpose},${day},${facts},${i % 7 ? 'repaid' : 'defaulted'}\n`;
  }
}

async function importFile(file: string, store: string, rows: number, flags: string[] = []): Promise<void> {
  const out = new PassThrough();
  const args = ['import', file, '--category', 'cases', '--store', store, '--json', ...flags];
  await main(args, new Terminal(out, process.stderr));
  const result = String(out.read());
  if (JSON.parse(result).added !== rows) throw new Error(`Not every row was added: ${result}`);
}

/** As durable as the local store. The rows are split beforehand, so this is the database's work alone. */
function bareInsert(path: string, rows: string[][]): void {
  const bare = new Database(path);
  bare.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE payments (id TEXT PRIMARY KEY, at TEXT, customer TEXT, terminal TEXT, amount REAL, outcome TEXT);
    CREATE INDEX by_customer ON payments (customer, at); CREATE INDEX by_terminal ON payments (terminal, at)`);
  const insert = bare.prepare('INSERT INTO payments VALUES (?, ?, ?, ?, ?, ?)');
  const insertBatch = bare.transaction((batch: string[][]): void => {
    for (const row of batch) insert.run(row);
  });
  for (let start = 0; start < rows.length; start += BARE_BATCH) insertBatch(rows.slice(start, start + BARE_BATCH));
  bare.close();
}

async function timed(work: () => unknown): Promise<{ seconds: number; cpu: number }> {
  let cpu = 0;
  const milliseconds = await millisecondsOf(async () => {
    cpu = await cpuMillisecondsOf(work);
  });
  return { seconds: milliseconds / 1000, cpu: cpu / 1000 };
}

/** The `import` command on card-payments.csv, against the median of the bare inserts before, between and after. */
async function againstBareInsert(data: string, most?: number): Promise<void> {
  const [header, ...all] = readFileSync(join(data, 'card-payments.csv'), 'utf8').trim().split(/\r?\n/);
  const lines = all.slice(0, most);
  const rows = lines.map((line) => line.split(','));
  await inScratchFolder(async (folder) => {
    const file = join(folder, 'payments.csv');
    writeFileSync(file, [header, ...lines].join('\n'));
    const bare = (name: string): ReturnType<typeof timed> => timed(() => bareInsert(join(folder, name), rows));
    const before = await bare('before.db');
    const plain = await timed(() => importFile(file, join(folder, 'plain.db'), rows.length));
    const between = await bare('between.db');
    const linked = await timed(() => importFile(file, join(folder, 'linked.db'), rows.length, PAYMENT_FLAGS));
    const bares = [before, between, await bare('after.db')];
    const base = { seconds: median(bares.map(({ seconds }) => seconds)), cpu: median(bares.map(({ cpu }) => cpu)) };
    printTable(
      `Importing ${rows.length} card payments`,
      Object.entries({ 'bare insert': base, import: plain, 'import with two links, and the fit': linked }).map(
        ([work, { seconds, cpu }]) => ({
          work,
          seconds,
          'over bare': seconds / base.seconds,
          'CPU seconds': cpu,
          'CPU over bare': cpu / base.cpu,
        }),
      ),
    );
  });
}

export function importing({ data, rows }: BenchOptions): Promise<void> {
  return data ? againstBareInsert(data, rows) : atScale(rows);
}

/** The `import` command on a file and on a tenth of it, each into an empty local store. */
async function atScale(rows = 1_000_000): Promise<void> {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  const table: Record<string, number>[] = [];
  for (const size of [Math.ceil(rows / 10), rows]) {
    await inScratchFolder(async (folder) => {
      const [file, store] = [join(folder, 'loans.csv'), join(folder, 'store.db')];
      await pipeline(loans(size), createWriteStream(file));
      const peak = { heap: 0, resident: 0 };
      const sampler = setInterval(() => {
        peak.resident = Math.max(peak.resident, process.memoryUsage.rss());
        collect();
        peak.heap = Math.max(peak.heap, process.memoryUsage().heapUsed);
      }, SAMPLE_EVERY_MS);
      const { seconds, cpu } = await timed(() => importFile(file, store, size)).finally(() => clearInterval(sampler));
      table.push({
        rows: size,
        seconds,
        'CPU ms a row': (1000 * cpu) / size,
        'peak live heap, MB': peak.heap / MB,
        'peak resident, MB': peak.resident / MB,
        'store, MB': statSync(store).size / MB,
      });
    });
  }
  printTable('Importing past cases', table);
}
