import { dashboard } from 'genkitx-hindsight/dashboard';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { expect, onTestFinished, test } from 'vitest';
import { meter } from '../stores/firestore/meter.js';
import { emulatorFirestore, hasEmulator } from '../support/emulator.js';
import { lender, listening, VIEWS } from './set-up.js';

test.skipIf(!hasEmulator)('no view scans a Firestore collection, or writes to one', async () => {
  const firestore = emulatorFirestore();
  const seen = meter(firestore);
  const { hindsight } = await lender(firestoreStore({ firestore }), 26);
  onTestFinished(() => hindsight.close().then(() => firestore.terminate()));
  const notes = Array.from({ length: 900 }, (_, i) => ({ category: 'credit', text: `Loan ${i} for furniture` }));
  await hindsight.retainMany(notes);
  await hindsight.recall({ category: 'credit', request: 'furniture' });
  const url = await listening(dashboard({ authorize: () => true, allTenants: true, hindsight }));
  const readsOf = async (view: string) => {
    const before = seen.reads;
    expect((await fetch(url + view)).status).toBe(200);
    return seen.reads - before;
  };
  const recordWrites = () =>
    seen.commits.flatMap(({ writes }) => writes).filter(({ update }) => update?.name.includes('hindsightRecords'))
      .length;
  const written = recordWrites();
  expect(written).toBeGreaterThan(900);
  // These two ask several exact questions. Runs as few and far apart as here have a page each, which every question reads.
  const exact = [VIEWS.overview, VIEWS.search];
  for (const view of Object.values(VIEWS))
    expect(await readsOf(view), view).toBeLessThan(exact.includes(view) ? 230 : 100);
  expect(recordWrites()).toBe(written);
});
