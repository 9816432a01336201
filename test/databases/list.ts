/**
 * Every store, by the name of its file in this folder. Each is a Vitest project that runs every `*.suite.ts` file, and
 * `also` its own tests. A `service` is started only when its project is selected.
 */
export const STORES = {
  memory: {},
  local: {},
  fallback: {},
  firestore: {
    service: 'test/support/start-emulator.ts',
    setupFiles: 'test/databases/needs-emulator.ts',
  },
  postgres: {
    service: 'test/postgres/start.ts',
    setupFiles: 'test/databases/needs-secret.ts',
    also: 'test/**/*.postgres.test.ts',
  },
};
