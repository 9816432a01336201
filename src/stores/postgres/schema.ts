import * as v from 'valibot';
import { HindsightError } from '../../core/errors.js';
import { invalid, options, parseOptions, unchecked } from '../../core/input/schema.js';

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
  (schema: string): string => `
    -- One row for each live memory. Times are milliseconds since 1970, and text is escaped as in JSON.
    CREATE TABLE ${schema}.cases (
      key text COLLATE "C" PRIMARY KEY, revision text COLLATE "C" NOT NULL, tenant text, category text,
      -- Digests: of the two names above, of the shared or private scope, of the caseId, and of the subjects.
      category_key text COLLATE "C" NOT NULL, part text COLLATE "C" NOT NULL, case_key text COLLATE "C" NOT NULL, subjects text NOT NULL,
      kind text NOT NULL, at double precision NOT NULL, undated boolean NOT NULL,
      decision text, decided_by text, policy text, confidence double precision, risk double precision,
      held_out boolean, unit double precision, triage_would text,
      -- The outcome that stands today, and a hash of the one label that it has ever had, or '*'.
      label text, correct boolean, outcome_at double precision, label_hint text COLLATE "C",
      -- JSON: every outcome that it has had, its monitored groups, its facts, who decided, and what that replaced.
      outcomes text, monitored text, facts text, decider text, overruled text
    );
    ALTER TABLE ${schema}.cases ALTER monitored SET STATISTICS 0, ALTER facts SET STATISTICS 0, ALTER decider SET STATISTICS 0;
    CREATE INDEX cases_by_time ON ${schema}.cases (category_key, at, revision);
    CREATE INDEX cases_by_part ON ${schema}.cases (part, at, revision);
    CREATE INDEX cases_by_case ON ${schema}.cases (case_key, at DESC);
    CREATE INDEX cases_by_label ON ${schema}.cases (category_key, label_hint, at, revision) WHERE label_hint IS NOT NULL;
    -- One row for each value of a case's indexed facts, as a digest, and with no fact for each of its subjects.
    CREATE TABLE ${schema}.case_links (
      value text COLLATE "C", at double precision, revision text COLLATE "C", key text COLLATE "C", fact text, label_hint text COLLATE "C",
      PRIMARY KEY (value, at, revision, key)
    );
    CREATE INDEX links_by_label ON ${schema}.case_links (value, label_hint, at, revision, key) WHERE label_hint IS NOT NULL;
    -- Until it is done, a fact may lack links for the cases after last_case.
    CREATE TABLE ${schema}.indexed_facts (
      category_key text COLLATE "C", fact text, done boolean NOT NULL DEFAULT false, last_case text, PRIMARY KEY (category_key, fact)
    );
    -- A cache of large counts, by spans of time. Any row can be deleted.
    CREATE TABLE ${schema}.case_counts (
      scope text COLLATE "C", until double precision, query text COLLATE "C", since double precision NOT NULL, token text NOT NULL,
      counts text, first_at double precision, last_at double precision, last_outcome_at double precision,
      PRIMARY KEY (scope, until, query)
    );
    -- A process of format 1 that is still running would write records without these rows. This is how its writes begin.
    CREATE FUNCTION ${schema}.refuse_format_1() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN RAISE ''This store now has format 2. Upgrade genkitx-hindsight''; END';
    CREATE TRIGGER refuse_format_1 BEFORE INSERT ON ${schema}.records FOR EACH STATEMENT
      WHEN (current_query() ~ '^WITH[[:space:]]+dropped AS') EXECUTE FUNCTION ${schema}.refuse_format_1();
    -- It has a row while the records after this key are still to be migrated.
    CREATE TABLE ${schema}.unmigrated (after_key text COLLATE "C" PRIMARY KEY);
    INSERT INTO ${schema}.unmigrated SELECT '' WHERE EXISTS (SELECT FROM ${schema}.records);`,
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

const MIGRATIONS_OPTIONS = options({ schema: v.optional(unchecked<string>()) });

/** The SQL that brings a schema up to date, for a DBA. It is safe to run again, and from several places at once. */
export function postgresMigrations(given: { schema?: string } = {}): string {
  const schema = quotedSchema(parseOptions('postgresMigrations', MIGRATIONS_OPTIONS, given).schema);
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
