// Node's module hooks for this project's TypeScript. `load-typescript.mjs` registers them.
import { existsSync, readFileSync } from 'node:fs';
import { transform } from 'esbuild';

const root = new URL('../', import.meta.url);
const { paths } = JSON.parse(readFileSync(new URL('tsconfig.json', root), 'utf8')).compilerOptions;
const isTypeScript = (url) => url?.startsWith('file:') && new URL(url).pathname.endsWith('.ts');

export function resolve(specifier, context, next) {
  if (Object.hasOwn(paths, specifier)) return next(new URL(paths[specifier][0], root).href, context);
  if (!specifier.startsWith('.') || !isTypeScript(context.parentURL)) return next(specifier, context);
  const source = specifier.replace(/\.js$/, '.ts');
  return next(existsSync(new URL(source, context.parentURL)) ? source : specifier, context);
}

export async function load(url, context, next) {
  if (!isTypeScript(url)) return next(url, context);
  const { code } = await transform(readFileSync(new URL(url), 'utf8'), {
    loader: 'ts',
    target: 'node20.19',
    sourcefile: url,
    sourcemap: 'inline',
    sourcesContent: false,
    tsconfigRaw: { compilerOptions: { verbatimModuleSyntax: true } },
  });
  return { format: 'module', source: code, shortCircuit: true };
}
