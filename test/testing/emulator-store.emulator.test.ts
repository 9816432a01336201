import { readFileSync } from 'node:fs';
import { createHindsight } from 'genkitx-hindsight';
import { emulatorStore } from 'genkitx-hindsight/testing';
import { afterEach, expect, it, vi } from 'vitest';
import { snippetsOf } from '../docs/snippets.js';

afterEach(() => vi.unstubAllEnvs());

it('runs the very file that the guide shows', () => {
  const file = readFileSync(new URL('guide.emulator.test.ts', import.meta.url), 'utf8');
  expect(snippetsOf('docs/stores.md').map(({ code }) => code)).toContain(file);
});

it.each([undefined, ''])('refuses where the emulator is named as %j', (host) => {
  vi.stubEnv('FIRESTORE_EMULATOR_HOST', host);
  expect(emulatorStore).toThrow(/emulators:exec.*FIRESTORE_EMULATOR_HOST/);
});

it('takes no call once it is closed', async () => {
  const store = emulatorStore();
  const hindsight = createHindsight({ store });
  await hindsight.retain({ category: 'notes', text: 'Ask for payslips' });
  await hindsight.close();
  await expect(store.scan({ limit: 1 })).rejects.toMatchObject({ code: 'store_closed' });
});

it('keeps the emulator that was named when it was made', async () => {
  const store = emulatorStore();
  // Another test's clean-up. The client is made only at the first call.
  vi.stubEnv('FIRESTORE_EMULATOR_HOST', undefined);
  const connect = await import('../../src/stores/firestore/connect.js');
  const connecting = vi.spyOn(connect, 'connectFirestore').mockRejectedValue(new Error('Not connected'));
  await expect(store.scan({ limit: 1 })).rejects.toThrow('Not connected');
  vi.unstubAllEnvs();
  expect(connecting).toHaveBeenCalledWith(expect.stringMatching(/^demo-/), process.env.FIRESTORE_EMULATOR_HOST);
  connecting.mockRestore();
});
