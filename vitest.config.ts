import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { STORES } from './test/databases/list.js';
import { noSkips } from './test/support/no-skips.js';
import tsconfig from './tsconfig.json' with { type: 'json' };

const loader = new URL('scripts/load-typescript.mjs', import.meta.url).href;
// The projects' services start in this process.
await import(loader);

/** Node loads the files itself and shares them between test files, which is faster but allows no `vi.mock`. */
const sharedModules = {
  isolate: false,
  execArgv: ['--import', loader],
  experimental: { viteModuleRunner: false, nodeLoader: false },
};

function onStore(store, name, include) {
  const { service, setupFiles } = STORES[store];
  return {
    extends: true,
    test: { name, include, provide: { store }, ...sharedModules, globalSetup: service, setupFiles },
  };
}

const storeProjects = [
  ...Object.entries(STORES).map(([store, { also = [] }]) => onStore(store, store, ['test/**/*.suite.ts', also].flat())),
  onStore('firestore', 'emulator', ['test/**/*.emulator.test.ts']),
];

/** These change a module's state or turn on Genkit's telemetry, so each file needs a process of its own. */
const isolatedTests = [
  'test/genkit/{tracing,routed-trace,late-import}.test.ts',
  'test/evidence/{context,first-fit}.test.ts',
  'test/monitoring/metrics.test.ts',
  'test/run/default-instance.test.ts',
  'test/testing/emulator-host.test.ts',
];

export const reporters = process.env.CI && process.env.CI !== 'false' ? ['default', noSkips] : ['default'];

export default defineConfig({
  resolve: {
    alias: Object.entries(tsconfig.compilerOptions.paths).map(([name, [path]]) => ({
      find: new RegExp(`^${name}$`),
      replacement: fileURLToPath(new URL(path, import.meta.url)),
    })),
  },
  test: {
    reporters,
    // Vitest would leave one core idle. More workers than cores spend on imports what they save on waiting.
    maxWorkers: '100%',
    setupFiles: ['test/support/environment.ts'],
    // No test measures time, so these only end a hang. They leave room for a busy machine.
    testTimeout: 180_000,
    hookTimeout: 120_000,
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.{emulator,postgres}.test.ts', ...isolatedTests, 'test/package/**'],
          ...sharedModules,
        },
      },
      { extends: true, test: { name: 'isolated', include: isolatedTests } },
      ...storeProjects,
    ],
  },
});
