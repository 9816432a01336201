import { HindsightError, type HindsightErrorCode, messageOf } from '../../core/errors.js';

/** By SQLSTATE, or by Node's own code. */
const CURES: [code: RegExp, ours: HindsightErrorCode, cure: string][] = [
  [/^28/, 'store_misconfigured', 'Check the user and the password.'],
  [/^3D000$/, 'store_misconfigured', "Check the database's name."],
  [
    /^42501$/,
    'store_misconfigured',
    "Grant the role CREATE on the database, or have a DBA run postgresMigrations() and grant it the schema's tables.",
  ],
  [
    /^(?:42P01|3F000)$/,
    'store_misconfigured',
    'The tables are missing. Check the database and the schema, or let an application that writes make them.',
  ],
  [/^(?:42704|42883)$/, 'store_misconfigured', 'Postgres 13 or later is needed.'],
  [/^(?:42P07|42703)$/, 'store_misconfigured', 'Other tables are in the way. Give the store a schema of its own.'],
  [
    /CERT|^(?:UNABLE_TO_VERIFY|ERR_INVALID_URL$)/,
    'store_misconfigured',
    "Check the URL, and the server's certificate. If its authority is a private one, add sslrootcert=FILE to the URL.",
  ],
  // A local server's socket is missing while it restarts, so this may pass.
  [/^ENOENT$/, 'store_unavailable', "Check the path of the certificate, or of the server's socket."],
  // So may this, during a failover.
  [/^25006$/, 'store_unavailable', 'Connect to the primary server, not a replica, and check that its disk has room.'],
  [/^53100$/, 'store_full', "Free space on the server's disk."],
  [/^XX00[12]$/, 'store_damaged', 'Restore the database from a backup.'],
  [/^(?:22|54)/, 'record_refused', 'Check that the database is in UTF8.'],
];
/** Poolers and the driver give these faults of set-up no code of their own. */
const SET_UP: [message: RegExp, cure: string][] = [
  [
    /authentication failed|no such (?:database|user)|password must be a string/i,
    'Check the user, the password and the database.',
  ],
  [
    /does not support SSL/,
    'Turn TLS on at the server, or on a network that you trust, add sslmode=disable to the URL.',
  ],
  [/tenant(?: or |\/)user .*not found/i, "Check the pooler's region, and the user, which it wants as ROLE.PROJECT."],
  [/^unsupported startup parameter/, 'The pooler cannot pass it on. Take it out of the URL, and set it on the role.'],
  [/^URI malformed/, 'A "%" in the URL must be percent-encoded, as %25.'],
];

/** The messages of Postgres and its driver name the host, the user and the database, and never the password. */
export function postgresError(cause: unknown): HindsightError {
  if (cause instanceof HindsightError) return cause;
  const code = String(Object(cause).code ?? '');
  const said = messageOf(cause) || code;
  const [, ours, cure] = CURES.find(([pattern]) => pattern.test(code)) ?? [];
  if (ours) return new HindsightError(ours, `Postgres: ${said}. ${cure}`, code === 'ERR_INVALID_URL' ? {} : { cause });
  const [, setUp] = SET_UP.find(([pattern]) => pattern.test(said)) ?? [];
  return new HindsightError(
    setUp ? 'store_misconfigured' : 'store_unavailable',
    `Postgres: ${said}. ${setUp ?? 'Check its host and port, and that it is running.'}`,
    { cause },
  );
}
