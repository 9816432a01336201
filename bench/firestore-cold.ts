// One run in a new process. `firestore-cases.ts` bundles this, so that no loader adds to its memory.
import { createHindsight, type Finalized } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { meter } from '../test/stores/firestore/meter.js';
import { emulatorFirestore } from '../test/support/emulator.js';
import { peakResident } from './resident.js';

const { projectId, host, settings, now, run } = JSON.parse(process.env.BENCH_JOB!);
const firestore = emulatorFirestore({ projectId, host });
const seen = meter(firestore);
const hindsight = createHindsight({ ...settings, store: firestoreStore({ firestore }), now: () => new Date(now) });
const finalize = (decision: string): Finalized => ({ response: decision, decision });
const { degraded } = await hindsight.run(run, async () => 'allow', finalize);
console.log(JSON.stringify({ reads: seen.reads, resident: peakResident(), degraded }));
await hindsight.close();
await firestore.terminate();
