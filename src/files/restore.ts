import { Readable } from 'node:stream';
import { holdKey } from '../audit/holds.js';
import { KEYRING_KEY } from '../audit/keys/keyring.js';
import type { Keys } from '../core/ports/keys.js';
import type { Store, Write } from '../core/ports/store.js';
import { inBatches } from '../core/records/batches.js';
import { ownerRecordPages } from '../core/records/erasure.js';
import { parseMarker, readErasures } from '../core/records/markers.js';
import { strictReader } from '../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';
import { nameWrites } from '../core/records/tenants.js';
import { erased } from '../core/records/tombstone.js';
import { shortKey, TWIN_ROWS, type TwinRow } from '../core/records/twin-rows.js';
import { supersedes } from '../core/records/writes.js';
import { isOldEntry, upgradeEntries } from '../memory/learning/upgrade.js';
import { erasureOf } from '../stores/fallback/outbox.js';
import { readArchive } from './archive.js';
import { inGroups } from './reading/groups.js';

type Marker = StoredRecord & { body: string };

interface ArchiveSurvey {
  path: string;
  records: number;
  markers: Marker[];
  keyring?: Marker;
  /** Whether any record has others derived from it. */
  feeds: boolean;
  /** The `shortKey` of each memory that is some fit's twin. */
  twins: Set<string>;
}

interface Restored {
  records: number;
  written: number;
  /** The store had them, or a later version. */
  unchanged: number;
  /** Blanked or left out, because the store has erased their person since. */
  erased: number;
  /** The store has another note or run under their id, and keeps it. */
  conflicts: number;
}

function readGroups(path: string): AsyncIterable<StoredRecord[]> {
  return inGroups(readArchive(path), ({ body }) => body?.length ?? 0);
}

function twinRows(record: StoredRecord): TwinRow[] {
  return record.type === TWIN_ROWS && isLive(record) ? bodyOf<TwinRow[]>(record) : [];
}

/** Reads an archive through, and throws if it is not whole. */
export async function surveyArchive(path: string): Promise<ArchiveSurvey> {
  const survey: ArchiveSurvey = { path, records: 0, markers: [], feeds: false, twins: new Set() };
  for await (const group of readGroups(path)) {
    survey.records += group.length;
    survey.feeds ||= group.some(({ feeds }) => feeds);
    survey.keyring ??= group.filter(isLive).find(({ key }) => key === KEYRING_KEY);
    survey.markers.push(...group.filter(isLive).filter(({ type }) => type === 'erasure'));
    for (const [key] of group.flatMap(twinRows)) survey.twins.add(key);
  }
  return survey;
}

/** Merges an archive into a store. The erasures of each side apply to the records of the other. It can be run again. */
export async function restore(
  store: Store,
  { path, records, markers, feeds, keyring, twins }: ArchiveSurvey,
  options: { dryRun?: boolean; keys?: Keys; spareKey?: string; onProgress?(done: number, total: number): void } = {},
): Promise<Restored> {
  const reader = strictReader(store);
  // The archive's records already show its own erasures.
  const own = new Set(markers.map(({ revision }) => revision));
  const afterErasures = async (group: StoredRecord[]): Promise<StoredRecord[]> => {
    const erasures = (await readErasures(reader, group)).filter(({ revision }) => !own.has(revision));
    return group.map((record) =>
      erasures.reduce((left, erasure) => {
        const due = erasureOf(left, erasure);
        return due ? erased(left, due) : left;
      }, record),
    );
  };

  const keyed =
    !options.dryRun && (await options.keys?.takeIn(() => Readable.from(readArchive(path)), keyring, options.spareKey));
  const derived = new Set<string>();
  for await (const group of feeds ? readGroups(path) : []) {
    const sources = group.filter((record) => record.feeds);
    const left = await afterErasures(sources);
    for (const key of sources.flatMap((source, i) => (left[i] === source ? [] : (source.feeds ?? []))))
      derived.add(key);
  }
  if (!options.dryRun) for (const marker of markers) await carryOut(store, marker);

  const result = { records, written: 0, unchanged: 0, erased: 0, conflicts: 0 };
  const names = new Map<string, Write>();
  const oldEntries: string[] = [];
  for await (const group of twinsLast(store, path, twins)) {
    const [left, stored] = await Promise.all([afterErasures(group), reader.get(group.map(({ key }) => key))]);
    const changes = left.map((record, i): Write[] => {
      const current = stored[i];
      // A store's own keyring is added to, and never replaced.
      if (record.key === KEYRING_KEY && current) {
        result[keyed ? 'written' : 'unchanged']++;
        return [];
      }
      const clashes = current?.claim !== undefined && record.claim !== undefined && current.claim !== record.claim;
      const writes = clashes || derived.has(record.key) ? [] : writesFor(record, current);
      if (clashes) result.conflicts++;
      else if (record !== group[i] || derived.has(record.key)) result.erased++;
      else result[writes.length > 0 ? 'written' : 'unchanged']++;
      return writes;
    });
    options.onProgress?.(result.written + result.unchanged + result.erased + result.conflicts, records);
    if (options.dryRun) continue;
    const due = changes.filter((writes) => writes.length > 0);
    for (const batch of inBatches(due, (writes) => writes)) await store.apply(batch.flat());
    oldEntries.push(...group.filter(isOldEntry).map(({ key }) => key));
    for (const write of nameWrites(left)) names.set(write.record.key, write);
  }
  // An archive of an earlier release has no list of its categories.
  for (const batch of inBatches([...names.values()], (write) => [write])) await store.apply(batch);
  // Last, because an entry's memory may come after it.
  while (oldEntries.length > 0) await upgradeEntries(store, await reader.get(oldEntries.splice(-100)));
  return result;
}

/** The fits' twins come last: by then the store shows which of their cases are still there, whichever side has erased. */
async function* twinsLast(store: Store, path: string, twins: Set<string>): AsyncGenerator<StoredRecord[]> {
  const hasRows = (record: StoredRecord): boolean => twinRows(record).length > 0;
  const live = new Set<string>();
  for await (const group of readGroups(path)) {
    yield group.filter((record) => !hasRows(record));
    const cases = group.filter(({ type, key }) => type === 'memory' && twins.has(shortKey(key))).map(({ key }) => key);
    for (const { key } of (await strictReader(store).get(cases)).filter(isLive)) live.add(shortKey(key));
  }
  const withLiveRows = (record: StoredRecord): StoredRecord => ({
    ...record,
    body: JSON.stringify(twinRows(record).filter(([key]) => live.has(key))),
  });
  for await (const group of twins.size > 0 ? readGroups(path) : []) yield group.filter(hasRows).map(withLiveRows);
}

function writesFor(record: StoredRecord, current: StoredRecord | undefined): Write[] {
  if (!current || supersedes(record, current)) return [{ op: 'put', record }];
  // An outcome does not raise its memory's revision.
  const fresh = isLive(current) ? record.events?.filter(({ id }) => !current.events?.some((e) => e.id === id)) : [];
  return (fresh ?? []).map((event) => ({ op: 'append', key: record.key, event }));
}

/** Erases what the store held of a person whom the archive knows to be erased, under the store's own legal holds too. */
async function carryOut(store: Store, marker: Marker): Promise<void> {
  const reader = strictReader(store);
  const erasure = parseMarker(marker);
  const holds = new Set(erasure.holds);
  let found = false;
  for await (const page of ownerRecordPages(reader, erasure.owner)) {
    found = true;
    const tags = new Set(page.flatMap(({ seal, owners, tags }) => (seal ? [...owners, ...tags] : [])));
    for (const hold of (await reader.get([...tags].map(holdKey))).filter(isLive)) {
      const { tag, active } = bodyOf<{ tag: string; active: boolean }>(hold);
      if (active) holds.add(tag);
    }
  }
  if (!found) return;
  await store.apply([{ op: 'put', record: marker }]);
  await store.erase({ ...erasure, holds: [...holds] });
}
