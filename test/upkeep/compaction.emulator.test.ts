import { createHindsight } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Compactor } from '../../src/stores/firestore/compactor.js';
import { emulatorFirestore, hasEmulator } from '../support/emulator.js';

describe.skipIf(!hasEmulator)('maintain on Firestore', () => {
  it('compacts what writers left who were killed before they could', async () => {
    const firestore = emulatorFirestore();
    const start = () => {
      const hindsight = createHindsight({ store: firestoreStore({ firestore }), deadlineMs: 50_000 });
      onTestFinished(() => hindsight.close());
      return hindsight;
    };
    const killed = vi.spyOn(Compactor.prototype, 'afterWrite').mockResolvedValue();
    onTestFinished(() => killed.mockRestore());
    await start().retainMany(Array.from({ length: 70 }, (_, i) => ({ category: 'notes', text: `Order for shop${i}` })));
    expect((await start().maintain()).done).toEqual([
      { part: 'compaction', tenantId: 'default', category: 'notes', detail: 'Memories moved into the index: 70' },
    ]);
    expect((await start().maintain()).done).toEqual([]);
    expect(await start().recall({ category: 'notes', request: 'shop7', limit: 1 })).toMatchObject([
      { text: 'Order for shop7' },
    ]);
  });
});
