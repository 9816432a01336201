import { cumsum, group, sum } from 'd3-array';
import { waitAtMost } from '../../core/time.js';
import { Block } from '../../memory/search/index/block.js';
import { WORKING_SET } from '../working-set.js';
import { committed, ifUnchanged } from './conditional-commit.js';
import { type FirestoreIndexes, TAIL_FIELDS, type TailRow, tailRow } from './indexes.js';
import type { Layout } from './layout.js';
import { indexedDimensions, vectorFields } from './nearest.js';
import { fullnessOf, onShelves, readShelf, readShelves, reshelve, shelfVersions, shelving } from './shelves.js';

/** A tail (the records that are in no block yet) of this length is compacted. */
export const TAIL_ROWS = 64;
/** One row in so many checks its tail. By chance, because a process may live for a single write. */
const CHECK_EVERY = 8;
const MOST_ROWS = 400;
/** The numbers of all the vectors that one compaction puts in the vector index: about 1.8 MB of its commit. */
const MOST_DIMENSIONS = 160_000;
/** A shelf and its vectors take up to 1.8 MB, and a commit up to 10 MiB. */
const MOST_SHELVES = 4;
/** Long enough for a usual compaction, since a serverless instance may be frozen once it has answered. */
const WAIT_MS = 500;
/** After this a compaction is taken to hang on a dead connection, and another may start. */
const STUCK_MS = 10_000;

function tailRows(): number {
  return Math.min(TAIL_ROWS, WORKING_SET.rows / 10);
}

interface Compaction {
  done: Promise<unknown>;
  progress: { at: number; again: boolean };
}

/** Moves records from the tails to the shelves. A compaction that fails or loses a race leaves them for the next one. */
export class Compactor {
  private readonly running = new Map<string, Compaction>();

  constructor(
    private readonly layout: Layout,
    private readonly indexes: FirestoreIndexes,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Called with the partition of each row that was written. Never rejects. */
  async afterWrite(partitions: readonly string[]): Promise<void> {
    const written = [...group(partitions, String)];
    const due = written.filter(([, rows]) => Math.random() * CHECK_EVERY < rows.length);
    if (due.length > 0) await waitAtMost(WAIT_MS, Promise.all(due.map(([partition]) => this.start(partition))));
  }

  start(partition: string): Promise<unknown> {
    const running = this.running.get(partition);
    if (running && performance.now() - running.progress.at < STUCK_MS) {
      running.progress.again = true;
      return running.done;
    }
    const progress = { at: performance.now(), again: true };
    const done = this.drain(partition, progress)
      .catch(this.onFailure)
      .finally(() => {
        if (this.running.get(partition)?.progress === progress) this.running.delete(partition);
      });
    this.running.set(partition, { done, progress });
    return done;
  }

  /** For upkeep: compacts the tail, and throws on a failure. Returns the number of rows that it moved. */
  async finish(partition: string): Promise<number> {
    await this.running.get(partition)?.done;
    return this.drain(partition, { at: performance.now(), again: true });
  }

  idle(): Promise<unknown> {
    return Promise.all([...this.running.values()].map(({ done }) => done));
  }

  private async drain(partition: string, progress: Compaction['progress']): Promise<number> {
    let moved = 0;
    while (progress.again) {
      Object.assign(progress, { at: performance.now(), again: false });
      const { count } = (await this.layout.tail(partition).orderBy('written', 'desc').count().get()).data();
      if (count < tailRows()) continue;
      const compacted =
        (await compact(this.layout, partition, await this.indexes.heldTail(partition))) ||
        (await compact(this.layout, partition, await oldestRows(this.layout, partition)));
      if (compacted > 0 && count - compacted >= tailRows()) progress.again = true;
      moved += compacted;
    }
    return moved;
  }
}

async function oldestRows(layout: Layout, partition: string): Promise<TailRow[]> {
  const tail = layout.tail(partition).orderBy('written').limit(MOST_ROWS);
  const { docs } = await tail.select(...TAIL_FIELDS).get();
  // A migration has yet to reach those with a `type`.
  return docs.filter((doc) => !doc.get('type')).map(tailRow);
}

/**
 * Writes blocks and clears their records' marks in one commit, which fails if any of those records has changed. So a
 * block holds only versions that were current as it was written, and a later block or the tail is always newer.
 */
async function compact(layout: Layout, partition: string, tail: readonly TailRow[]): Promise<number> {
  if (tail.length < tailRows()) return 0;
  const head = await layout.partitions.doc(partition).get();
  const last = shelfVersions(head).length - 1;
  const open = last < 0 ? [] : await readShelf(layout, head, last);
  const oldest = tail.slice(0, MOST_ROWS).map(({ row }) => row);
  const rows = oldest.slice(0, cumsum(oldest, indexedDimensions).filter((all) => all <= MOST_DIMENSIONS).length);
  const shelves = onShelves([...open, ...Block.of(rows)]).slice(0, MOST_SHELVES);
  const added = shelves.flat().slice(open.length);
  const moved = sum(added, ({ size }) => size);
  const fullness = (head.get('fullness') ?? 0) + fullnessOf(added);

  const { FieldValue } = layout.sdk;
  const batch = shelving(layout, head, Math.max(last, 0), shelves, { fullness });
  const compacted = { unsealed: FieldValue.delete(), shelves: FieldValue.arrayUnion(partition) };
  for (const each of tail.slice(0, moved))
    ifUnchanged(batch, each, { ...compacted, ...vectorFields(layout, partition, each.row) });
  if (!(await committed(batch))) return 0;
  if (fullness > 1) {
    const full = await head.ref.get();
    await reshelve(layout, full, await readShelves(layout, full));
  }
  return moved;
}
