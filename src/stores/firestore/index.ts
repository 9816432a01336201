import type { Firestore } from 'firebase-admin/firestore';
import { HindsightError } from '../../core/errors.js';
import { checkKeys } from '../../core/input/arguments.js';
import type { Store } from '../../core/ports/store.js';
import { storeOn } from '../backend.js';
import { DEFAULT_COLLECTION, FirestoreBackend } from './firestore-backend.js';
import { Layout } from './layout.js';

/**
 * A store in your Firestore database, under `collection` (default `hindsight`). It needs the indexes in this package's
 * `firestore.indexes.json`, and never ends your client.
 */
export function firestoreStore(options: { firestore: Firestore; collection?: string }): Store {
  const { firestore, collection = DEFAULT_COLLECTION } = options ?? {};
  if (typeof firestore?.getAll !== 'function') {
    throw new HindsightError(
      'invalid_argument',
      "`firestore` is not a server client. Pass { firestore: getFirestore() }, from 'firebase-admin/firestore'.",
    );
  }
  checkKeys('firestoreStore', options, ['firestore', 'collection']);
  const segments = typeof collection === 'string' ? collection.split('/') : [];
  if (segments.length % 2 === 0 || segments.some((segment) => /^(\.{0,2}|__.*__)$/.test(segment))) {
    throw new HindsightError(
      'invalid_argument',
      "`collection` is not the path of a Firestore collection. Use one such as 'hindsight' or 'apps/loans/hindsight'.",
    );
  }
  // A client with default credentials learns its project at its first call.
  const names = (): string[] => [
    'Firestore',
    Object(firestore).toJSON().projectId ?? '',
    firestore.databaseId,
    collection,
  ];
  return { ...storeOn(new FirestoreBackend(new Layout(firestore, collection))), address: { names } };
}
