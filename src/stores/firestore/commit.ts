import type { DocumentData, DocumentSnapshot, WriteBatch } from 'firebase-admin/firestore';
import { definedOnly } from '../../core/input/schema.js';
import type { Write } from '../../core/ports/store.js';
import { isLive } from '../../core/records/record.js';
import { type Change, computeChanges, keyOf } from '../../core/records/writes.js';
import { stageCases } from './case-writes.js';
import { committed, ifUnchanged, retryOnConflict } from './conditional-commit.js';
import { recordFromDocument, toDocumentFields, trace } from './document.js';
import { formatOneFound, type Layout, newNonce } from './layout.js';

/** Firestore takes 10 MiB in a commit, and counts the documents that it removes. */
const REMOVAL_BYTES = 6 * 2 ** 20;

/** Applies a batch in one commit, and gives the partition of each row that it added to a tail. */
export async function applyWrites(layout: Layout, writes: readonly Write[]): Promise<string[]> {
  // Each process creates its category's name with its first write, and mostly finds it there.
  const doubtful = writes.filter(({ op }) => op === 'drop' || op === 'create');
  const isLikelyNew = writes.filter(expectsNewKey).length + doubtful.length === writes.length;
  return retryOnConflict(async (lost) => {
    // A first attempt does not read the keys that should be new. Its commit fails if one is not.
    const snapshots = await layout.read(layout.records, (isLikelyNew && lost === 0 ? doubtful : writes).map(keyOf));
    if ([...snapshots.values()].some((snapshot) => snapshot.get('type') === 'memory')) throw formatOneFound();
    const changes = computeChanges(writes, (key) => recordFromDocument(snapshots.get(key)));
    if (changes.length === 0) return [];
    if (removesTooMuch(writes, changes)) {
      const half = writes.length >> 1;
      return [await applyWrites(layout, writes.slice(0, half)), await applyWrites(layout, writes.slice(half))].flat();
    }
    const batch = layout.firestore.batch();
    const changed = new Set(changes.map(({ key }) => key));
    // The batch may depend on a record that it leaves alone, so that record gets a write that changes nothing.
    for (const [key, snapshot] of snapshots)
      if (!changed.has(key)) ifUnchanged(batch, snapshot, snapshot.exists ? { at: snapshot.get('at') } : undefined);
    await stageChanges(layout, batch, changes, snapshots);
    const partitions = changes.flatMap(({ before, after }) => after?.partition ?? before?.partition ?? []);
    return (await committed(batch)) && partitions;
  });
}

function expectsNewKey(write: Write): boolean {
  return write.op === 'once' || (write.op === 'put' && !write.ifRevision);
}

function removesTooMuch(writes: readonly Write[], changes: readonly Change[]): boolean {
  if (!writes.every(({ op }) => op === 'erase' || op === 'drop')) return false;
  return changes.reduce((sum, { before }) => sum + Buffer.byteLength(JSON.stringify(before)), 0) > REMOVAL_BYTES;
}

/** Adds to a batch the records' documents and all that is derived from them. `more` are further fields for each. */
export async function stageChanges(
  layout: Layout,
  batch: WriteBatch,
  changes: readonly Change[],
  snapshots: ReadonlyMap<string, DocumentSnapshot>,
  more: DocumentData = {},
): Promise<void> {
  const derived = await stageCases(layout, batch, changes, snapshots);
  for (const change of changes)
    stageRecord(layout, batch, change, { ...derived.get(change.key), ...more }, snapshots.get(change.key));
}

function stageRecord(
  layout: Layout,
  batch: WriteBatch,
  { key, before, after }: Change,
  derived: DocumentData,
  snapshot?: DocumentSnapshot,
): void {
  const former: string | undefined = before?.partition ?? snapshot?.get('unsealed');
  const partition = after?.partition ?? former;
  const isShelved = Boolean(snapshot?.get('shelves'));
  if (snapshot && !after && partition === undefined && !isShelved) {
    ifUnchanged(batch, snapshot);
    return;
  }
  const fields: DocumentData = {
    ...toDocumentFields(after ?? trace(key)),
    dropped: after ? undefined : true,
    ...(partition !== undefined && tailMark(layout, partition)),
    // In the tombstone's own commit, so that an erasure which is cut short still finds the blocks.
    ...(!isLive(after) && isShelved && { scrub: true }),
    ...derived,
  };
  if (!snapshot?.exists) {
    batch.create(layout.records.doc(key), definedOnly(fields));
    return;
  }
  if (partition !== former) {
    // A document is in one tail at a time, so the partition that a record leaves gets a document of its own.
    batch.delete(layout.records.doc(`${key}-${partition}`));
    const left = former && { ...toDocumentFields(trace(key)), ...tailMark(layout, former) };
    if (left) batch.set(layout.records.doc(`${key}-${former}`), definedOnly(left));
  }
  // A batch of outcomes is small only while it leaves out the bodies that they belong to.
  if (before && after?.body === before.body) delete fields.body;
  if (before && after && after.entry === before.entry) for (const name of ['features', 'values']) delete fields[name];
  // Vector search finds only compacted versions; the next compaction gives the record its vector again.
  ifUnchanged(batch, snapshot, asUpdate(layout, { ...fields, space: undefined, embedding: undefined }));
}

/** An update removes the fields that are `undefined`. */
export function asUpdate({ sdk }: Layout, fields: DocumentData): DocumentData {
  const removal = sdk.FieldValue.delete();
  return Object.fromEntries(Object.entries(fields).map(([name, value = removal]) => [name, value]));
}

function tailMark({ sdk }: Layout, partition: string): DocumentData {
  return { unsealed: partition, written: sdk.FieldValue.serverTimestamp(), nonce: newNonce() };
}
