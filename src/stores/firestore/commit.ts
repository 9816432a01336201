import { randomInt } from 'node:crypto';
import type { DocumentData, DocumentSnapshot, WriteBatch } from 'firebase-admin/firestore';
import type { Write } from '../../core/ports/store.js';
import { isLive, RECORD_FORMAT, type StoredRecord } from '../../core/records/record.js';
import { type Change, changesOf, keyOf } from '../../core/records/writes.js';
import { stageCases } from './case-writes.js';
import { fieldsOf, recordOf } from './document.js';
import { formatOneFound, type Layout } from './layout.js';
import { committed, untilWon } from './race.js';

/** Firestore takes 10 MiB in a commit, and counts the documents that it removes. */
const REMOVAL_BYTES = 6 * 2 ** 20;

/** Applies a batch in one commit, and gives the partition of each row that it added to a tail. */
export async function applyWrites(layout: Layout, writes: readonly Write[]): Promise<string[]> {
  if (writes.length === 0) return [];
  if (writes.every(expectsNewKey)) {
    const changes = changesOf(writes, () => undefined);
    if (await committed(await stageChanges(layout, changes, new Map()))) return partitionsOf(changes);
  }

  let groups: Change[][] = [];
  await untilWon(async () => {
    const snapshots = await layout.readRecords(writes.map(keyOf));
    if ([...snapshots.values()].some((snapshot) => snapshot.get('type') === 'memory')) throw formatOneFound();
    const changes = changesOf(writes, (key) => recordOf(snapshots.get(key)));
    groups = writes.every(({ op }) => op === 'erase' || op === 'drop') ? inCommits(changes) : [changes];
    if (changes.length === 0) return true;
    const batch = layout.firestore.batch();
    const changed = new Set(changes.map(({ key }) => key));
    for (const snapshot of snapshots.values()) if (!changed.has(snapshot.id)) requireUnchanged(batch, snapshot);
    return committed(await stageChanges(layout, groups[0] ?? [], snapshots, batch));
  });
  for (const group of groups.slice(1)) {
    const keys = new Set(group.map(({ key }) => key));
    await applyWrites(
      layout,
      writes.filter((write) => keys.has(keyOf(write))),
    );
  }
  return partitionsOf(groups.flat());
}

/** Adds to a batch the records' documents and all that is derived from them. `more` are further fields for each. */
export async function stageChanges(
  layout: Layout,
  changes: readonly Change[],
  snapshots: ReadonlyMap<string, DocumentSnapshot>,
  batch = layout.firestore.batch(),
  more: DocumentData = {},
): Promise<WriteBatch> {
  const derived = await stageCases(layout, batch, changes, snapshots);
  for (const change of changes)
    stage(layout, batch, change, { ...derived.get(change.key), ...more }, snapshots.get(change.key));
  return batch;
}

function expectsNewKey(write: Write): boolean {
  return write.op === 'create' || write.op === 'once' || (write.op === 'put' && !write.ifRevision);
}

function partitionOf({ before, after }: Change): string | undefined {
  return after?.partition ?? before?.partition;
}

function partitionsOf(changes: readonly Change[]): string[] {
  return changes.flatMap((change) => partitionOf(change) ?? []);
}

function inCommits(changes: readonly Change[]): Change[][] {
  let group: Change[] = [];
  const groups = [group];
  let bytes = 0;
  for (const change of changes) {
    const own = Buffer.byteLength(JSON.stringify(change.before));
    if (bytes > 0 && bytes + own > REMOVAL_BYTES) {
      group = [];
      groups.push(group);
      bytes = 0;
    }
    group.push(change);
    bytes += own;
  }
  return groups;
}

/** The batch may depend on a record that it leaves alone, so that record gets a write that changes nothing. */
function requireUnchanged(batch: WriteBatch, snapshot: DocumentSnapshot): void {
  if (!snapshot.exists) batch.delete(snapshot.ref, { exists: false });
  else batch.update(snapshot.ref, { at: snapshot.get('at') }, { lastUpdateTime: snapshot.updateTime });
}

function stage(
  layout: Layout,
  batch: WriteBatch,
  change: Change,
  derived: DocumentData,
  snapshot?: DocumentSnapshot,
): void {
  const { key, before, after } = change;
  const ref = layout.records.doc(key);
  const former: string | undefined = before?.partition ?? snapshot?.get('unsealed');
  const partition = after?.partition ?? former;
  const unchanged = { lastUpdateTime: snapshot?.updateTime };
  if (!after && partition === undefined && !snapshot?.get('shelves')) {
    batch.delete(ref, unchanged);
    return;
  }
  const fields: DocumentData = {
    ...fieldsOf(after ?? traceOf(key)),
    dropped: after ? undefined : true,
  };
  if (partition !== undefined) Object.assign(fields, tailMark(layout, partition));
  // In the tombstone's own commit, so that an erasure which is cut short still finds the blocks.
  if (!isLive(after) && snapshot?.get('shelves')) fields.scrub = true;
  Object.assign(fields, derived);
  if (snapshot?.exists && partition !== former) {
    // A document is in one tail at a time, so the partition that a record leaves gets a document of its own.
    batch.delete(layout.records.doc(`${key}-${partition}`));
    if (former !== undefined) {
      const trace = { ...fieldsOf(traceOf(key)), ...tailMark(layout, former) };
      batch.set(layout.records.doc(`${key}-${former}`), withoutGaps(trace));
    }
  }
  if (!snapshot?.exists) {
    batch.create(ref, withoutGaps(fields));
    return;
  }
  // A batch of outcomes is small only while it leaves out the bodies that they belong to.
  const kept = before && after?.body === before.body ? ['body'] : [];
  if (before && after && after.entry === before.entry) kept.push('features', 'values');
  // Vector search finds only compacted versions; the next compaction gives the record its vector again.
  Object.assign(fields, { space: undefined, embedding: undefined });
  for (const name of kept) delete fields[name];
  batch.update(ref, asUpdate(layout, fields), unchanged);
}

/** An update removes the fields that are `undefined`. */
export function asUpdate({ sdk }: Layout, fields: DocumentData): DocumentData {
  const updates = Object.entries(fields).map(([name, value]) => [
    name,
    value === undefined ? sdk.FieldValue.delete() : value,
  ]);
  return Object.fromEntries(updates);
}

/** What stays of a record that is dropped or has left a partition, so that other processes take it out of their indexes. */
function traceOf(key: string): StoredRecord {
  return { format: RECORD_FORMAT, key, type: 'trace', revision: '0', at: 0, body: null, tags: [], owners: [] };
}

function tailMark({ sdk }: Layout, partition: string): DocumentData {
  return { unsealed: partition, written: sdk.FieldValue.serverTimestamp(), nonce: randomInt(1, 2 ** 32) };
}

function withoutGaps(fields: DocumentData): DocumentData {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
