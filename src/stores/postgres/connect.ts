import type { Store } from '../../core/ports/store.js';
import { driverLoadError } from '../drivers.js';
import { type PostgresStoreOptions, storeOnPool } from './postgres-store.js';
import { lacksTls } from './tls.js';

/** A dead connection ends within this time, and gives its place in the pool to a live one. */
const TIMEOUT_MS = 30_000;

/** What is neither a boolean nor a whole number stays text, for the store to refuse by name. */
function optionIn({ searchParams }: URL, name: string): unknown {
  const text = searchParams.get(name) ?? undefined;
  return text !== undefined && /^(?:true|false|0|[1-9]\d*)$/.test(text) ? JSON.parse(text) : text;
}

/** A store with a pool of its own, and the options in the URL's query. Without `creates`, it makes no schema. */
export async function connectPostgres(url: URL, creates: boolean): Promise<Store> {
  const pg = await loadPostgres();
  // pg reads ssl=false as a text, which turns TLS on.
  const connectionString = url.href.replace(/([?&]ssl=)false\b/, (_, name: string) => `${name}0`);
  const pool = new pg.Pool({
    connectionString,
    ...(lacksTls({ connectionString }) && { ssl: { rejectUnauthorized: true } }),
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  const options = {
    pool,
    schema: url.searchParams.get('schema') ?? undefined,
    migrate: optionIn(url, 'migrate'),
    cachedMemories: optionIn(url, 'cachedMemories'),
  };
  return storeOnPool(options as PostgresStoreOptions, { ownsPool: true, creates });
}

/** The import is inside a `try`, which is how webpack, Turbopack and esbuild know that a package may be absent. */
async function loadPostgres(): Promise<typeof import('pg').default> {
  try {
    return (await import('pg')).default;
  } catch (cause) {
    throw driverLoadError('postgres', 'pg', cause, 'Install it again.');
  }
}
