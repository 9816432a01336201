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
