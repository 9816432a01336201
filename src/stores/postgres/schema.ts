import { HindsightError } from '../../core/errors.js';
import { checkKeys, invalid } from '../../core/input/arguments.js';

export const DEFAULT_SCHEMA = 'hindsight';
/** "HIND". The first number of every advisory lock, so that none is mistaken for the application's own. */
export const LOCK_CLASS = 0x48494e44;

/** Append only. Each runs once, in order. */
const MIGRATIONS: readonly ((schema: string) => string)[] = [
  (schema: string): string => `
    CREATE TABLE ${schema}.records (
      key text COLLATE "C" PRIMARY KEY,
      head text NOT NULL,
      body text,
      at double precision NOT NULL,
      -- The search partition, and the transaction by which a process finds what others have written to it.
      part text COLLATE "C",
      written xid8 NOT NULL DEFAULT pg_current_xact_id(),
      -- Hashes of words and facts, mixed with the partition's, so that no search reads another tenant's postings.
      terms integer[],
      words real,
      space bigint,
      embedding real[]
    );
    -- ANALYZE would copy samples of these to pg_statistic, where no erasure reaches.
    ALTER TABLE ${schema}.records ALTER head SET STATISTICS 0, ALTER body SET STATISTICS 0, ALTER embedding SET STATISTICS 0;
    CREATE INDEX records_by_write ON ${schema}.records (part, written) WHERE part IS NOT NULL;
    CREATE INDEX records_by_time ON ${schema}.records (part, at) INCLUDE (words) WHERE part IS NOT NULL;
    CREATE INDEX records_by_term ON ${schema}.records USING gin (terms) WITH (gin_pending_list_limit = 256) WHERE terms IS NOT NULL;
    CREATE TABLE ${schema}.tags (
      tag text COLLATE "C", at double precision, revision text COLLATE "C", key text COLLATE "C", measure double precision,
      PRIMARY KEY (tag, at, revision, key) INCLUDE (measure)
    );
    -- Records that left a partition with no tombstone.
    CREATE TABLE ${schema}.departures (
      part text COLLATE "C", key text COLLATE "C", written xid8 NOT NULL DEFAULT pg_current_xact_id(),
      PRIMARY KEY (part, written, key)
    );`,
];

export const SCHEMA_VERSION = MIGRATIONS.length;

/** The name as SQL. */
export function quotedSchema(name: unknown = DEFAULT_SCHEMA): string {
  // Prisma's URLs end in ?schema=public, and Supabase serves that schema's tables to anyone with the project's public key.
  if (name === 'public') {
    throw new HindsightError(
      'invalid_argument',
      'The schema "public" is shared, and some hosts serve it over HTTP. Give the store a schema of its own.',
    );
  }
  if (typeof name === 'string' && /^[a-z_][a-z\d_]{0,62}$/.test(name)) return `"${name}"`;
  throw invalid('schema', 'a name of lower-case letters, digits and underscores', name);
}

/** The SQL that brings a schema up to date, for a DBA. It is safe to run again, and from several places at once. */
export function postgresMigrations(options: { schema?: string } = {}): string {
  checkKeys('postgresMigrations', options, ['schema']);
  const schema = quotedSchema(options.schema);
  const steps = MIGRATIONS.map(
    (
      migration,
      i,
    ) => `  IF NOT EXISTS (SELECT FROM ${schema}.migrations WHERE version = ${i + 1}) THEN${migration(schema)}
    INSERT INTO ${schema}.migrations (version) VALUES (${i + 1});
  END IF;`,
  );
  // The lock has a statement of its own, so that the next one sees what another instance has just made.
  return `BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT pg_advisory_xact_lock(${LOCK_CLASS}, -1);
DO $$ BEGIN
  -- IF NOT EXISTS would need the right to create schemas, even where this one is there.
  IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '${schema.slice(1, -1)}') THEN CREATE SCHEMA ${schema}; END IF;
  CREATE TABLE IF NOT EXISTS ${schema}.migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now());
${steps.join('\n')}
END $$;
COMMIT;
`;
}
