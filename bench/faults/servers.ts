import { Firestore } from 'firebase-admin/firestore';
import pg from 'pg';
import { startEmulator } from '../../scripts/emulator.js';
import { startPostgres } from '../../scripts/postgres.js';
import type { StoredRecord } from '../../src/core/records/record.js';
import { recordFromDocument } from '../../src/stores/firestore/document.js';

export const projectId = 'demo-faults';

/** A primary store's server. */
export interface Server {
  host: string;
  /** The environment of a worker that reaches it through a proxy. */
  through(proxy: string): NodeJS.ProcessEnv;
  /** Every record, read past the proxy and the package's store. */
  records(): Promise<StoredRecord[]>;
  stop(): Promise<void>;
}

export async function firestoreServer(): Promise<Server> {
  const { host, stop } = await startEmulator({ longLived: true });
  const through = (proxy: string): NodeJS.ProcessEnv => ({
    FIRESTORE_EMULATOR_HOST: proxy,
    METADATA_SERVER_DETECTION: 'none',
  });
  return {
    host,
    stop,
    through: (proxy: string) => ({ ...through(proxy), HINDSIGHT_STORE: `firestore://${projectId}` }),
    async records(): Promise<StoredRecord[]> {
      Object.assign(process.env, through(host));
      const firestore = new Firestore({ projectId });
      const { docs } = await firestore.collectionGroup('hindsightRecords').get();
      await firestore.terminate();
      return docs.flatMap((doc) => recordFromDocument(doc) ?? []);
    },
  };
}

export async function postgresServer(): Promise<Server> {
  const server = await startPostgres();
  const { host } = new URL(server.url);
  return {
    host,
    stop: () => server.stop(),
    through: (proxy: string) => ({ HINDSIGHT_STORE: server.url.replace(host, proxy) }),
    async records(): Promise<StoredRecord[]> {
      const pool = new pg.Pool({ connectionString: server.url });
      const { rows } = await pool.query('SELECT head, body FROM hindsight.records').finally(() => pool.end());
      return rows.map(({ head, body }) => ({ ...JSON.parse(head), body }));
    },
  };
}
