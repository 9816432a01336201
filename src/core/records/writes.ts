import { HindsightError } from '../errors.js';
import { LIMITS, overLimit } from '../input/limits.js';
import type { Write } from '../ports/store.js';
import { withAdoption } from './adoption.js';
import { bodyOf, checkFormat, isLive, type RecordEvent, type StoredRecord } from './record.js';
import { erased } from './tombstone.js';

type Slot = StoredRecord | undefined;

export interface Change {
  key: string;
  before: Slot;
  /** Absent when the record is dropped. */
  after: Slot;
}

/** Whether the write depends on what is stored, so that a retry may conflict with its own first try. */
export function isConditional(write: Write): boolean {
  return (write.op === 'put' && write.ifRevision !== undefined) || (write.op === 'add' && write.max !== undefined);
}

/** Whether a batch may be acknowledged before it is synced to disk. */
export function isTransient(writes: readonly Write[]): boolean {
  return writes.every((write) => write.op === 'put' && write.transient);
}

export function keyOf(write: Write): string {
  return 'record' in write ? write.record.key : write.key;
}

/**
 * What a batch does to the records that `read` finds. Every store calls this inside its own transaction, so a write
 * means the same on all of them.
 */
export function computeChanges(writes: readonly Write[], read: (key: string) => Slot): Change[] {
  const changes = new Map<string, Change>();
  for (const write of writes) {
    const key = keyOf(write);
    let change = changes.get(key);
    if (!change) {
      const before = read(key);
      if (before) checkFormat(before);
      change = { key, before, after: before };
      changes.set(key, change);
    }
    if (write.op === 'once' && change.before) return [];
    change.after = applied(change.after, write);
  }
  return [...changes.values()].filter(({ before, after }) => before !== after);
}

function applied(current: Slot, write: Write): Slot {
  switch (write.op) {
    case 'put':
      return put(current, write.record, write.ifRevision);
    case 'create':
    case 'once':
      return current ?? write.record;
    case 'add':
      return added(current, write.record, write.max ?? {});
    case 'append':
      if (!current)
        throw new HindsightError('not_found', `No record has the key ${write.key}. Check its id and scope.`);
      if (write.seen && isOvertaken(current, write.event, write.seen))
        throw new HindsightError('conflict', `Record ${write.key} has just got the same event. Read it and try again.`);
      return withEvents(current, [write.event]);
    case 'erase':
      return current && erased(current, write.erasure);
    case 'adopt':
      return current && withAdoption(current, write);
    case 'drop':
      return write.ifRevision === undefined || write.ifRevision === current?.revision ? undefined : current;
  }
}

function isOvertaken({ events = [] }: StoredRecord, event: RecordEvent, seen: readonly string[]): boolean {
  const unseen = events.filter(({ id }) => !seen.includes(id));
  return unseen.some(({ body }) => body === event.body) && !unseen.some(({ id }) => id === event.id);
}

function put(current: Slot, record: StoredRecord, ifRevision: string | null | undefined): Slot {
  if (current?.revision === record.revision) return current;
  if (ifRevision !== undefined && ifRevision !== (current?.revision ?? null)) {
    throw new HindsightError('conflict', `Record ${record.key} changed since it was read. Read it and try again.`);
  }
  if (current?.claim !== undefined && record.claim !== undefined && current.claim !== record.claim) {
    throw new HindsightError(
      'conflict',
      'This id already belongs to a note, or to a run of another request. Use a new id or runId.',
    );
  }
  // A tombstone's claim guards its own write, and must not keep the id taken.
  const { claim, ...unclaimed } = record;
  const stored = isLive(record) ? record : unclaimed;
  return current ? merged(current, stored) : stored;
}

/**
 * The higher revision wins, unless it has fewer overrides: a retry is unconditional, and may have waited in an outbox.
 */
export function supersedes(record: StoredRecord, current: StoredRecord): boolean {
  const lead = isLive(current) && isLive(record) && (record.overrides?.length ?? 0) - (current.overrides?.length ?? 0);
  return lead ? lead > 0 : current.revision < record.revision;
}

/** Of two versions of a record, the newer, with the events of both. */
export function merged(current: StoredRecord, record: StoredRecord): StoredRecord {
  const [older, newer] = supersedes(record, current) ? [current, record] : [record, current];
  return withEvents(newer, older.events ?? []);
}

function withEvents(record: StoredRecord, more: readonly RecordEvent[]): StoredRecord {
  const events = record.events ?? [];
  const fresh = more.filter((event) => !events.some(({ id }) => id === event.id));
  if (fresh.length === 0 || !isLive(record)) return record;
  if (events.length + fresh.length > LIMITS.outcomesPerMemory) {
    throw overLimit(
      'The number of outcomes on one memory',
      `${LIMITS.outcomesPerMemory}`,
      'Retain a new note instead.',
    );
  }
  return { ...record, events: [...events, ...fresh].sort((a, b) => a.at - b.at || (a.id < b.id ? -1 : 1)) };
}

function added(current: Slot, record: StoredRecord, max: Record<string, number>): StoredRecord {
  const amountsOf = (slot: Slot): [string, number][] => (isLive(slot) ? Object.entries(bodyOf<object>(slot)) : []);
  const totals = new Map(amountsOf(current));
  for (const [name, amount] of amountsOf(record)) {
    const total = (totals.get(name) ?? 0) + amount;
    if (amount > 0 && total > (max[name] ?? Number.POSITIVE_INFINITY)) {
      throw new HindsightError('conflict', `The counter "${name}" would pass its maximum of ${max[name]}.`);
    }
    totals.set(name, total);
  }
  return { ...record, body: JSON.stringify(Object.fromEntries(totals)) };
}
