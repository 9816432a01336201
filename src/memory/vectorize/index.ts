import * as v from 'valibot';
import { HindsightError } from '../../core/errors.js';
import type { Emit } from '../../core/events.js';
import { type Input, options, parseOptions, satisfying } from '../../core/input/schema.js';
import { forwarding } from '../../core/ports/forwarding.js';
import type { AttachedServer, RecallServer, TextQuery } from '../../core/ports/recall-server.js';
import type { Durability, Erasure, ErasureResult, Store, Write } from '../../core/ports/store.js';
import { keyOf } from '../../core/records/writes.js';
import { DEADLINE_MS, within } from '../../core/time.js';
import { Answers } from './answers.js';
import { CLIENT_METHODS, type Client, ServerConnection } from './connection.js';
import { Queue } from './queue.js';
import { Sender } from './sender.js';

const PAGE = 200;

const CLIENT = satisfying<Client>('a HindsightClient of @vectorize-io/hindsight-client 0.9.1 or later', (client) =>
  CLIENT_METHODS.every((method) => typeof client?.[method] === 'function'),
);
const PREFIX = v.pipe(v.string(), v.regex(/^[a-z0-9_-]{1,30}$/, 'must be 1 to 30 small letters, digits, "-" or "_".'));

const OPTIONS = options({
  /** A `HindsightClient` of `@vectorize-io/hindsight-client`. */
  client: CLIENT,
  /** Starts the id of every bank; "genkitx" when absent. Give each store that shares a server its own. */
  bankPrefix: v.optional(PREFIX, 'genkitx'),
  /** How long recall, `forget` and `close` wait for the server; 2,000 when absent. */
  deadlineMs: DEADLINE_MS,
});

export interface VectorizeServer extends RecallServer {
  /** Queues every memory and tombstone of the store, for what was written or erased without this server. */
  resync(): Promise<void>;
}

/** For `createHindsight({ server })`: a Vectorize Hindsight server answers text recall and `reflect`. */
export function vectorize(given: Input<typeof OPTIONS>): VectorizeServer {
  const { client, bankPrefix, deadlineMs } = parseOptions('vectorize', OPTIONS, given);
  let attached: { store: Store; queue: Queue; sender: Sender } | undefined;
  return {
    attach(store: Store, emit: Emit, shortLived = false): AttachedServer {
      const connection = new ServerConnection(client, bankPrefix);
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

/** The store, with each memory and each erasure also queued for the server. */
function copyingStore(store: Store, queue: Queue, sender: Sender, deadlineMs: number): Store {
  return {
    ...forwarding(store),

    async apply(writes: readonly Write[]): Promise<Durability> {
      const queued = queue.copying(writes.flatMap((write) => ('record' in write ? write.record : [])));
      const stored = await store.apply([...writes, ...queued]);
      if (queued.length > 0) sender.wake();
      return stored;
    },

    async erase(erasure: Erasure): Promise<ErasureResult> {
      const result = await store.erase(erasure);
      // Queued second, so that the sender finds tombstones. If this fails, so does the call, and it can be made again.
      const queued = queue.erasing(erasure.owner);
      if ((await store.apply([queued])) === 'outbox') {
        sender.wake();
        return { ...result, pending: result.pending + 1 };
      }
      await within(deadlineMs, sender.flush(), () => undefined);
      const [waiting] = await store.get([keyOf(queued)]);
      return waiting ? { ...result, pending: result.pending + Math.max(1, (await queue.size()).pending) } : result;
    },

    async flush(): Promise<{ pending: number; setAside: number }> {
      const { pending = 0, setAside = 0 } = (await store.flush?.()) ?? {};
      await sender.flush();
      const own = await queue.size();
      return { pending: pending + own.pending, setAside: setAside + own.setAside };
    },

    close: (): Promise<void> => sender.close(deadlineMs).finally(() => store.close()),
  };
}
