// Writes dist/. The modules are bundled, because Node spends more time finding many small files than running them.
// Libraries go inside too, each in the chunk that uses it, so that a user of the wrapper installs none of the others.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { join } from 'node:path';
import { build, type Plugin, type PluginBuild } from 'esbuild';

interface Manifest {
  bin: Record<string, string>;
  exports: Record<string, string | { default: string }>;
  peerDependencies: object;
}

/** An ES module has no `require`, so a CommonJS library gets Node's own modules by way of an import. */
const requiredBuiltins: Plugin = {
  name: 'required builtins',
  setup({ onResolve, onLoad }: PluginBuild): void {
    const filter = new RegExp(`^(?:node:)?(?:${builtinModules.join('|')})$`);
    onResolve({ filter }, ({ path, kind }) => (kind === 'require-call' ? { path, namespace: 'builtin' } : undefined));
    onLoad({ filter, namespace: 'builtin' }, ({ path }) => ({
      contents: `import it from '${path}'; module.exports = it;`,
    }));
  },
};

function licenceIn(folder: string): string {
  const { name, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  if (!file) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
  return `# ${name} ${version}\n\n${readFileSync(join(folder, file), 'utf8')}`;
}

const { bin, exports, peerDependencies }: Manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const built = [
  ...Object.values(bin),
  ...Object.values(exports).flatMap((it) => (typeof it === 'string' ? [] : it.default)),
];

rmSync('dist', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: built.map((path) => path.replace('dist/', 'src/').replace(/\.js$/, '.ts')),
  outdir: 'dist',
  outbase: 'src',
  // As deep as src/interfaces/cli/, whose code reads ../../package.json.
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  // Entry points share their chunks, so that there is one default instance and one class of error.
  splitting: true,
  // libsql has a native part. Valibot is bundled, and is a dependency only because the published types name it.
  external: ['libsql', ...Object.keys(peerDependencies)],
  mainFields: ['module', 'main'],
  plugins: [requiredBuiltins],
  metafile: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
});
const libraries = Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', [...new Set(libraries)].sort().map(licenceIn).join('\n\n'));
