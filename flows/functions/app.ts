import { getFirestore } from 'firebase-admin/firestore';
import { warn } from 'firebase-functions/logger';
import type { HindsightEvent } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { type App, CATEGORIES, createApp } from '../app.js';
import { chooseProvider } from '../models/provider.js';
import { startTelemetry } from './telemetry.js';

export const IS_EMULATED: boolean = process.env.FUNCTIONS_EMULATOR === 'true';

let started: Promise<App> | undefined;

/** `firebase deploy` loads this code too, with no secrets, so the app waits for an instance's first call. */
export function app(): Promise<App> {
  started ??= start();
  return started;
}

async function start(): Promise<App> {
  await startTelemetry();
  // The emulator takes no empty secret, so `npm run functions` gives this word.
  const isOffline = IS_EMULATED && process.env.GEMINI_API_KEY === 'offline';
  return createApp(await chooseProvider(isOffline ? {} : process.env), {
    // No fallback: an instance's disk does not last, so requireAudit would refuse what was written there.
    store: firestoreStore({ firestore: getFirestore() }),
    // A new instance's first call also loads gRPC, fetches a token and connects. A slow call gets three deadlines.
    deadlineMs: 5000,
    categories: {
      credit: { ...CATEGORIES.credit, openOutcomes: ['late'] },
      fraud: { ...CATEGORIES.fraud, openOutcomes: ['disputed'] },
    },
    onEvent(event: HindsightEvent): void {
      if (event.type === 'degraded' || event.type === 'store_down') warn(`hindsight: ${event.type}`, event);
    },
  });
}
