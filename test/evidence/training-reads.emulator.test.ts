import { createHindsight } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { describe, expect, it } from 'vitest';
import { makeFit } from '../../src/evidence/risk/fitting.js';
import { runtimeBehind } from '../../src/instance/instance.js';
import { meter } from '../stores/firestore/meter.js';
import { emulatorFirestore, hasEmulator } from '../support/emulator.js';

describe.skipIf(!hasEmulator)('a fit on Firestore', () => {
  it('reads pages of cases, and not a document for each', async () => {
    const firestore = emulatorFirestore();
    const store = firestoreStore({ firestore });
    const categories = { fraud: { adverseOutcomes: ['fraud'], links: ['card'] } };
    const hindsight = createHindsight({ store, categories, secret: 'ab'.repeat(32), deadlineMs: 60_000 });
    await hindsight.retainMany(
      Array.from({ length: 600 }, (_, i) => ({
        category: 'fraud',
        text: 'Payment',
        at: new Date(Date.UTC(2025, 0, 2) + i * 60_000),
        facts: { card: `C${i % 7}`, amount: i % 50 },
        outcome: { label: i % 4 ? 'genuine' : 'fraud' },
      })),
    );
    await store.backend.compactor.idle();
    const seen = meter(firestore);
    const scope = { tenantId: 'default', category: 'fraud' };
    const { model } = await makeFit(runtimeBehind(hindsight), scope, { standing: { cases: 600 }, epoch: '' });
    expect(model.cases).toBe(600);
    expect(seen.reads).toBeLessThan(60);
    await hindsight.close();
  }, 120_000);
});
