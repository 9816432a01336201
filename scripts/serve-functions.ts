// Serves the Cloud Functions under the emulators, with the offline model, until it is interrupted.
import { functionsExec } from './functions-exec.js';

await functionsExec('tsx scripts/functions-demo.ts', {
  secrets: {
    GEMINI_API_KEY: 'offline',
    HINDSIGHT_SECRET: 'for-the-emulators-and-nowhere-else',
    WEBHOOK_SECRET: 'demo',
  },
  keepPorts: true,
});
