import type { Firestore } from 'firebase-admin/firestore';
import * as v from 'valibot';
import { type Input, options, parseOptions, satisfying } from '../../core/input/schema.js';
import type { Store } from '../../core/ports/store.js';
import { storeOn } from '../backend.js';
import { firestoreBackend } from './firestore-backend.js';
import { Layout } from './layout.js';

const OPTIONS = options({
  firestore: satisfying<Firestore>(
    "a server client, such as getFirestore() from 'firebase-admin/firestore'",
    (client) => typeof client?.getAll === 'function',
  ),
  collection: v.optional(
    satisfying("the path of a Firestore collection, such as 'hindsight' or 'apps/loans/hindsight'", isCollectionPath),
  ),
});

function isCollectionPath(path: string): boolean {
  const segments = typeof path === 'string' ? path.split('/') : [];
  return segments.length % 2 === 1 && !segments.some((segment) => /^(\.{0,2}|__.*__)$/.test(segment));
}

/**
 * A store in your Firestore database, under `collection` (default `hindsight`). It needs the indexes in this package's
 * `firestore.indexes.json`, and never ends your client.
 */
export function firestoreStore(given: Input<typeof OPTIONS>): Store {
  const { firestore, collection } = parseOptions('firestoreStore', OPTIONS, given);
  const layout = new Layout(firestore, collection);
  // A client with default credentials learns its project at its first call.
  const project = (): string => Object(firestore).toJSON().projectId ?? '';
  const names = (): string[] => ['Firestore', project(), firestore.databaseId, layout.root.parent.path];
  return { ...storeOn(firestoreBackend(layout)), address: { names } };
}
