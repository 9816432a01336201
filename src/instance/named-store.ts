import { HindsightError } from '../core/errors.js';
import type { Store } from '../core/ports/store.js';
import { digest } from '../core/records/digest.js';
import { withFallback } from '../stores/fallback/with-fallback.js';
import { lazyStore } from '../stores/lazy-store.js';
import { localStore, storeInDefaultFolder } from '../stores/local/local-store.js';

interface Remote {
  /** Names its outbox. Each has its own, or a change of HINDSIGHT_STORE would deliver one's writes into another. */
  id: string;
  open(): Promise<Store>;
}

function firestoreAt(address: string): Remote {
  const name = address.replace(/\/(?:\(default\))?$/, '');
  return {
    id: `${name.replaceAll(':', '_').replace('/', '+')}${process.env.FIRESTORE_EMULATOR_HOST ? '@emulator' : ''}`,
    open: async () => (await import('../stores/firestore/connect.js')).connectFirestore(name),
  };
}

function postgresAt(name: string, creates: boolean): Remote {
  const url = URL.canParse(name) ? new URL(name) : undefined;
  // A "#", "/" or "?" in a password moves the rest of it into parts of the URL that messages would name.
  if (!url || `${url.pathname}${url.hash}${[...url.searchParams.keys()]}`.includes('@')) {
    throw new HindsightError(
      'invalid_argument',
      'This postgres:// URL cannot be read. Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of @ / # ? in the password percent-encoded.',
    );
  }
  const { host, pathname, username, searchParams } = url;
  return {
    // A pooler tells projects apart by the user's name.
    id: `postgres-${digest(host, pathname, username, ...['host', 'schema'].map((each) => searchParams.get(each) ?? '')).slice(0, 12)}`,
    open: async () => (await import('../stores/postgres/connect.js')).connectPostgres(url, creates),
  };
}

/** False for a URL, and for a mistyped one, which must not become a file with a password in its name. */
export function isPath(name: string): boolean {
  return !/:\/\/|\b(?:firestore|postgres(?:ql)?):/i.test(name);
}

/** The store that a path or a URL names. A remote one gets a local fallback. Without `creates`, no tables are made. */
export function namedStore(
  name: string | undefined,
  deadlineMs: number,
  outbox: (file: string) => Store = storeInDefaultFolder,
  creates = true,
): Store {
  if (name === undefined || isPath(name)) return localStore({ path: name });
  const [, scheme, rest = ''] = /^([a-z][a-z\d+.-]+):\/\/(.*)$/is.exec(name) ?? [];
  if (scheme === undefined) {
    throw new HindsightError(
      'invalid_argument',
      "A store's URL starts with its scheme and two slashes, with no quotes, as in firestore://PROJECT or postgres://HOST/DATABASE.",
    );
  }
  const isPostgres = /^postgres(?:ql)?$/i.test(scheme);
  // The rest of a URL may hold a password, so no message repeats it.
  if (
    !isPostgres &&
    (scheme.toLowerCase() !== 'firestore' || !/^[a-z\d][\w.:-]*(?:\/(?:[a-z\d-]*|\(default\)))?$/i.test(rest))
  ) {
    throw new HindsightError(
      'invalid_argument',
      `This ${scheme}:// URL names no store. Use a file's path, a postgres:// URL, firestore://PROJECT, or firestore://PROJECT/DATABASE.`,
    );
  }
  const keySource = !isPostgres && process.env.FIRESTORE_EMULATOR_HOST ? 'emulator' : 'required';
  const { id, open } = isPostgres ? postgresAt(name, creates) : firestoreAt(rest);
  return withFallback(lazyStore(open, keySource), outbox(`outbox-${id}.db`), { deadlineMs });
}
