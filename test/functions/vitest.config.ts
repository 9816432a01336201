import { defineConfig } from 'vitest/config';
import base, { reporters } from '../../vitest.config.js';

// Apart from `npm test`, which takes no *.spec.ts file: this is slow. `npm run test:functions` starts what it needs.
export default defineConfig({
  resolve: base.resolve,
  test: {
    reporters,
    include: ['test/functions/*.spec.ts'],
    setupFiles: ['test/support/environment.ts'],
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // The files share one database, and one port for the model.
    fileParallelism: false,
  },
});
