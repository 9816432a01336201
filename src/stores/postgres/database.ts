import type { Pool, PoolClient, QueryResultRow } from 'pg';
import { HindsightError } from '../../core/errors.js';
import type { MigrationProgress, OnMigrationProgress } from '../../core/ports/store.js';
import { type Migration, migrateIfSmall, runMigration } from '../migration.js';
import { postgresError } from './failure.js';
import { postgresMigration } from './migration.js';
import { postgresMigrations, quotedSchema, SCHEMA_VERSION } from './schema.js';

/**
 * One schema, reached through the user's pool. Nothing outlasts a transaction (no named statement, session setting or
 * session lock), so a pooler in transaction mode may hand each one to another connection.
 */
export class Database {
  readonly schema: string;
  /** The schema that pgvector is in, as SQL, where it is installed. */
  vectorSchema?: string;
  closed = false;
  private ready?: Promise<void>;

  constructor(
    private readonly pool: Pool,
    private readonly name: string,
    /** What it may do to the schema. */
    private readonly may: { create: boolean; upgrade: boolean },
  ) {
    this.schema = quotedSchema(name);
  }

  async rows<Row extends QueryResultRow>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return this.using(async (client) => (await client.query<Row>(sql, values)).rows);
  }

  async using<T>(work: (client: PoolClient) => Promise<T>): Promise<T> {
    this.ready ??= this.open().catch((error: unknown) => {
      this.ready = undefined;
      throw error;
    });
    await this.ready;
    return this.borrowing(work);
  }

  /** The next query makes or migrates the schema, as the first did. */
  checkAgain(): void {
    this.ready = undefined;
  }

  async migrate(onProgress?: OnMigrationProgress): Promise<MigrationProgress> {
    const migration = await this.borrowing((client) => this.prepare(client));
    return migration ? runMigration(migration, onProgress) : { done: 0, total: 0 };
  }

  private async open(): Promise<void> {
    const migration = await this.borrowing((client) => this.prepare(client));
    if (migration) await migrateIfSmall(migration, `The schema ${this.schema}`);
  }

  private async borrowing<T>(work: (client: PoolClient) => Promise<T>): Promise<T> {
    if (this.closed) throw new HindsightError('store_closed', 'The Postgres store is closed. Make a new one.');
    try {
      const client = await this.pool.connect();
      let broken: Error | boolean = false;
      // With no listener, a connection that drops while it is borrowed ends the process.
      const onError = (error: Error): void => {
        broken = error;
      };
      client.on('error', onError);
      try {
        return await work(client);
      } catch (error) {
        // It must not go back to the pool inside a transaction.
        if (error instanceof HindsightError) await client.query('ROLLBACK').catch(onError);
        else broken = true;
        throw error;
      } finally {
        client.release(broken);
        if (!broken) client.off('error', onError);
      }
    } catch (error) {
      throw postgresError(error);
    }
  }

  /** Makes a missing schema, and returns what an older one needs. One that is up to date needs no right to change it. */
  private async prepare(client: PoolClient): Promise<Migration | undefined> {
    const { rows } = await client.query<{ made: boolean; vector: string | null }>(
      `SELECT to_regclass($1) IS NOT NULL AS made, (SELECT extnamespace::regnamespace::text FROM pg_extension
       WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE')) AS vector`,
      [`${this.schema}.migrations`],
    );
    this.vectorSchema = rows[0]?.vector ?? undefined;
    const sql = `SELECT max(version) AS version FROM ${this.schema}.migrations`;
    const version = Number(rows[0]?.made ? (await client.query(sql)).rows[0]?.version : 0);
    if (version > SCHEMA_VERSION) {
      throw new HindsightError(
        'newer_format',
        `The schema ${this.schema} has version ${version}, and this release reads versions up to ${SCHEMA_VERSION}. Upgrade genkitx-hindsight.`,
      );
    }
    const upgrade = version < SCHEMA_VERSION ? postgresMigrations({ schema: this.name }) : undefined;
    const migration = postgresMigration((work) => this.borrowing(work), this.schema, upgrade);
    if (!upgrade) return (await client.query(`SELECT FROM ${this.schema}.unmigrated`)).rowCount ? migration : undefined;
    if (version > 0 && this.may.upgrade) return migration;
    if (version > 0) {
      throw new HindsightError(
        'migration_needed',
        `The schema ${this.schema} has an earlier format, and migrate is false. Have the SQL of postgresMigrations() run, and then "npx genkitx-hindsight migrate".`,
      );
    }
    if (!this.may.create) {
      throw new HindsightError(
        'store_misconfigured',
        `The database has no store of this version in the schema ${this.schema}. Check both names. An import or the application makes it, as does the SQL of postgresMigrations().`,
      );
    }
    await client.query(upgrade);
    // An earlier release may have made the schema first.
    return this.prepare(client);
  }
}
