import { initializeApp } from 'firebase-admin/app';
import { getFirestore } from 'firebase-admin/firestore';
import { warn } from 'firebase-functions/logger';
import type { HindsightEvent } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { type App, CATEGORIES, createApp } from '../app.js';
import { chooseProvider } from '../models/provider.js';

export async function appOnFirestore(): Promise<App> {
  return createApp(await chooseProvider(process.env), {
    // No fallback: an instance's disk does not last, so requireAudit would refuse what was written there.
    store: firestoreStore({ firestore: getFirestore(initializeApp()) }),
    // A new instance's first call also loads gRPC, fetches a token and connects.
    deadlineMs: 10_000,
    categories: { credit: { ...CATEGORIES.credit } },
    onEvent(event: HindsightEvent): void {
      if (event.type === 'degraded' || event.type === 'store_down') warn(`hindsight: ${event.type}`, event);
    },
  });
}
