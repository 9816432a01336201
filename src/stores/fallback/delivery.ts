import { type HindsightError, isRefusal } from '../../core/errors.js';
import type { Erasure, Write } from '../../core/ports/store.js';
import { inBatches } from '../../core/records/batches.js';
import { erasuresOf } from '../../core/records/erasure.js';
import { keyOf } from '../../core/records/writes.js';
import type { Breaker } from './breaker.js';
import type { Cache } from './cache.js';
import { erasureOf, type Item, type Outbox, type Parcel } from './outbox.js';

/**
 * Sends the outbox to the primary store, oldest first, until it is empty or the store fails. Several processes may do
 * so at once, and any may die at any step, because a write that is applied twice counts once.
 */
export async function deliver(outbox: Outbox, primary: Breaker, cache: Cache): Promise<void> {
  for (let items = await outbox.oldest(); items.length > 0; items = await outbox.oldest()) {
    const alone = items.findIndex(({ erasure, writes }) => erasure || writes.some(({ op }) => op === 'once'));
    const [group = []] = inBatches(items.slice(0, alone < 0 ? undefined : Math.max(1, alone)), (item) => item.writes);
    const erasure = group[0]?.erasure;
    const refused = erasure ? await sendErasure(outbox, primary, erasure) : await sendOrSplit(primary, cache, group);
    cache.follow(refused.flatMap(({ writes }) => writes.map((write): Write => ({ op: 'drop', key: keyOf(write) }))));
    await setAside(outbox, primary, refused, group);
    primary.emit({ type: 'replayed', count: group.reduce((sum, { record }) => sum + (record.measure ?? 1), 0) });
  }
}

export async function setAside(
  outbox: Outbox,
  primary: Breaker,
  refused: readonly Parcel[],
  sent: readonly Item[] = [],
): Promise<void> {
  const keys = await outbox.remove(sent, refused);
  for (const [i, key] of keys.entries()) primary.emit({ type: 'set_aside', key, reason: refused[i]?.reason ?? '' });
}

/** A store of a newer format takes the writes once this process is upgraded, so they wait. */
function isForGood(error: unknown): error is HindsightError {
  return isRefusal(error) && error.code !== 'newer_format';
}

async function sendErasure(outbox: Outbox, primary: Breaker, erasure: Erasure): Promise<Parcel[]> {
  // A write that was on its way when the person was erased may have been set aside since, words and all.
  await outbox.erase({ ...erasure, late: true });
  try {
    await primary.erase({ ...erasure, late: true });
    return [];
  } catch (error) {
    if (!isForGood(error)) throw error;
    return [{ writes: [], erasure, reason: error.message }];
  }
}

/** Narrows a refusal down to the parcels that cause it, so that they hold up nothing else. */
async function sendOrSplit(primary: Breaker, cache: Cache, parcels: readonly Parcel[]): Promise<Parcel[]> {
  const writes = parcels.flatMap((parcel) => parcel.writes);
  try {
    if (writes.length > 0) await send(primary, cache, writes);
    return [];
  } catch (error) {
    if (!isForGood(error)) throw error;
    // A batch of notes alone is one only for speed. Any other batch is all or nothing.
    const notes = writes.every((write) => write.op === 'put' && write.record.type === 'memory');
    const parts = parcels.length === 1 && notes ? writes.map((write): Parcel => ({ writes: [write] })) : parcels;
    if (parts.length === 1) {
      // What was decided still happened, and later records of the trail name these.
      const sealed = writes.filter((write) => 'record' in write && write.record.seal);
      if (sealed.length < writes.length) await sendOrSplit(primary, cache, [{ writes: sealed }]);
      return [{ writes, reason: error.message }];
    }
    const refused: Parcel[] = [];
    for (const part of parts) refused.push(...(await sendOrSplit(primary, cache, [part])));
    return refused;
  }
}

/** Another machine may have erased someone since these writes were made, or may do so while they are on their way. */
async function send(primary: Breaker, cache: Cache, writes: readonly Write[]): Promise<void> {
  const records = writes.flatMap((write) => ('record' in write ? write.record : []));
  const overdue = async (): Promise<Write[]> =>
    (await erasuresOf(primary, records)).flatMap((erasure) =>
      records.flatMap((record): Write[] => {
        const own = erasureOf(record, erasure);
        return own ? [{ op: 'erase', key: record.key, erasure: own }] : [];
      }),
    );
  const before = await overdue();
  await primary.applyPatiently([...writes, ...before]);
  const after = await overdue();
  cache.follow(after);
  if (JSON.stringify(after) !== JSON.stringify(before)) await primary.applyPatiently(after);
}
