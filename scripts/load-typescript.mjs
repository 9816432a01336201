// With `node --import`, runs the source with only its types removed, for the tests and the benchmarks.
// tsx renames every closure as it is made, and Vitest's own loader puts a getter before every import.
import { register } from 'node:module';

register('./typescript-hooks.mjs', import.meta.url);
process.setSourceMapsEnabled(true);
