import { type ChildProcess, fork } from 'node:child_process';
import { mkdtempSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { WorkerProcess } from '../worker-process.js';
import type { Worker } from './jobs.js';

/** Bundles the worker and the package into `folder`, and gives a way to make instances of it on a short-lived host. */
export function instancesIn(folder: string, store: NodeJS.ProcessEnv, deadlineMs: number): () => Worker {
  symlinkSync(fileURLToPath(new URL('../../node_modules', import.meta.url)), join(folder, 'node_modules'));
  buildSync({
    entryPoints: [fileURLToPath(new URL('worker.ts', import.meta.url))],
    outdir: folder,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    // As in the published package, a part is loaded only when it is used.
    splitting: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  const launch = (): ChildProcess => {
    // An instance's disk goes with it, and so does its outbox.
    const disk = mkdtempSync(join(folder, 'disk-'));
    const env = { ...process.env, ...store, K_SERVICE: 'bench', TMPDIR: disk };
    return fork(join(folder, 'worker.mjs'), [String(deadlineMs)], { cwd: disk, env, execArgv: [] });
  };
  return (): Worker => new WorkerProcess(folder, launch);
}
