import type { RecallQuery } from '../domain/memory.js';
import type { Emit } from '../events.js';
import type { Candidate, CandidateQuery } from './search.js';
import type { Store } from './store.js';

export type TextQuery = Pick<CandidateQuery, 'partitions' | 'limit' | 'since' | 'except'> &
  Pick<RecallQuery, 'request' | 'where'>;

/** A server that keeps copies of a store's memories and ranks them for itself. */
export interface AttachedServer {
  /** The store, now also sending copies and erasures to the server. */
  store: Store;
  /** Best first, and only memories that the store still has as the server knows them. */
  recall(query: TextQuery): Promise<Candidate[]>;
  reflect(query: TextQuery, deadlineMs: number): Promise<{ text: string; sources: string[] }>;
}

export interface RecallServer {
  /** Called by `createHindsight`. */
  attach(store: Store, emit: Emit, shortLived?: boolean): AttachedServer;
}
