import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { postgresStore } from 'genkitx-hindsight/postgres';
import pg from 'pg';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { startPostgres } from '../../scripts/postgres.js';
import { connectPostgres } from '../../src/stores/postgres/connect.js';
import { scratchFolder } from '../support/scratch.js';
import { direct } from './set-up.js';

const HOST = 'db.example.test';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

/** Reads from a server on loopback under another name, which is never looked up. */
async function read(url: string, query = '', host = HOST) {
  const { connect } = Socket.prototype;
  const spy = vi.spyOn(Socket.prototype, 'connect').mockImplementation(function (port) {
    return connect.call(this, port, '127.0.0.1');
  });
  const store = await connectPostgres(new URL(url.replace('127.0.0.1', host) + query), true);
  return store.get(['a']).finally(() => {
    spy.mockRestore();
    return store.close();
  });
}

describe.skipIf(!direct)('a URL', () => {
  it('goes to another machine in plain text only when told to', async () => {
    const refusal = { code: 'store_misconfigured', message: expect.stringContaining('sslmode=disable') };
    await expect(read(direct)).rejects.toMatchObject(refusal);
    await expect(read(direct, `?host=${HOST}`, 'localhost')).rejects.toMatchObject(refusal);
    for (const query of ['?sslmode=disable', '?ssl=false']) expect(await read(direct, query)).toEqual([undefined]);
    for (const host of ['localhost', '127.0.0.2', '[::1]']) expect(await read(direct, '', host)).toEqual([undefined]);
    vi.stubEnv('PGSSLMODE', 'allow');
    await expect(read(direct)).rejects.toMatchObject(refusal);
    vi.stubEnv('PGSSLMODE', 'disable');
    expect(await read(direct)).toEqual([undefined]);
  });

  it('checks the certificate and its name', { timeout: 120_000 }, async () => {
    const folder = scratchFolder();
    const [cert, key] = [join(folder, 'cert'), join(folder, 'key')];
    const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${HOST} -addext subjectAltName=DNS:${HOST}`;
    execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'pipe' });
    const { url, stop } = await startPostgres({
      tls: { cert: readFileSync(cert, 'utf8'), key: readFileSync(key, 'utf8') },
    });
    onTestFinished(stop);
    await expect(read(url)).rejects.toThrow('sslrootcert=FILE');
    expect(await read(url, `?sslrootcert=${cert}`)).toEqual([undefined]);
    await expect(read(url, `?sslrootcert=${cert}`, 'other.example.test')).rejects.toThrow('altnames');
    expect(await read(url, '?sslmode=no-verify')).toEqual([undefined]);
  });
});

it("refuses a caller's pool that would send plain text to another machine unasked", () => {
  const open = (config) => () => postgresStore({ pool: new pg.Pool(config) });
  for (const config of [{ host: HOST }, { connectionString: `postgres://app@${HOST}/app` }])
    expect(open(config)).toThrow('ssl: true');
  const others = [
    {},
    { host: HOST, ssl: true },
    { host: HOST, ssl: false },
    { host: '/cloudsql/db' },
    { connectionString: `postgres://${HOST}/app?sslmode=verify-full` },
    { connectionString: 'postgres://app@/app?host=/run/postgresql' },
    { connectionString: 'postgres://%2Frun%2Fpostgresql/app' },
  ];
  for (const config of others) expect(open(config)).not.toThrow();
});
