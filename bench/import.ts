import { createWriteStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { main } from '../src/interfaces/cli/program.js';
import { Terminal } from '../src/interfaces/cli/terminal.js';
import { type BenchOptions, inScratchFolder, printTable } from './measure.js';

const PURPOSES = ['car', 'furniture', 'education', 'repairs', 'business'];
const SAMPLE_EVERY_MS = 2000;
const MB = 1e6;

function* loans(rows: number): Generator<string> {
  yield 'id,text,at,amount,months,purpose,outcome\n';
  for (let i = 0; i < rows; i++) {
    const [purpose, day] = [PURPOSES[i % 5], new Date(Date.UTC(2020, 0, 1 + (i % 1500))).toISOString().slice(0, 10)];
    const facts = `${500 + ((i * 7919) % 20_000)},${6 + (i % 55)},${purpose}`;
    yield `${String(i).padStart(8, '0')},Loan for ${purpose},${day},${facts},${i % 7 ? 'repaid' : 'defaulted'}\n`;
  }
}

/** The `import` command on a file and on a tenth of it, each into an empty local store. */
export async function importing({ rows = 1_000_000 }: BenchOptions): Promise<void> {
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
      const [out, began, cpu] = [new PassThrough(), performance.now(), process.cpuUsage()];
      await main(
        ['import', file, '--category', 'credit', '--store', store, '--json'],
        new Terminal(out, process.stderr),
      );
      const { user, system } = process.cpuUsage(cpu);
      clearInterval(sampler);
      const result = String(out.read());
      if (JSON.parse(result).added !== size) throw new Error(`Not every row was added: ${result}`);
      table.push({
        rows: size,
        seconds: (performance.now() - began) / 1000,
        'CPU ms a row': (user + system) / 1000 / size,
        'peak live heap, MB': peak.heap / MB,
        'peak resident, MB': peak.resident / MB,
        'store, MB': statSync(store).size / MB,
      });
    });
  }
  printTable('Importing past cases', table);
}
