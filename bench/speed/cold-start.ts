import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { RecallQuery } from 'genkitx-hindsight';
import { fileIn } from '../kept-stores.js';
import { inScratchFolder, median, printTable } from '../measure.js';
import type { FirstRecall } from './first-recall.js';

const PROCESSES = 7;
const RECALLS = 200;
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** Under node_modules, from where the package's dependencies resolve. */
const BUILT = join(ROOT, 'node_modules', '.cache', 'hindsight-bench');

/** Compiles a script of this folder, and returns its path. */
export function build(name: string): string {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  const flags = ['--noCheck', '--target', 'es2023', '--module', 'nodenext', '--types', 'node', '--rootDir', '.'];
  execFileSync(process.execPath, [tsc, ...flags, '--outDir', BUILT, `bench/speed/${name}.ts`], { cwd: ROOT });
  writeFileSync(join(BUILT, 'package.json'), '{"type":"module"}');
  return join(BUILT, 'bench', 'speed', `${name}.js`);
}

/** A new process on the filled store in `folder`, in turns with one on an empty store whose file exists. */
export async function coldStart(folder: string, size: number, query: (i: number) => RecallQuery): Promise<void> {
  const script = build('first-recall');
  const start = (store: string, from: number, count = 1): FirstRecall => {
    const queries = Array.from({ length: count }, (_, i) => query(from + i));
    const order = JSON.stringify({ store: fileIn(store), queries });
    return JSON.parse(execFileSync(process.execPath, [script, order], { encoding: 'utf8' })) as FirstRecall;
  };
  await inScratchFolder(async (empty) => {
    const [least, most] = [start(empty, 0, RECALLS).peak / 1e6, start(folder, 0, RECALLS).peak / 1e6];
    const pairs = Array.from({ length: PROCESSES }, (_, i) => [start(empty, i), start(folder, i)] as const);
    if (pairs.every(([, full]) => full.found === 0)) throw new Error('The filled store recalled nothing.');
    const row = (measure: string, field: keyof FirstRecall): Record<string, string | number> => {
      const [none, full] = [median(pairs.map(([a]) => a[field])), median(pairs.map(([, b]) => b[field]))];
      return { measure, empty: none, filled: full, extra: full - none, ratio: full / none };
    };
    printTable(`A new process on ${size.toLocaleString('en')} memories`, [
      row('ms from its start to the first recall', 'sinceStart'),
      row('of which after its imports', 'sinceImport'),
      { measure: `peak RSS over ${RECALLS} recalls, MB`, empty: least, filled: most, extra: most - least },
    ]);
  });
}
