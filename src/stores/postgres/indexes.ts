import type { IndexRow } from '../../memory/search/index/block.js';
import { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { IndexCache } from '../index-cache.js';
import type { Database } from './database.js';

const PAGE = 4096;

interface Followed {
  index: PartitionIndex;
  /** The snapshot that the index is true to: it lacks the transactions that were open then, and all from `next` on. */
  open: string[];
  next: string;
}

interface Changes {
  snapshot: string;
  heads: string | null;
  departed: string[] | null;
}

export function rowsIn(heads: string | null): IndexRow[] {
  const rows = JSON.parse(`[${heads ?? ''}]`) as IndexRow[];
  return rows.sort((a, b) => Number(a.revision > b.revision) - Number(a.revision < b.revision));
}

function followedAt(snapshot: string, index: PartitionIndex): Followed {
  const [, next = '', open = ''] = snapshot.split(':');
  return { index, next, open: open.split(',').filter(Boolean) };
}

/** Brings a partition's index up to date from the database, when it is asked for. */
export class Indexes extends IndexCache<Followed> {
  constructor(private readonly database: Database) {
    super();
  }

  indexOf(partition: string): Promise<Followed> {
    return this.inTurn(partition, () => this.read(partition));
  }

  /** A page at a time. What is written meanwhile is read afterwards, as a change since the first page's snapshot. */
  private async load(partition: string): Promise<Followed> {
    const sql = `SELECT pg_current_snapshot()::text AS snapshot, string_agg(head, ',') AS heads, max(at) AS last
      FROM (SELECT head, at FROM ${this.database.schema}.records WHERE part = $1 AND at > $2 ORDER BY at FETCH FIRST ${PAGE} ROWS WITH TIES) page`;
    let followed: Followed | undefined;
    for (let after = Number.NEGATIVE_INFINITY; ; ) {
      const [page] = await this.database.rows<Changes & { last: number }>(sql, partition, after);
      const { snapshot, heads, last } = page as Changes & { last: number };
      const rows = rowsIn(heads);
      followed ??= followedAt(snapshot, new PartitionIndex());
      followed.index.add(rows);
      if (rows.length < PAGE) return followed;
      after = last;
    }
  }

  /** A serial number would not do: transactions commit in another order than they take their numbers. */
  private async read(partition: string): Promise<Followed> {
    const { database } = this;
    const known = this.held.get(partition) ?? (await this.load(partition));
    // The upper bound is for rows restored from another server, whose numbers mean nothing here.
    const unseen = (table: string, column: string): string => `(
      SELECT ${column} FROM ${database.schema}.${table} WHERE part = $1 AND written >= $2 AND written < pg_snapshot_xmax(pg_current_snapshot())
      ${known.open.length ? `UNION ALL SELECT ${column} FROM ${database.schema}.${table} WHERE part = $1 AND written = ANY($3)` : ''}) unseen`;
    const sql = `(SELECT string_agg(head, ',') FROM ${unseen('records', 'head')}) AS heads, (SELECT array_agg(key) FROM ${unseen('departures', 'key')}) AS departed`;
    const values = [known.next, ...(known.open.length > 0 ? [known.open] : [])];
    const [changes] = await database.rows<Changes>(
      `SELECT pg_current_snapshot()::text AS snapshot, ${sql}`,
      partition,
      ...values,
    );
    const { snapshot, heads, departed } = changes as Changes;
    const rows = rowsIn(heads);
    const present = new Set(rows.map(({ key }) => key));
    const gone = [...new Set(departed)]
      .filter((key) => !present.has(key))
      .map((key): IndexRow => ({ key, at: 0, revision: '0' }));
    const index = known.index;
    index.add([...gone, ...rows]);
    const followed = followedAt(snapshot, index);
    // Numbers go back only on another server, as after a failover that lost writes.
    if (!index.wasteful && BigInt(followed.next) >= BigInt(known.next)) return this.hold(partition, followed);
    this.held.delete(partition);
    return followed;
  }
}
