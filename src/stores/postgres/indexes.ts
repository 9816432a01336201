import type { IndexRow } from '../../memory/search/index/block.js';
import type { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { IndexCache } from '../index-cache.js';
import { distinctRows, type Lookup, loadWorkingSet, wantedTerms } from '../working-set.js';
import type { Database } from './database.js';

/** A process that is further behind than this loads its index again. */
const MOST_CHANGES = 4096;
/** A lookup for no more rows than this is one for rare terms. */
const FEW_ROWS = 50;

interface IndexAtSnapshot {
  index: PartitionIndex;
  /** The `pg_snapshot` that the index reflects. */
  snapshot: string;
}

interface SnapshotChanges {
  snapshot: string;
  heads: string | null;
  departed: string[] | null;
}

/** The rows whose `head` a query selects. */
export async function selectHeads(database: Database, sql: string, ...values: unknown[]): Promise<IndexRow[]> {
  return (await database.rows<{ head: string }>(sql, ...values)).map(({ head }) => JSON.parse(head) as IndexRow);
}

/** The SQL conditions of a lookup, for a partition in $1 and its times in $2 and $3. They hold numbers only. */
export function conditions(partition: string, lookup: Lookup): string {
  const { drawBelow = 1 } = lookup;
  return [
    'part = $1 AND at BETWEEN $2 AND $3 AND words IS NOT NULL',
    ...wantedTerms(partition, lookup).map((list) => `terms && '{${list}}'`),
    ...(drawBelow < 1
      ? [
          `key < '${Math.ceil(drawBelow * 2 ** 32)
            .toString(16)
            .padStart(8, '0')}'`,
        ]
      : []),
  ].join(' AND ');
}

export function lookUp(database: Database, partition: string, lookup: Lookup): Promise<IndexRow[]> {
  const { since = -Infinity, until = Infinity, terms = [], drawBelow, limit } = lookup;
  // "+ 0" keeps the planner from walking the whole partition by time in search of a few rows.
  const order = (terms.length > 0 && limit <= FEW_ROWS) || drawBelow !== undefined ? 'at + 0' : 'at';
  const sql = `SELECT head FROM ${database.schema}.records WHERE ${conditions(partition, lookup)} ORDER BY ${order} DESC LIMIT $4`;
  return selectHeads(database, sql, partition, since, until, limit);
}

/** The first transaction that a snapshot has not seen begin, and the earlier ones that were still open. */
function unseenBy(snapshot: string): { next: string; open: string[] } {
  const [, next = '', open = ''] = snapshot.split(':');
  return { next, open: open.split(',').filter(Boolean) };
}

/** Brings a partition's index up to date from the database, when it is asked for. */
export class PostgresIndexes extends IndexCache<IndexAtSnapshot> {
  constructor(private readonly database: Database) {
    super();
  }

  indexOf(partition: string, size: number): Promise<IndexAtSnapshot> {
    const read = async (): Promise<IndexAtSnapshot> => {
      const known = this.held.get(partition);
      const isUsable = known && known.index.currentRows <= size && !known.index.wasteful;
      const followed = isUsable && (await this.follow(partition, known));
      return this.hold(partition, followed || (await this.load(partition, size)));
    };
    return this.inTurn(partition, read);
  }

  /** What is written meanwhile is read by the next call, as a change since the snapshot. */
  private async load(partition: string, size: number): Promise<IndexAtSnapshot> {
    const { database } = this;
    const sql = `SELECT pg_current_snapshot()::text AS snapshot, count(words)::integer AS total FROM ${database.schema}.records WHERE part = $1`;
    const [{ snapshot = '', total = 0 } = {}] = await database.rows<{ snapshot: string; total: number }>(
      sql,
      partition,
    );
    return { snapshot, index: await loadWorkingSet(size, total, (lookup) => lookUp(database, partition, lookup)) };
  }

  /** A serial number would not do: transactions commit in another order than they take their numbers. */
  private async follow(partition: string, known: IndexAtSnapshot): Promise<IndexAtSnapshot | undefined> {
    const { database } = this;
    const { next, open } = unseenBy(known.snapshot);
    // The upper bound is for rows restored from another server, whose numbers mean nothing here.
    const unseen = (table: string, column: string): string => `(
      SELECT ${column} FROM ${database.schema}.${table} WHERE part = $1 AND written >= $2 AND written < pg_snapshot_xmax(pg_current_snapshot())
      ${open.length ? `UNION ALL SELECT ${column} FROM ${database.schema}.${table} WHERE part = $1 AND written = ANY($3)` : ''} LIMIT ${MOST_CHANGES}) unseen`;
    const sql = `SELECT pg_current_snapshot()::text AS snapshot, (SELECT string_agg(head, ',') FROM ${unseen('records', 'head')}) AS heads,
      (SELECT array_agg(key) FROM ${unseen('departures', 'key')}) AS departed`;
    const [changes] = await database.rows<SnapshotChanges>(sql, partition, next, ...(open.length > 0 ? [open] : []));
    const { snapshot, heads, departed } = changes as SnapshotChanges;
    const rows = distinctRows(JSON.parse(`[${heads ?? ''}]`) as IndexRow[]);
    const gone = (departed ?? []).map((key): IndexRow => ({ key, at: 0, revision: '0' }));
    // Numbers go back only on another server, as after a failover that lost writes.
    if (gone.length + rows.length >= MOST_CHANGES || BigInt(unseenBy(snapshot).next) < BigInt(next)) return undefined;
    known.index.add([...gone, ...rows]);
    return { index: known.index, snapshot };
  }
}
