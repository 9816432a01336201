import { createRequire } from 'node:module';
import { HindsightError, messageOf } from '../../core/errors.js';
import type { Driver } from './connection.js';

/** Loaded on first use, so that importing the package does not load a native module. */
export async function loadDriver(): Promise<Driver> {
  try {
    return createRequire(import.meta.url)('libsql') as Driver;
  } catch {
    // A bundler may take `import.meta.url` away. It follows this import, and so takes the module along.
    return (await import('libsql').catch(missing)).default;
  }
}

function missing(cause: unknown): never {
  throw new HindsightError(
    'missing_dependency',
    `The local store could not load libsql (${messageOf(cause).split('\n')[0]}). It is a native module: keep it out of a bundle, as with esbuild's --external:libsql, and install it where the bundle runs.`,
    { cause },
  );
}
