// The one rule that orders an erasure against a write: an erasure takes effect when it reaches the primary store, and
// erases the writes of every call that began before then. It leaves its marker before it looks for records, and a call
// looks for markers after it has written, so one of the two always finds the other. One that has waited in an outbox
// spares a call only where the store's own clock shows that it began after the erasure was asked for.

import { messageOf } from '../errors.js';
import type { Durability, Erasure, OnDegraded, Start, Store, Write } from '../ports/store.js';
import { type MarkedErasure, readErasures, SAME_CLOCK_MS, storeClockOffset } from './markers.js';
import { isLive, peopleOf, type Quote, type StoredRecord } from './record.js';
import { justAfter, nextRevision, tickOf } from './revision.js';
import { noLaterThan } from './store-time.js';
import { cameAfter } from './tombstone.js';

type MarkerReader = Pick<Store, 'get' | 'clock'>;
type RecordWrite = { record: StoredRecord; began?: Start };

/** Notes which erasures of these people there are, before a call does anything slow. It never throws. */
export async function begin(store: MarkerReader, owners: string[]): Promise<Start> {
  const start = { revision: nextRevision(), at: Date.now(), moment: performance.now(), sure: true };
  const doubt = (): MarkedErasure[] => {
    start.sure = false;
    return [];
  };
  const [erasures] = await Promise.all([
    readErasures(store, [{ owners }], doubt).catch(doubt),
    owners.length > 0 && noLaterThan(store, start.moment),
  ]);
  return { ...start, knew: erasures.flatMap(({ asked, displaced }) => (displaced ? [asked, displaced.asked] : asked)) };
}

export function begun(began: Start | undefined, writes: readonly Write[]): Write[] {
  return writes.map((write) => (write.op === 'put' && began ? { ...write, began } : write));
}

/** Applies a batch, and then any erasures that raced with those of its writes that have `began`. */
export async function applyInOrder(store: Store, writes: readonly Write[], report: OnDegraded): Promise<Durability> {
  await dateRecords(store, writes);
  const stored = await store.apply(writes);
  try {
    await applyRacingErasures(store, writes);
  } catch (error) {
    report({ part: 'erasure', reason: messageOf(error) });
  }
  return stored;
}

export async function applyRacingErasures(store: Store, writes: readonly Write[]): Promise<void> {
  const slow = writes.filter((write) => write.op === 'put' && write.began);
  for (const erasure of await racingErasures(store, slow)) await store.erase(erasure);
}

/** Dates people's records on the store's clock, for an erasure that may be waiting on another machine. */
async function dateRecords(store: Store, writes: readonly Write[]): Promise<void> {
  const now = performance.now();
  const personal = writes.filter((write) => write.op === 'put').filter(({ record }) => record.owners.length > 0);
  const storeNow = personal.length > 0 ? await noLaterThan(store, now) : undefined;
  if (storeNow === undefined) return;
  for (const { record, began } of personal)
    if (!began || 'moment' in began) record.began = storeNow - (now - (began?.moment ?? now));
}

/** The erasures that raced with these writes, and must still be applied to them. Those in `follows` came before them. */
export async function racingErasures(
  store: MarkerReader,
  writes: readonly Write[],
  follows: string[] = [],
): Promise<Erasure[]> {
  const written = writes.filter((write): write is Write & RecordWrite => 'record' in write);
  const records = written.map(({ record }) => record);
  let inOutage = false;
  const erasures = await readErasures(store, records, () => {
    inOutage = true;
  });
  if (erasures.length === 0) return [];

  const theirs = written.filter(({ record }) => erasures.some((erasure) => concerns(record, erasure)));
  const present = new Set([...records.filter(isLive).map(({ key }) => key), ...(await liveSources(store, theirs))]);
  let reading: Promise<number | undefined> | undefined;
  const lead = (): Promise<number | undefined> => {
    reading ??= storeClockOffset(store);
    return reading;
  };
  const beganBefore = async (
    { record, began = startOf(record) }: RecordWrite,
    erasure: MarkedErasure,
  ): Promise<boolean> => {
    if ('on' in began) return !present.has(began.on);
    const [known, { displaced }] = [[...began.knew, ...follows], erasure];
    // Where the store's clock cannot be read from here, this machine's is taken to agree with the eraser's.
    if (displaced && !known.includes(displaced.asked) && !inOutage) {
      if ((record.began ?? began.at + ((await lead()) ?? erasure.lead ?? 0)) < displaced.by) return true;
    }
    if (known.includes(erasure.asked) || cameAfter(record, erasure)) return false;
    if (inOutage) return began.revision < erasure.revision;
    if (began.sure) return true;
    // Neither could see the other, so their times are compared, on the store's clock.
    const own = await lead();
    const skewed = own !== undefined && erasure.lead !== undefined && Math.abs(own - erasure.lead) > SAME_CLOCK_MS;
    return skewed ? began.at + own < erasure.at : began.revision < erasure.revision;
  };

  const due: Erasure[] = [];
  for (const erasure of erasures) {
    const taken: StoredRecord[] = [];
    for (const each of theirs.filter(({ record }) => peopleOf(record).includes(erasure.owner))) {
      if (!(await beganBefore(each, erasure))) continue;
      taken.push(each.record);
      // An outcome follows its memory in the same delivery, and goes with it.
      present.delete(each.record.key);
    }
    if (taken.length === 0) continue;
    const latest = taken.map(({ revision }) => revision).sort()[taken.length - 1] as string;
    due.push({ ...erasure, askedBy: undefined, only: taken.map(({ key }) => key), revision: justAfter(latest) });
  }
  return [...due, ...erasures.flatMap((erasure) => ofQuotations(records, erasure, present))];
}

/** A quotation is erased with the record that it quotes. An old one with no keys is judged by its date. */
function ofQuotations(records: readonly StoredRecord[], erasure: MarkedErasure, present: Set<string>): Erasure[] {
  const isGone = ({ owners, of, at = 0 }: Quote): boolean =>
    owners.includes(erasure.owner) && (of ? of.some((key) => !present.has(key)) : at <= erasure.at);
  const quoting = records.filter(({ quotes }) => quotes?.some(isGone));
  const dates = quoting.flatMap(({ quotes = [] }) => quotes.filter(isGone).map(({ at = 0 }) => at));
  if (quoting.length === 0) return [];
  return [{ ...erasure, only: quoting.map(({ key }) => key), revision: '0', at: Math.max(...dates) }];
}

function concerns(record: StoredRecord, { owner }: MarkedErasure): boolean {
  return [record, ...(record.quotes ?? [])].some((part) => peopleOf(part).includes(owner));
}

function startOf({ revision }: StoredRecord): Start {
  return { revision, at: tickOf(revision) / 1000, knew: [], sure: false };
}

async function liveSources(store: MarkerReader, written: readonly RecordWrite[]): Promise<string[]> {
  const keys = written.flatMap(({ record: { quotes = [] }, began }) => [
    ...(began && 'on' in began ? [began.on] : []),
    ...quotes.flatMap(({ of = [] }) => of),
  ]);
  return keys.length === 0 ? [] : (await store.get([...new Set(keys)])).filter(isLive).map(({ key }) => key);
}
