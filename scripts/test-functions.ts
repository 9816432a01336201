// Tests the Cloud Functions under the emulators. Arguments go to Vitest.
import { randomUUID } from 'node:crypto';
import { freePort } from './emulator.js';
import { functionsExec } from './functions-exec.js';

await functionsExec('vitest run --config test/functions/vitest.config.ts', {
  modelUrl: `http://127.0.0.1:${await freePort()}`,
  secrets: { GEMINI_API_KEY: randomUUID(), HINDSIGHT_SECRET: randomUUID(), WEBHOOK_SECRET: randomUUID() },
});
