import { emulatorStore } from 'genkitx-hindsight/testing';
import { expect, it, vi } from 'vitest';

it('keeps the emulator that was named when it was made', async () => {
  vi.stubEnv('FIRESTORE_EMULATOR_HOST', '127.0.0.1:8080');
  const store = emulatorStore();
  // Another test's clean-up. The client is made only at the first call.
  vi.stubEnv('FIRESTORE_EMULATOR_HOST', undefined);
  const connect = await import('../../src/stores/firestore/connect.js');
  const connecting = vi.spyOn(connect, 'connectFirestore').mockRejectedValue(new Error('Not connected'));
  await expect(store.scan({ limit: 1 })).rejects.toThrow('Not connected');
  expect(connecting).toHaveBeenCalledWith(expect.stringMatching(/^demo-/), '127.0.0.1:8080');
});
