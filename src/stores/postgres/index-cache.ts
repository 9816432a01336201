import { LRUCache } from 'lru-cache';
import type { IndexRow } from '../../search/index/block.js';
import { PartitionIndex } from '../../search/index/partition-index.js';
import type { Database } from './database.js';

const MOST_BYTES = 512 * 2 ** 20;
const MOST_PARTITIONS = 4096;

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

/** The indexes of the partitions that this process has searched lately, each brought up to date when it is asked for. */
export class IndexCache {
  private readonly followed = new LRUCache<string, Followed>({ max: MOST_PARTITIONS, maxSize: MOST_BYTES });
  private readonly reading = new Map<string, { now: Promise<PartitionIndex>; next?: Promise<PartitionIndex> }>();

  constructor(private readonly database: Database) {}

  sizeOf(partition: string): number | undefined {
    const index = this.followed.get(partition)?.index;
    return index && index.size - index.replacedRows;
  }

  drop(partition: string): void {
    this.followed.delete(partition);
  }

  clear(): void {
    this.followed.clear();
  }

  /** A read that is under way may predate the caller's own write, so all who come during it share the one after. */
  indexOf(partition: string): Promise<PartitionIndex> {
    const under = this.reading.get(partition);
    if (under) {
      under.next ??= Promise.allSettled([under.now]).then(() => this.indexOf(partition));
      return under.next;
    }
    const now = this.read(partition).finally(() => this.reading.delete(partition));
    this.reading.set(partition, { now });
    return now;
  }

  /** A serial number would not do: transactions commit in another order than they take their numbers. */
  private async read(partition: string): Promise<PartitionIndex> {
    const { database } = this;
    const known = this.followed.get(partition);
    // The upper bound is for rows restored from another server, whose numbers mean nothing here.
    const unseen = (table: string, column: string): string => `(
      SELECT ${column} FROM ${database.schema}.${table} WHERE part = $1 AND written >= $2 AND written < pg_snapshot_xmax(pg_current_snapshot())
      ${known?.open.length ? `UNION ALL SELECT ${column} FROM ${database.schema}.${table} WHERE part = $1 AND written = ANY($3)` : ''}) unseen`;
    const sql = known
      ? `(SELECT string_agg(head, ',') FROM ${unseen('records', 'head')}) AS heads, (SELECT array_agg(key) FROM ${unseen('departures', 'key')}) AS departed`
      : `(SELECT string_agg(head, ',') FROM ${database.schema}.records WHERE part = $1) AS heads, NULL AS departed`;
    const values = known ? [known.next, ...(known.open.length > 0 ? [known.open] : [])] : [];
    const [changes] = await database.rows<Changes>(
      `SELECT pg_current_snapshot()::text AS snapshot, ${sql}`,
      partition,
      ...values,
    );
    const { snapshot, heads, departed } = changes as Changes;
    const [, next = '', open = ''] = snapshot.split(':');
    const rows = rowsIn(heads);
    const present = new Set(rows.map(({ key }) => key));
    const gone = [...new Set(departed)]
      .filter((key) => !present.has(key))
      .map((key): IndexRow => ({ key, at: 0, revision: '0' }));
    const index = known?.index ?? new PartitionIndex();
    index.add([...gone, ...rows]);
    const size = Math.min(index.bytes, MOST_BYTES * 0.9) | 0;
    // Numbers go back only on another server, as after a failover that lost writes.
    if (index.wasteful || BigInt(next) < BigInt(known?.next ?? 0)) this.followed.delete(partition);
    else this.followed.set(partition, { index, next, open: open.split(',').filter(Boolean) }, { size });
    return index;
  }
}
