import type { Erasure, OnDegraded, Store } from '../ports/store.js';
import { digest } from './digest.js';
import { bodyOf, isLive, newRecord, peopleOf, type StoredRecord } from './record.js';
import { nextRevision } from './revision.js';

/** Lists the markers of all erasures, by the store's time. */
export const ERASURES = digest('erasures');
/** Clocks this close count as one, since a round trip blurs the reading. */
export const SAME_CLOCK_MS = 1000;

/** An erasure read from its marker. `asked` identifies it, and `revision` and `at` say when it reached the store. */
export interface MarkedErasure extends Erasure {
  asked: string;
  /** How far the store's clock was ahead of the eraser's, where the store has one. */
  lead?: number;
  /** An erasure whose marker this late one replaced. It still applies to the calls that began before `by`. */
  displaced?: { asked: string; by: number };
}

/** The key of the marker that says when a person was last erased. */
export function erasureKey(owner: string): string {
  return digest('erasure', owner);
}

/** How far the store's clock is ahead of this machine's, in milliseconds. */
export async function storeClockOffset(store: Pick<Store, 'clock'>): Promise<number | undefined> {
  const sent = Date.now();
  const time = await store.clock?.();
  // Any time within the round trip agrees with this clock.
  return time === undefined ? undefined : Math.round(time - Math.min(Math.max(time, sent), Date.now()));
}

export function markerOf(
  erasure: Erasure,
  revision = erasure.revision,
  more: Pick<MarkedErasure, 'lead' | 'displaced'> = {},
): StoredRecord {
  const { owner, revision: asked, at: now, keepDays, holds, askedBy, derived } = erasure;
  const head = {
    key: erasureKey(owner),
    type: 'erasure',
    revision,
    at: Date.now() + (more.lead ?? 0),
    tags: [ERASURES],
  };
  return newRecord(head, { owner, asked, now, keepDays, holds, askedBy, derived, ...more });
}

/** Leaves the erasure's marker. One that has waited in an outbox takes effect now, and not when it was asked for. */
export async function mark(store: Pick<Store, 'apply' | 'get' | 'clock'>, erasure: Erasure): Promise<void> {
  const [before] = erasure.waited ? await store.get([erasureKey(erasure.owner)]) : [];
  const last = isLive(before) ? parseMarker(before) : undefined;
  if (last?.asked === erasure.revision) return;
  const own = last && last.asked !== erasure.after ? { asked: last.asked, by: last.askedBy ?? last.at } : undefined;
  const displaced = !own || (last?.displaced && last.displaced.by > own.by) ? last?.displaced : own;
  const revision = erasure.waited ? nextRevision(before?.revision) : erasure.revision;
  await store.apply([
    { op: 'put', record: markerOf(erasure, revision, { lead: await storeClockOffset(store), displaced }) },
  ]);
}

/** Reads a marker as an erasure that can be applied again. */
export function parseMarker(marker: StoredRecord & { body: string }): MarkedErasure {
  const { revision, at } = marker;
  return { asked: revision, ...bodyOf<Erasure>(marker), revision, at, late: true };
}

/** The latest erasures that a store knows of the people whom these records hold or quote. */
export async function readErasures(
  store: Pick<Store, 'get'>,
  records: readonly Pick<StoredRecord, 'owners' | 'adopted' | 'quotes'>[],
  report?: OnDegraded,
): Promise<MarkedErasure[]> {
  const people = records.flatMap((record) => [record, ...(record.quotes ?? [])].flatMap(peopleOf));
  if (people.length === 0) return [];
  return (await store.get([...new Set(people)].map(erasureKey), report)).filter(isLive).map(parseMarker);
}
