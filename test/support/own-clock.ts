import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const entry = new URL('../../src/index.ts', import.meta.url);
const [{ text }] = buildSync({
  entryPoints: [fileURLToPath(entry)],
  bundle: true,
  write: false,
  format: 'cjs',
  platform: 'node',
  packages: 'external',
  define: { 'Date.now': 'ownClock', 'import.meta.url': JSON.stringify(entry.href) },
}).outputFiles;
const load = new Function('require', 'module', 'ownClock', text);

/** The package as a new process would load it, on a machine whose clock is ahead by so many milliseconds. */
export function withClock(lead: number): typeof import('genkitx-hindsight') {
  const module = { exports: {} };
  load(createRequire(entry), module, () => Date.now() + lead);
  return module.exports;
}
