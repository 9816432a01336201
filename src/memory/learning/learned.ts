import { LRUCache } from 'lru-cache';
import { hasCode } from '../../core/errors.js';
import { isRemote } from '../../core/ports/forwarding.js';
import type { Count, OnDegraded, Store, TagRange, Write } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { derivedTag, SUMMARY } from '../../core/records/derived.js';
import { digest } from '../../core/records/digest.js';
import { byTime } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { BINS, type Calibration, calibrationOf } from './calibration.js';
import { type LedgerScope, ledgerOf, ledgerRemoval } from './counters.js';
import { countOf, Ledger } from './ledger.js';
import { lessonsOf, type RatedLesson } from './lessons.js';

/** A ledger of up to this many entries is checked by every run, and counted in the process. */
const SMALL = 250;
/** Up to this many, a new process reads the entries themselves, and no summary is stored. */
const TINY = 30;
const LONGEST_LAG_MS = 3_600_000;

/** What a category had learned from flags and verdicts at one time. */
export interface Learned {
  lessons: RatedLesson[];
  calibration: Calibration;
  /** Equal wherever the lessons and the calibration are. */
  state: string;
}

/** What one state of the ledger teaches, under any settings. */
interface Summary extends Omit<Learned, 'state'> {
  count: Count;
  /** By the real clock. */
  madeAt: number;
}

/** What a process keeps for one category and policy. */
interface Cached {
  summary?: Summary;
  /** The revision of the summary's record, if it has one. */
  revision?: string;
  /** All of a small ledger, newest first. */
  entries?: StoredRecord[];
  runsSinceCheck: number;
  making?: { count: Count; summary: Promise<Summary> };
}

type Scope = LedgerScope & { until?: number; policyVersion?: string };

interface Options {
  report?: OnDegraded;
  /** For a run, which may go by a large ledger's summary while that lacks the latest entries. */
  mayLag?: boolean;
  readOnly?: boolean;
}

const caches = new WeakMap<Store, LRUCache<string, Cached>>();

/** After an erasure, which in an outage cannot be seen in the ledger's count. */
export function forgetQuotedLessons(store: Store): void {
  for (const cached of caches.get(store)?.values() ?? []) {
    const { summary, entries } = cached;
    const lessons = summary?.lessons.filter(({ owners }) => owners.length === 0);
    const stale = summary && { ...summary, lessons, count: { ...summary.count, sum: Number.NaN } };
    Object.assign(cached, { summary: stale, revision: undefined, entries: entries && [] });
  }
}

function summaryKey({ tenantId, category, policyVersion }: Scope): string {
  return digest(SUMMARY, tenantId, category, policyVersion);
}

/** Leaves a tombstone, so that a summary which is being made at this moment cannot be stored either. */
export function summaryRemoval(scope: Scope): Write[] {
  return [{ op: 'drop', key: summaryKey(scope) }, ledgerRemoval(summaryKey(scope), SUMMARY)];
}

export async function learnedIn(runtime: Runtime, scope: Scope, options: Options = {}): Promise<Learned> {
  const cache = caches.get(runtime.store) ?? new LRUCache<string, Cached>({ max: 64 });
  const name = `${summaryKey(scope)} ${scope.until}`;
  const cached = cache.get(name) ?? { runsSinceCheck: 0 };
  caches.set(runtime.store, cache.set(name, cached));
  const { lessons: all, calibration } = await currentSummary(runtime, scope, cached, options);
  const settings = runtime.category(scope.category);
  const lessons = all
    .filter(({ when }) => !when || settings.allows(when[0]))
    .map((lesson) => (settings.freeText === false ? { ...lesson, why: '' } : lesson));
  const counts = calibration.bins.flatMap(({ verdicts, right }) => [verdicts, right]);
  const state = digest(...counts, ...lessons.flatMap(({ id, status, evidence }) => [id, status, evidence.count]));
  return { lessons, calibration, state: state.slice(0, 16) };
}

async function currentSummary(runtime: Runtime, scope: Scope, cached: Cached, options: Options): Promise<Summary> {
  const { store } = runtime;
  const until = scope.until ?? (runtime.category(scope.category).matures && runtime.now());
  const range = { tag: ledgerOf(scope), until };
  let isDown = false;
  const report: OnDegraded = (degradation) => {
    isDown ||= degradation.part === 'store';
    options.report?.(degradation);
  };
  // Every run of a large category reads the stored summary, since an erasure or an edit takes it away.
  if (scope.until === undefined && (!cached.summary || cached.summary.count.records > SMALL)) {
    const [record] = await store.get([summaryKey(scope)], report);
    if (isDown || !isLive(record)) cached.revision = undefined;
    else if (record.revision !== cached.revision)
      Object.assign(cached, { summary: bodyOf(record), revision: record.revision });
  }
  const { summary, revision } = cached;
  const size = summary?.count.records ?? 0;
  const isFresh = revision !== undefined && Date.now() - (summary?.madeAt ?? 0) < LONGEST_LAG_MS;
  const mayLag = options.mayLag && isFresh && size > SMALL;
  // Firestore bills a count as two reads for each 1,000 entries.
  if (summary && mayLag && ++cached.runsSinceCheck < size / (isRemote(store) ? 50 : 1000)) return summary;
  cached.runsSinceCheck = 0;

  const count = await store.count(range, report);
  if (isDown && summary && !cached.entries) return summary;
  const isStored = !isDown && count.records > TINY && scope.until === undefined && !options.readOnly && !writesAreOff();
  const allowedLag = isRemote(store) ? Math.max(SMALL, size / 10) : Math.floor(size / 500);
  if (summary && mayLag && Math.abs(count.records - size) < allowedLag) return summary;
  if (summary && !isDown && isSame(count, summary.count) && (size <= SMALL || isFresh || !isStored)) return summary;

  const make = async (): Promise<Summary> => {
    const [before, epoch] = isStored ? await store.get([summaryKey(scope), derivedTag(scope.tenantId)], report) : [];
    const isSmall = isDown || count.records <= SMALL;
    const entries = isSmall
      ? await allEntries(store, range, isDown ? undefined : count, cached.entries, report)
      : undefined;
    const made = await summarize(new Ledger(store, range, report, entries), scope, entries ? countOf(entries) : count);
    // An outage may have cut the counts short.
    if (isDown)
      return entries ? made : (summary ?? (await summarize(new Ledger(store, range, report, []), scope, count)));
    Object.assign(cached, { summary: made, entries });
    if (isStored) cached.revision = (await save(store, scope, made, before, epoch)) ?? cached.revision;
    return made;
  };
  if (isDown || count.records <= SMALL) return make();
  // A large ledger takes hundreds of reads, which calls that arrive together share.
  if (cached.making && isSame(cached.making.count, count)) return cached.making.summary;
  if (cached.making && summary && mayLag) return summary;
  cached.making = { count, summary: make().finally(() => (cached.making = undefined)) };
  return cached.making.summary;
}

async function summarize(ledger: Ledger, { policyVersion }: Scope, count: Count): Promise<Summary> {
  const [lessons, bins] = await Promise.all([
    lessonsOf(ledger, policyVersion),
    Promise.all(Array.from({ length: BINS }, (_, bin) => ledger.score(['confidence', undefined, bin]))),
  ]);
  return { lessons, calibration: calibrationOf(bins), count, madeAt: Date.now() };
}

function isSame(a: Count, b: Count): boolean {
  return a.records === b.records && a.measured === b.measured && a.sum === b.sum;
}

/** Reads only the entries that follow the known ones, if those account for the count. An outage gives no count. */
async function allEntries(
  store: Store,
  range: TagRange,
  count: Count | undefined,
  known: StoredRecord[] = [],
  report?: OnDegraded,
): Promise<StoredRecord[]> {
  const withKnown = (more: StoredRecord[]): StoredRecord[] =>
    [...new Map([...known, ...more].map((entry) => [entry.key, entry])).values()].sort((a, b) => byTime(b, a));
  if (count?.records === 0) return [];
  if (count && known.length > 0 && count.records > known.length) {
    const entries = withKnown(await store.list({ ...range, order: 'oldest', after: known[0], limit: SMALL }, report));
    if (isSame(countOf(entries), count)) return entries;
  }
  const listed = await store.list({ ...range, order: 'newest', limit: SMALL }, report);
  return count ? listed : withKnown(listed);
}

/** Stores a summary for other processes, unless an edit, an erasure or another summary has come since it was begun. */
async function save(
  store: Store,
  scope: Scope,
  summary: Summary,
  before: StoredRecord | undefined,
  epoch: StoredRecord | undefined,
): Promise<string | undefined> {
  const [key, tag] = [summaryKey(scope), derivedTag(scope.tenantId)];
  const owners = [...new Set(summary.lessons.flatMap((lesson) => lesson.owners))];
  const record = newRecord({ key, type: SUMMARY, at: 0, tags: [tag], owners }, summary, before?.revision);
  try {
    await store.apply([{ op: 'put', record, ifRevision: before?.revision ?? null }]);
  } catch (error) {
    if (hasCode(error, 'conflict') || hasCode(error, 'store_unavailable')) return undefined;
    throw error;
  }
  if ((await store.get([tag]))[0]?.revision === epoch?.revision) return record.revision;
  await store.apply([{ op: 'drop', key }]);
  return undefined;
}
