import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Write } from '../../core/ports/store.js';
import { type Change, computeChanges, isTransient, keyOf } from '../../core/records/writes.js';
import { maintainBlocks } from './block-table.js';
import type { Connection } from './connection.js';
import { removeEntries } from './entry-table.js';
import { isLocked } from './failure.js';
import { readRecords, writeChanges } from './record-table.js';

/** A group blocks the event loop, so it accepts no more batches once it has this many writes. */
const MOST_WRITES = 64;

type Batch = readonly Write[];

interface CommitGroup {
  batches: Batch[];
  writes: number;
  /** For each batch, the error that it met. */
  committed: Promise<unknown[]>;
}

/** Gathers the batches of one turn of the event loop, so that they share a transaction and its sync. */
export class GroupCommit {
  private gathering?: CommitGroup;
  private readonly underWay = new Set<Promise<unknown>>();

  constructor(private readonly commit: (batches: Batch[]) => Promise<unknown[]>) {}

  /** Resolves once the batch is on disk. */
  async apply(batch: Batch): Promise<void> {
    if (!this.gathering || this.gathering.writes + batch.length > MOST_WRITES) this.gathering = this.newGroup();
    const group = this.gathering;
    const place = group.batches.push(batch) - 1;
    group.writes += batch.length;
    const failure = (await group.committed)[place];
    if (failure) throw failure;
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.underWay);
  }

  private newGroup(): CommitGroup {
    const batches: Batch[] = [];
    const committed: Promise<unknown[]> = nextTurn().then(() => {
      if (this.gathering?.batches === batches) this.gathering = undefined;
      return this.commitOrSplit(batches).finally(() => this.underWay.delete(committed));
    });
    this.underWay.add(committed);
    return { batches, writes: 0, committed };
  }

  /** A failure undoes the whole group. One batch may be the cause, as by filling the disk, so each is then tried alone. */
  private async commitOrSplit(batches: Batch[]): Promise<unknown[]> {
    try {
      return await this.commit(batches);
    } catch (error) {
      if (batches.length === 1 || isLocked(error)) return batches.map(() => error);
      return (await Promise.all(batches.map((batch) => this.commitOrSplit([batch])))).flat();
    }
  }
}

/** Writes the batches in one transaction. One that is refused, as for a conflict, has its error returned in its place. */
export function commitBatches(connection: Connection, batches: Batch[]): unknown[] {
  const commit = (): unknown[] => connection.transaction(() => batches.map((batch) => writeBatch(connection, batch)));
  return batches.every(isTransient) ? connection.withoutSync(commit) : commit();
}

function writeBatch(connection: Connection, batch: Batch): unknown {
  const stored = readRecords(connection, batch.map(keyOf));
  let changes: Change[];
  try {
    changes = computeChanges(batch, (key) => stored.get(key));
  } catch (refusal) {
    return refusal;
  }
  removeEntries(connection, changes);
  writeChanges(connection, changes);
  maintainBlocks(connection, changes);
  return undefined;
}
