import { HindsightError } from '../../core/errors.js';
import type { Store } from '../../core/ports/store.js';
import { waitAtMost } from '../../core/time.js';
import { storeOn } from '../backend.js';
import { driverLoadError } from '../drivers.js';
import { type FirestoreBackend, firestoreBackend } from './firestore-backend.js';
import { Layout } from './layout.js';

/** gRPC's state of a channel whose last attempt to connect failed. */
const TRANSIENT_FAILURE = 3;
const READY = 2;
const CONNECT_WAIT_MS = 10_000;
const TERMINATE_WAIT_MS = 500;

interface GrpcCall {
  cancel(): void;
  once(event: 'status', listener: () => void): void;
}

interface Invocation {
  call: GrpcCall;
  channel: { getConnectivityState(tryToConnect: boolean): number };
}

/** The store of `firestore://PROJECT[/DATABASE]`, on a client of its own: with the default credentials, or an emulator's. */
export async function connectFirestore(
  address: string,
  emulatorHost?: string,
): Promise<Store & { backend: FirestoreBackend }> {
  const [projectId = '', databaseId] = address.split('/');
  if (!/^[a-z0-9][a-z0-9.:-]*$/.test(projectId)) {
    throw new HindsightError('invalid_argument', `"${projectId}" is not a project id. Write firestore://my-project.`);
  }
  const { Firestore } = await loadFirestore();
  const calls = new Set<GrpcCall>();
  let closed = false;

  // The SDK has no way to cancel a call, and retries a commit for ten minutes, which keeps the process alive. It does
  // not retry a call that gRPC has cancelled.
  const track = (invocation: Invocation): Invocation => {
    const { call, channel } = invocation;
    calls.add(call);
    // gRPC waits for ever on a server that accepts a connection and says nothing, and that keeps the process alive.
    const unconnected = setTimeout(
      () => channel.getConnectivityState(false) === READY || call.cancel(),
      CONNECT_WAIT_MS,
    );
    call.once('status', () => {
      calls.delete(call);
      clearTimeout(unconnected);
    });
    if (closed || channel.getConnectivityState(true) === TRANSIENT_FAILURE) queueMicrotask(() => call.cancel());
    return invocation;
  };

  const firestore = new Firestore({
    projectId,
    ...(databaseId && { databaseId }),
    // Unless it is told the domain, the client looks for credentials to learn it, even for an emulator.
    ...(emulatorHost && { host: emulatorHost, ssl: false, clientOptions: { universeDomain: 'googleapis.com' } }),
    preferRest: false,
    'grpc.callInvocationTransformer': track,
    // The default grows to two minutes, for which a server that is back would go unnoticed.
    'grpc.max_reconnect_backoff_ms': 2000,
    // Ends a connection that went silent while calls wait on it.
    'grpc.keepalive_time_ms': 30_000,
    'grpc.keepalive_timeout_ms': 10_000,
    // Together these turn off a second layer of retries under the SDK's own, which repeats even a cancelled query.
    gaxServerStreamingRetries: true,
    clientConfig: {
      interfaces: {
        'google.firestore.v1.Firestore': {
          retry_codes: { deadline_exceeded_resource_exhausted_internal_unavailable: [] },
        },
      },
    },
  });

  const backend = firestoreBackend(new Layout(firestore), async (idle) => {
    closed = true;
    for (const call of calls) call.cancel();
    // Only once idle: a query that retries on a terminated client is an unhandled rejection inside the SDK.
    const terminated = idle.then(() => firestore.terminate());
    await waitAtMost(TERMINATE_WAIT_MS, terminated);
  });
  return storeOn(backend);
}

/** The import is inside a `try`, which is how webpack, Turbopack and esbuild know that a package may be absent. */
async function loadFirestore(): Promise<typeof import('firebase-admin/firestore')> {
  try {
    return await import('firebase-admin/firestore');
  } catch (cause) {
    throw driverLoadError(
      'firestore',
      'firebase-admin',
      cause,
      'firebase-admin 14 needs Node 22; on Node 20, install 13.',
    );
  }
}
