import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { freePort } from './emulator.js';

/** Neither Postgres nor PgBouncer runs as root, and nobody else can read root's home. */
const USER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
const HOME = USER ? '/opt/genkitx-hindsight/postgres' : join(homedir(), '.cache', 'genkitx-hindsight', 'postgres');
const ROLE = { user: 'app', password: 'app-password' };
const ATTEMPTS = 600;

export interface Postgres {
  /** As a role that is no superuser, and may create schemas in its database. */
  url: string;
  adminUrl: string;
  port: number;
  /** Ends the server as a crash would, and starts it again. */
  restart(): Promise<void>;
  stop(): Promise<void>;
}

/** POSTGRES_BIN, or else conda-forge's build with pgvector, which is installed on first use. */
function program(name: string): string {
  const folder = process.env.POSTGRES_BIN ?? join(HOME, 'bin');
  if (!existsSync(join(folder, name))) {
    if (process.env.POSTGRES_BIN) throw new Error(`POSTGRES_BIN names ${folder}, which has no ${name}.`);
    console.error(`Installing Postgres in ${HOME} with micromamba. To use your own, set POSTGRES_BIN.`);
    execFileSync('micromamba', ['create', '-y', '-q', '-p', HOME, '-c', 'conda-forge', 'postgresql', 'pgvector'], {
      stdio: 'inherit',
    });
  }
  return join(folder, name);
}

function ownFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'hindsight-postgres-'));
  if (USER) chownSync(folder, USER.uid, USER.gid);
  return folder;
}

async function run(url: string, statements: readonly string[]): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  for (const statement of statements) await client.query(statement);
  await client.end();
}

/** Resolves, once `url` answers, with what ends the server. */
async function serve(command: string, args: string[], cwd: string, url: string): Promise<() => Promise<void>> {
  const child: ChildProcess = spawn(command, args, { ...USER, cwd, stdio: 'ignore' });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  const kill = (): void => void child.kill('SIGQUIT');
  process.once('exit', kill);
  for (let attempt = 1; ; attempt++) {
    const [result] = await Promise.allSettled([run(url, ['SELECT 1'])]);
    if (result.status === 'fulfilled') break;
    if (attempt === ATTEMPTS || child.exitCode !== null)
      throw new Error(`${command} did not start.`, { cause: result.reason });
    await sleep(100);
  }
  return async (): Promise<void> => {
    process.off('exit', kill);
    kill();
    await exited;
  };
}

/** An empty server on loopback, whose data goes when it stops. Its database `postgres` has no pgvector. */
export async function startPostgres(
  options: { port?: number; tls?: { cert: string; key: string } } = {},
): Promise<Postgres> {
  const port = options.port ?? (await freePort());
  const folder = ownFolder();
  const data = join(folder, 'data');
  execFileSync(program('initdb'), ['-D', data, '-U', 'postgres', '-E', 'UTF8', '--no-locale', '--no-sync'], {
    ...USER,
    cwd: folder,
    stdio: 'pipe',
  });
  writeFileSync(
    join(data, 'pg_hba.conf'),
    'host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n',
  );
  const admin = (database: string): string => `postgres://postgres@127.0.0.1:${port}/${database}`;
  const args = ['-D', data, '-p', String(port), '-h', '127.0.0.1', '-k', ''];
  for (const [name, text] of Object.entries(options.tls ?? {})) {
    const file = join(folder, name);
    writeFileSync(file, text, { mode: 0o600 });
    if (USER) chownSync(file, USER.uid, USER.gid);
    args.push('-c', 'ssl=on', '-c', `ssl_${name}_file=${file}`);
  }
  const start = (): ReturnType<typeof serve> => serve(program('postgres'), args, folder, admin('postgres'));
  let end = await start();
  await run(admin('postgres'), [
    `CREATE ROLE ${ROLE.user} LOGIN PASSWORD '${ROLE.password}'`,
    'CREATE DATABASE app',
    `GRANT CREATE ON DATABASE app, postgres TO ${ROLE.user}`,
  ]);
  // Where Supabase keeps it.
  await run(admin('app'), [
    'CREATE SCHEMA extensions',
    'CREATE EXTENSION vector SCHEMA extensions',
    `GRANT USAGE ON SCHEMA extensions TO ${ROLE.user}`,
  ]);
  return {
    url: `postgres://${ROLE.user}:${ROLE.password}@127.0.0.1:${port}/app`,
    adminUrl: admin('app'),
    port,
    restart: async (): Promise<void> => {
      await end();
      end = await start();
    },
    stop: async (): Promise<void> => {
      await end();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** PgBouncer in transaction mode, with few enough connections that clients must share them. */
export async function startPooler(server: Postgres): Promise<Pick<Postgres, 'url' | 'stop'>> {
  const command = process.env.PGBOUNCER ?? '/usr/sbin/pgbouncer';
  if (!existsSync(command)) throw new Error(`${command} is missing. Install PgBouncer, or name it in PGBOUNCER.`);
  const port = await freePort();
  const folder = ownFolder();
  const settings = {
    listen_addr: '127.0.0.1',
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'scram-sha-256',
    auth_file: 'users',
    pool_mode: 'transaction',
    default_pool_size: 4,
    max_client_conn: 400,
    server_round_robin: 1,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
  writeFileSync(join(folder, 'users'), `"${ROLE.user}" "${ROLE.password}"\n`);
  writeFileSync(
    join(folder, 'pgbouncer.ini'),
    ['[databases]', `* = host=127.0.0.1 port=${server.port}`, '[pgbouncer]', ...lines, ''].join('\n'),
  );
  const url = server.url.replace(`:${server.port}/`, `:${port}/`);
  const end = await serve(command, ['pgbouncer.ini'], folder, url);
  return { url, stop: () => end().finally(() => rmSync(folder, { recursive: true, force: true })) };
}
