import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { checkKeys, invalid } from '../../core/input/arguments.js';
import type { AttachedServer, RecallServer, TextQuery } from '../../core/ports/recall-server.js';
import type { Store } from '../../core/ports/store.js';
import { checkDeadline } from '../../core/time.js';
import { Answers } from './answers.js';
import { CLIENT_METHODS, type Client, Connection } from './connection.js';
import { copyingStore } from './copying-store.js';
import { Queue } from './queue.js';
import { Sender } from './sender.js';

const PAGE = 200;

interface VectorizeOptions {
  /** A `HindsightClient` of `@vectorize-io/hindsight-client`. */
  client: Client;
  /** Starts the id of every bank; "genkitx" when absent. Give each store that shares a server its own. */
  bankPrefix?: string;
  /** How long recall, `forget` and `close` wait for the server; 2,000 when absent. */
  deadlineMs?: number;
}

export interface VectorizeServer extends RecallServer {
  /** Queues every memory and tombstone of the store, for what was written or erased without this server. */
  resync(): Promise<void>;
}

/** For `createHindsight({ server })`: a Vectorize Hindsight server answers text recall and `reflect`. */
export function vectorize(options: VectorizeOptions): VectorizeServer {
  checkKeys('vectorize', options, ['client', 'bankPrefix', 'deadlineMs']);
  const { client, bankPrefix = 'genkitx' } = options;
  if (CLIENT_METHODS.some((method) => typeof client?.[method] !== 'function')) {
    throw invalid('client', 'a HindsightClient of @vectorize-io/hindsight-client 0.9.1 or later', client);
  }
  if (typeof bankPrefix !== 'string' || !/^[a-z0-9_-]{1,30}$/.test(bankPrefix)) {
    throw invalid('bankPrefix', '1 to 30 small letters, digits, "-" or "_"', bankPrefix);
  }
  const deadlineMs = checkDeadline(options.deadlineMs);
  let attached: { store: Store; queue: Queue; sender: Sender } | undefined;
  return {
    attach(store: Store, emit: Emit, shortLived = false): AttachedServer {
      const connection = new Connection(client, bankPrefix);
      const queue = new Queue(store, bankPrefix);
      const sender = new Sender(store, queue, connection, emit, shortLived);
      const answers = new Answers(store, queue, connection, deadlineMs);
      attached = { store, queue, sender };
      // An earlier process may have left items behind.
      sender.wake();
      return {
        store: copyingStore(store, queue, sender, deadlineMs),
        recall: (query: TextQuery) => answers.recall(query),
        reflect: (query: TextQuery, ms: number) => answers.reflect(query, ms),
      };
    },

    async resync(): Promise<void> {
      if (!attached) throw new HindsightError('invalid_argument', 'Pass this server to createHindsight before resync.');
      const { store, queue, sender } = attached;
      let after: string | undefined;
      do {
        const page = await store.scan({ after, limit: PAGE });
        const queued = queue.copying(page);
        if (queued.length > 0) await store.apply(queued);
        after = page[PAGE - 1]?.key;
      } while (after);
      sender.wake();
    },
  };
}
