import { createHindsight, createRouter, localStore, withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { afterEach, expect, it, vi } from 'vitest';
import { scratchFile } from '../../support/scratch.js';

afterEach(() => void vi.unstubAllEnvs());

function on(env: Record<string, string>) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
}

async function stored(store) {
  const hindsight = createHindsight({ store });
  const running = hindsight.run({ category: 'chat', request: 'Hello' }, async () => 'Hi');
  return (await running.finally(() => hindsight.close())).stored;
}

it.each([
  ['DYNO', 'Heroku'],
  ['GAE_SERVICE', 'App Engine'],
  ['FUNCTIONS_WORKER_RUNTIME', 'Azure Functions'],
  ['ECS_CONTAINER_METADATA_URI_V4', 'ECS'],
  ['K_SERVICE', 'Cloud Run'],
  ['CLOUD_RUN_JOB', 'Cloud Run'],
  ['CLOUD_RUN_WORKER_POOL', 'Cloud Run'],
  ['AWS_LAMBDA_FUNCTION_NAME', 'Lambda'],
  ['VERCEL', 'Vercel'],
  ['NETLIFY', 'Netlify'],
])('refuses a local file as the primary store where %s is set', (variable, host) => {
  on({ [variable]: '1' });
  const tiers = [{ name: 'top', model: 'a/b', price: { input: 1, output: 1 } }];
  for (const open of [
    () => createHindsight(),
    () => createHindsight({ store: scratchFile() }),
    () => createRouter({ tiers, store: scratchFile() }),
    () => withFallback(localStore(), memoryStore()),
  ])
    expect(open).toThrow(new RegExp(`${host}.*HINDSIGHT_VOLATILE`));
});

it('takes one whose disk is said to last or not, by the option or the environment', async () => {
  on({ DYNO: 'web.1' });
  expect(await stored(localStore({ path: scratchFile(), volatile: true }))).toBe('volatile');
  on({ HINDSIGHT_VOLATILE: 'true' });
  expect(await stored(scratchFile())).toBe('volatile');
  expect(await stored(localStore({ path: scratchFile(), volatile: false }))).toBe('primary');
  on({ HINDSIGHT_VOLATILE: 'false', HINDSIGHT_STORE: scratchFile() });
  expect(await stored(undefined)).toBe('primary');
  on({ HINDSIGHT_VOLATILE: 'no' });
  await expect(stored(undefined)).rejects.toThrow('true or false');
});

it('takes one as an outbox, which does not last', async () => {
  on({ DYNO: 'web.1' });
  const primary = memoryStore();
  primary.fault = () => Promise.reject(new Error('down'));
  expect(await stored(withFallback(primary, localStore({ path: scratchFile() })))).toBe('volatile');
});

it.each([
  { K_SERVICE: 'credit', FUNCTION_TARGET: 'credit', FUNCTIONS_EMULATOR: 'true' },
  { VERCEL: '1', VERCEL_ENV: 'development' },
  { FUNCTIONS_WORKER_RUNTIME: 'node', AZURE_FUNCTIONS_ENVIRONMENT: 'Development' },
])('does not take an emulator for a host: %o', async (env) => {
  on(env);
  expect(await stored(scratchFile())).toBe('primary');
});
