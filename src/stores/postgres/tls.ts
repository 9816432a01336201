import { BlockList, isIP } from 'node:net';
import type { PoolConfig } from 'pg';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** A placeholder for the host of a URL that has none, which `URL` cannot read after a user's name. */
const NO_HOST = 'no-host.invalid';

export interface Target {
  host: string;
  database: string;
  /** Whether the settings say to use TLS, or not to. */
  saysTls: boolean;
}

/** Where `pg` connects. As in `pg`, a URL's query overrides the rest of it, and the URL overrides the environment. */
export function connectionTarget({ connectionString, host, database, ssl }: PoolConfig): Target {
  const { PGHOST, PGDATABASE = '', PGSSLMODE = '' } = process.env;
  const said = ssl !== undefined || /^(?:disable|prefer|require|verify-ca|verify-full|no-verify)$/.test(PGSSLMODE);
  if (!connectionString)
    return { host: host || PGHOST || 'localhost', database: database || PGDATABASE, saysTls: said };
  const text = connectionString.replace('@/', `@${NO_HOST}/`);
  // pg takes a path for a socket, and reports a URL that it cannot read when it connects.
  if (!URL.canParse(text)) return { host: '/', database: text.startsWith('/') ? text : '', saysTls: said };
  const { protocol, hostname, pathname, searchParams } = new URL(text);
  const named = hostname
    .replace(NO_HOST, '')
    .replace(/^\[|\]$/g, '')
    .replace(/%2f/gi, '/');
  return {
    host: protocol === 'socket:' ? pathname : searchParams.getAll('host').at(-1) || named || PGHOST || 'localhost',
    database: pathname.slice(1) || PGDATABASE,
    saysTls: said || ['ssl', 'sslmode', 'sslrootcert', 'sslcert', 'sslkey'].some((name) => searchParams.get(name)),
  };
}

/** True where `pg` would send plain text to another machine, and nobody has asked for that. */
export function lacksTls(config: PoolConfig): boolean {
  const { host, saysTls } = connectionTarget(config);
  if (saysTls || host.startsWith('/') || host.toLowerCase() === 'localhost') return false;
  return !LOOPBACK.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
}
