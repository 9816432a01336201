import type { Firestore } from 'firebase-admin/firestore';
import { HindsightError } from '../../core/errors.js';
import { firestoreError } from './failure.js';

/** Wraps a store's calls on its client, and turns each failure into an error with advice. */
export class ClientCalls {
  closed = false;
  private readonly underWay = new Set<Promise<unknown>>();
  private credentialsLoaded = false;

  constructor(private readonly firestore: Firestore) {}

  async run<T>(during: 'read' | 'write', work: () => Promise<T>): Promise<T> {
    if (this.closed) throw new HindsightError('store_closed', 'The Firestore store is closed. Make a new one.');
    const call = this.credentialsLoaded ? work() : this.loadCredentials().then(work);
    this.underWay.add(call);
    return call
      .catch((error) => Promise.reject(firestoreError(error, during)))
      .finally(() => this.underWay.delete(call));
  }

  idle(): Promise<unknown> {
    return Promise.allSettled(this.underWay);
  }

  /**
   * A first query would load credentials in a promise that the SDK never awaits, and a rejection there ends the
   * process. No public call awaits it, so this uses the client's private pool.
   */
  private async loadCredentials(): Promise<void> {
    const initialize = async (client: { initialize(): unknown }): Promise<unknown> => client.initialize();
    await Object(this.firestore)._clientPool?.run('hindsight', false, initialize);
    this.credentialsLoaded = true;
  }
}
