// Writes what `firebase deploy` uploads: to flows/functions/dist, or to the folder that the argument names.
import { execSync } from 'node:child_process';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';

/** Of the packages that are loaded on demand, the ones that the functions use. */
const ON_DEMAND = ['@genkit-ai/firebase', '@genkit-ai/google-genai', 'libsql'];

const folder = process.argv[2] ?? 'flows/functions/dist';

// Google's build sees only this folder, so the flows and genkitx-hindsight (by tsconfig's paths) go into one file.
// Published packages stay outside it, and npm installs them there: libsql thus gets the native binary of that machine.
const { metafile } = await build({
  entryPoints: ['flows/functions/index.ts'],
  outfile: join(folder, 'index.js'),
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  metafile: true,
});

const imported = Object.values(metafile.outputs)
  .flatMap(({ imports }) => imports)
  .filter(({ kind, path }) => kind === 'import-statement' && !isBuiltin(path))
  .map(({ path }) => path.split('/', path.startsWith('@') ? 2 : 1).join('/'));
const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
const dependencies = Object.fromEntries(
  [...imported, ...ON_DEMAND].sort().map((name) => [name, packages[`node_modules/${name}`].version]),
);
const manifest = { name: 'hindsight-functions', private: true, type: 'module', main: 'index.js', dependencies };
writeFileSync(join(folder, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);

// npm cuts the repository's lock file down to these, so production gets the versions that were tested.
copyFileSync('package-lock.json', join(folder, 'package-lock.json'));
execSync('npm install --package-lock-only --prefer-offline --no-audit --no-fund --omit-lockfile-registry-resolved', {
  cwd: folder,
  stdio: 'inherit',
});
