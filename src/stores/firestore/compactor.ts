import { checkFormat } from '../../core/records/record.js';
import { Block } from '../../search/index/block.js';
import { ROW_FIELDS, rowOf } from './document.js';
import type { Layout } from './layout.js';
import { indexedDimensions, vectorFields } from './nearest.js';
import { committed, waitAtMost } from './race.js';
import { fitsShelf, readShelf, shelving, versionsOf } from './shelves.js';

/** A tail of this length is sealed. */
export const TAIL_ROWS = 64;
/** One row in so many checks its tail. By chance, because a process may live for a single write. */
const CHECK_EVERY = 8;
const SEAL_ROWS = 400;
/** The numbers of all the vectors that one seal puts in the vector index: about 1.8 MB of its commit. */
const SEAL_DIMENSIONS = 160_000;
/** A shelf and its vectors take up to 1.8 MB, and a commit up to 10 MiB. */
const SEAL_SHELVES = 4;
/** Long enough for a usual seal, since a serverless instance may be frozen once it has answered. */
const WAIT_MS = 500;
/** After this a seal is taken to hang on a dead connection, and another may start. */
const STUCK_MS = 10_000;

interface Sealing {
  done: Promise<void>;
  progress: { at: number; again: boolean };
}

/** Moves records from the tails into blocks. A seal that fails or loses a race leaves them for the next one. */
export class Sealer {
  private readonly running = new Map<string, Sealing>();

  constructor(
    private readonly layout: Layout,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Takes the partition of each row that was written. Never rejects. */
  async afterWrite(partitions: readonly string[]): Promise<void> {
    const rows = new Map<string, number>();
    for (const partition of partitions) rows.set(partition, (rows.get(partition) ?? 0) + 1);
    const due = [...rows].filter(([, count]) => Math.random() * CHECK_EVERY < count);
    if (due.length > 0) await waitAtMost(WAIT_MS, Promise.all(due.map(([partition]) => this.start(partition))));
  }

  start(partition: string): Promise<void> {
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

  idle(): Promise<unknown> {
    return Promise.all([...this.running.values()].map(({ done }) => done));
  }

  private async drain(partition: string, progress: Sealing['progress']): Promise<void> {
    while (progress.again) {
      Object.assign(progress, { at: performance.now(), again: false });
      const { count } = (await this.layout.tail(partition).orderBy('written', 'desc').count().get()).data();
      if (count < TAIL_ROWS) continue;
      const sealed = await seal(this.layout, partition);
      if (sealed > 0 && count - sealed >= TAIL_ROWS) progress.again = true;
    }
  }
}

/**
 * Writes blocks and clears their records' marks in one commit, which fails if any of those records has changed. So a
 * block holds only versions that were current as it was written, and a later block or the tail is always newer.
 */
async function seal(layout: Layout, partition: string): Promise<number> {
  const head = await layout.partitions.doc(partition).get();
  const last = versionsOf(head).length - 1;
  const tail = layout.tail(partition).orderBy('written').limit(SEAL_ROWS);
  const [{ docs }, open] = await Promise.all([
    tail.select(...ROW_FIELDS).get(),
    last < 0 ? [] : readShelf(layout, partition, last),
  ]);
  if (docs.length < TAIL_ROWS) return 0;
  let dimensions = 0;
  const rows = docs
    .map((doc) => rowOf(doc.data()))
    .filter((row) => {
      dimensions += indexedDimensions(row);
      return dimensions <= SEAL_DIMENSIONS;
    });
  rows.forEach(checkFormat);

  const shelves = new Map<number, Block[]>();
  const shelfOfRow: number[] = [];
  let number = Math.max(last, 0);
  let blocks: Block[] = open;
  for (const block of Block.of(rows)) {
    if (blocks.length > 0 && !fitsShelf([...blocks, block])) {
      if (shelves.size === SEAL_SHELVES) break;
      number++;
      blocks = [];
    }
    blocks.push(block);
    shelves.set(number, blocks);
    shelfOfRow.push(...Array<number>(block.size).fill(number));
  }

  const { FieldValue } = layout.sdk;
  const batch = shelving(layout, head, shelves);
  for (const [i, { ref, updateTime }] of docs.slice(0, shelfOfRow.length).entries()) {
    const row = rows[i];
    const shelf = `${partition}/${shelfOfRow[i]}`;
    const sealed = { unsealed: FieldValue.delete(), shelf, shelves: FieldValue.arrayUnion(shelf) };
    batch.update(ref, { ...sealed, ...(row && vectorFields(layout, partition, row)) }, { lastUpdateTime: updateTime });
  }
  return (await committed(batch)) ? shelfOfRow.length : 0;
}
