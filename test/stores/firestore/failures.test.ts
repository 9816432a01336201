import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { promisify } from 'node:util';
import { Firestore } from 'firebase-admin/firestore';
import { GoogleError } from 'google-gax';
import { afterEach, expect, it, vi } from 'vitest';
import { driverLoadError } from '../../../src/stores/drivers.js';
import { committed } from '../../../src/stores/firestore/conditional-commit.js';
import { connectFirestore } from '../../../src/stores/firestore/connect.js';
import { firestoreError } from '../../../src/stores/firestore/failure.js';
import { firestoreStore } from '../../../src/stores/firestore/index.js';
import { record } from '../../../src/testing/contract/samples.js';
import { bundled } from '../../support/bundled.js';

const abandon = await bundled(new URL('abandon.ts', import.meta.url));

async function silentServer() {
  const server = createServer((socket) => socket.resume().on('error', () => socket.destroy())).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { server, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

afterEach(() => vi.unstubAllEnvs());

it.each([
  [14, 'No connection established', 'store_unavailable', 'network'],
  [4, 'Deadline exceeded', 'store_unavailable', 'try again'],
  [8, 'Quota exceeded.', 'store_unavailable', 'quota'],
  [16, 'Request had invalid authentication credentials.', 'store_misconfigured', 'gcloud auth'],
  [2, 'Getting metadata from plugin failed with error: invalid_grant', 'store_misconfigured', 'gcloud auth'],
  [7, 'Missing or insufficient permissions.', 'store_misconfigured', 'roles/datastore.user'],
  [5, '', 'store_misconfigured', 'databases create'],
  [9, 'The query requires an index.', 'store_misconfigured', 'firebase deploy --only firestore:indexes'],
  [3, 'The query requires an index.', 'store_misconfigured', 'firebase deploy --only firestore:indexes'],
  [3, 'Request payload size exceeds the limit', 'record_refused', '10 MiB'],
])('names the cure for status %i: %s', (status, said, code, cure) => {
  const cause = Object.assign(new Error(said), { code: status });
  expect(firestoreError(cause, 'write')).toMatchObject({ code, cause, message: expect.stringContaining(cure) });
});

it.each([
  ['no default credentials', ''],
  ['a key file that is not there', '/nonexistent/key.json'],
])('reports %s, with no unhandled rejection', async (_, keyFile) => {
  const { server, host } = await silentServer();
  vi.stubEnv('FIRESTORE_EMULATOR_HOST', '');
  vi.stubEnv('HOME', '/nonexistent');
  vi.stubEnv('GOOGLE_APPLICATION_CREDENTIALS', keyFile);
  const store = firestoreStore({ firestore: new Firestore({ projectId: 'demo-none', host }) });
  const failure = { code: 'store_misconfigured', message: expect.stringContaining('gcloud auth') };
  await expect(store.apply([{ op: 'put', record: record('a') }])).rejects.toMatchObject(failure);
  await expect(store.get([record('a').key])).rejects.toMatchObject(failure);
  server.close();
});

it.concurrent.each(['is silent', 'refuses connections'])('lets the process exit when the server %s', async (how) => {
  const { server, host } = await silentServer();
  if (how !== 'is silent') server.close();
  const env = { ...process.env, FIRESTORE_EMULATOR_HOST: host };
  const { stdout } = await promisify(execFile)(process.execPath, [abandon], { env, timeout: 30_000 });
  expect(stdout.trim()).toBe(Array(5).fill('store_unavailable').join());
  server.close();
});

it('refuses what is not a client, a collection or a project id', async () => {
  const firestore = new Firestore({ projectId: 'demo-none' });
  expect(() => firestoreStore({} as never)).toThrow(/getFirestore/);
  for (const collection of ['', 'a/b', '__x__'])
    expect(() => firestoreStore({ firestore, collection })).toThrow(/path/);
  await expect(connectFirestore('My Project')).rejects.toThrow(/project id/);
});

it('takes a lost race over REST, where every HTTP 400 has one code, for a lost race', async () => {
  const commitFailing = (status, message) =>
    committed({ commit: () => Promise.reject(GoogleError.parseHttpError({ error: { code: 400, status, message } })) });
  const stale = 'the stored version (1741046400000001) does not match the required base version (1741046400000000)';
  expect(await commitFailing('FAILED_PRECONDITION', stale)).toBe(false);
  await expect(commitFailing('INVALID_ARGUMENT', 'The value is too large.')).rejects.toThrow('too large');
});

it('tells a driver that is not installed from one that does not load on this Node', () => {
  const said = (message) => driverLoadError('firestore', 'firebase-admin', new Error(message), 'Install 13.').message;
  expect(said("Cannot find package 'firebase-admin' imported from /app")).toContain('npm install firebase-admin');
  expect(said("Cannot find module '@google-cloud/firestore'")).toMatch(/on Node \d+\..*Install 13/);
});
