import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { onTestFinished } from 'vitest';
import { bundled } from '../support/bundled.js';
import { scratchFolder } from '../support/scratch.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const tsx = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;

/** Bundles these entry points of flows/ for as long as the calling test file lasts, and gives its `workspace`. */
export async function workspaceFor(...entries) {
  const built = {};
  for (const entry of entries) built[entry] = await bundled(pathToFileURL(join(root, 'flows', entry)));
  return (options?) => workspace(built, options);
}

/** An empty working directory, in which to run the entry points. With `fromSource`, tsx runs them, as npm's scripts do. */
function workspace(built, { fromSource = false } = {}) {
  const cwd = scratchFolder();
  // Genkit writes its runtime file beside the nearest package.json.
  writeFileSync(join(cwd, 'package.json'), '{}');

  function launch(entry, args = [], env = {}) {
    const script = fromSource ? ['--import', tsx, join(root, 'flows', entry)] : [built[entry]];
    const child = spawn(process.execPath, [...script, ...args], {
      cwd,
      env: { ...process.env, TSX_TSCONFIG_PATH: join(root, 'tsconfig.json'), ...env },
    });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) child[stream].on('data', (chunk) => (output[stream] += chunk));
    const finished = once(child, 'close').then(([code]) => ({ code, ...output }));
    onTestFinished(async () => {
      child.kill();
      await finished;
    });
    return { child, output, finished };
  }

  return {
    cwd,
    launch,
    start: (args, env) => launch('start.ts', args, env).finished,
    write: (name, lines) => writeFileSync(join(cwd, name), lines.join('\n')),
  };
}
