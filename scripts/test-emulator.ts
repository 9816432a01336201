// Runs the Firestore tests under `firebase emulators:exec`. Arguments go to Vitest.
import { emulatorsExec } from './emulators-exec.js';

await emulatorsExec('firestore', 'vitest run --project emulator --project firestore');
