import { LRUCache } from 'lru-cache';
import { messageOf } from '../../core/errors.js';
import { pastCase } from '../../core/horizon.js';
import { isRemote } from '../../core/ports/forwarding.js';
import type { Count, OnDegraded, Store, Write } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { derivedTag, SUMMARY } from '../../core/records/derived.js';
import { digest } from '../../core/records/digest.js';
import { countOf } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../../core/records/record.js';
import { tryApply } from '../../core/records/try-apply.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { BINS, type Calibration, calibrationOf } from './calibration.js';
import { type LedgerScope, ledgerRemoval, ledgerTag } from './counters.js';
import { allEntries, isSame, Ledger, SMALL } from './ledger.js';
import { deriveLessons, type RatedLesson } from './lessons.js';

/** Up to this many entries, a new process reads them all, and no summary is stored. */
const TINY = 30;
const LONGEST_LAG_MS = 3_600_000;

export type PolicyScope = LedgerScope & { until?: number; policyVersion?: string };

/** What a ledger teaches under one policy, whatever the category's settings. */
interface Summary {
  lessons: RatedLesson[];
  calibration: Calibration;
  /** The count of the whole ledger that it was made from. */
  count: Count;
  /** By the real clock. */
  madeAt: number;
}

/** What a category had learned from flags and verdicts at one time. */
export interface Learned extends Pick<Summary, 'lessons' | 'calibration'> {
  /** Equal wherever the lessons and the calibration are. */
  state: string;
}

/** What a process keeps for one category and policy. */
interface CachedSummary {
  tenantId: string;
  summary?: Summary;
  /** The revision of the summary's record, if it has one. */
  revision?: string;
  /** All of a small ledger, newest first. */
  entries?: StoredRecord[];
  runsSinceCheck: number;
  making?: { count: Count; summary: Promise<Summary> };
}

interface SummaryOptions {
  report?: OnDegraded;
  /** For a run, which may use a large ledger's summary while that lacks the latest entries. */
  mayLag?: boolean;
  /** For `maintain`, which renews a summary when a long-lived process's run would. */
  upkeep?: boolean;
  readOnly?: boolean;
}

const caches = new WeakMap<Store, LRUCache<string, CachedSummary>>();

function summaryKey({ tenantId, category, policyVersion }: PolicyScope): string {
  return digest(SUMMARY, tenantId, category, policyVersion);
}

/** Leaves a tombstone, so that a summary which is being made at this moment cannot be stored either. */
export function summaryRemoval(scope: PolicyScope): Write[] {
  return [{ op: 'drop', key: summaryKey(scope) }, ledgerRemoval(summaryKey(scope), SUMMARY)];
}

/** Drops cached lessons that quote people. Called after an erasure, which in an outage the ledger's count misses. */
export function forgetQuotedLessons(store: Store, tenantId = 'default'): void {
  for (const cached of caches.get(store)?.values() ?? []) {
    if (cached.tenantId !== tenantId) continue;
    const { summary, entries } = cached;
    const lessons = summary?.lessons.filter(({ owners }) => owners.length === 0);
    const stale = summary && { ...summary, lessons, count: { ...summary.count, sum: Number.NaN } };
    Object.assign(cached, { summary: stale, revision: undefined, entries: entries && [] });
  }
}

function cachedFor({ store }: Runtime, scope: PolicyScope): CachedSummary {
  // Not cached: each past case has its own date, and would evict what live runs need.
  if (pastCase()) return { tenantId: scope.tenantId, runsSinceCheck: 0 };
  const cache = caches.get(store) ?? new LRUCache<string, CachedSummary>({ max: 64 });
  const name = JSON.stringify([scope.tenantId, scope.category, scope.policyVersion, scope.until]);
  const cached = cache.get(name) ?? { tenantId: scope.tenantId, runsSinceCheck: 0 };
  caches.set(store, cache.set(name, cached));
  return cached;
}

/** Renews the stored summary if it is due, and says whether it was. */
export async function renewSummary(runtime: Runtime, scope: PolicyScope, report: OnDegraded): Promise<boolean> {
  const [cached, began] = [cachedFor(runtime, scope), Date.now()];
  const { madeAt } = await currentSummary(runtime, scope, cached, { report, mayLag: true, upkeep: true });
  return madeAt >= began && cached.revision !== undefined;
}

export async function readLearned(
  runtime: Runtime,
  scope: PolicyScope,
  options: SummaryOptions = {},
): Promise<Learned> {
  const { lessons: all, calibration } = await currentSummary(runtime, scope, cachedFor(runtime, scope), options);
  const settings = runtime.category(scope.category);
  const lessons = all
    .filter(({ when }) => !when || settings.allows(when[0]))
    .map((lesson) => (settings.freeText === false ? { ...lesson, why: '' } : lesson));
  const counts = calibration.bins.flatMap(({ verdicts, right }) => [verdicts, right]);
  const state = digest(...counts, ...lessons.flatMap(({ id, status, evidence }) => [id, status, evidence.count]));
  return { lessons, calibration, state: state.slice(0, 16) };
}

async function currentSummary(
  runtime: Runtime,
  scope: PolicyScope,
  cached: CachedSummary,
  options: SummaryOptions,
): Promise<Summary> {
  const { store } = runtime;
  // A job that was given no settings must not count the verdicts that are dated ahead.
  const until = scope.until ?? (options.upkeep || runtime.category(scope.category).matures ? runtime.now() : undefined);
  const range = { tag: ledgerTag(scope), until };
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
  const age = revision === undefined ? Number.POSITIVE_INFINITY : Date.now() - (summary?.madeAt ?? 0);
  const isRun = options.mayLag && !options.upkeep;
  // On a short-lived host `maintain` renews it, and a run does so only once it is a day old.
  if (summary && isRun && runtime.shortLived && size > SMALL && age < DAY_MS) return summary;
  const isFresh = age < LONGEST_LAG_MS;
  const mayLag = options.mayLag && isFresh && size > SMALL;
  // Firestore bills a count as two reads for each 1,000 entries.
  if (summary && mayLag && isRun && ++cached.runsSinceCheck < size / (isRemote(store) ? 20 : 100)) return summary;
  cached.runsSinceCheck = 0;

  const count = await store.count(range, report);
  if (isDown && summary && !cached.entries) return summary;
  const isStored = !isDown && count.records > TINY && scope.until === undefined && !options.readOnly && !writesAreOff();
  const allowedLag = isRemote(store) ? Math.max(1000, size / 4) : Math.floor(size / 100);
  if (summary && mayLag && Math.abs(count.records - size) < allowedLag) return summary;
  if (summary && !isDown && isSame(count, summary.count) && (size <= SMALL || isFresh || !isStored)) return summary;

  const make = async (): Promise<Summary> => {
    const before = isStored ? await store.get([summaryKey(scope), derivedTag(scope.tenantId)], report) : [];
    const isSmall = isDown || count.records <= SMALL;
    const entries = isSmall
      ? await allEntries(store, range, isDown ? undefined : count, cached.entries, report)
      : undefined;
    const made = await summarize(new Ledger(store, range, report, entries), scope, entries ? countOf(entries) : count);
    // An outage may have cut the counts short.
    if (isDown)
      return entries ? made : (summary ?? (await summarize(new Ledger(store, range, report, []), scope, count)));
    Object.assign(cached, { summary: made, entries });
    if (isStored) cached.revision = (await saveSummary(store, scope, made, before, options.report)) ?? cached.revision;
    return made;
  };
  if (isDown || count.records <= SMALL) return make();
  // A large ledger takes hundreds of reads, which calls that arrive together share.
  if (cached.making && isSame(cached.making.count, count)) return cached.making.summary;
  if (cached.making && summary && mayLag) return summary;
  cached.making = { count, summary: make().finally(() => (cached.making = undefined)) };
  return cached.making.summary;
}

async function summarize(ledger: Ledger, { policyVersion }: PolicyScope, count: Count): Promise<Summary> {
  const [lessons, bins] = await Promise.all([
    deriveLessons(ledger, policyVersion),
    Promise.all(Array.from({ length: BINS }, (_, bin) => ledger.score(['confidence', undefined, bin]))),
  ]);
  return { lessons, calibration: calibrationOf(bins), count, madeAt: Date.now() };
}

/**
 * Stores a summary for other processes, unless an edit, an erasure or another summary has come since it was begun.
 * `before` and `epoch` are its record and the tenant's epoch as they were then.
 */
async function saveSummary(
  store: Store,
  scope: PolicyScope,
  summary: Summary,
  [before, epoch]: (StoredRecord | undefined)[],
  report?: OnDegraded,
): Promise<string | undefined> {
  const [key, tag] = [summaryKey(scope), derivedTag(scope.tenantId)];
  const owners = [...new Set(summary.lessons.flatMap((lesson) => lesson.owners))];
  const record = newRecord({ key, type: SUMMARY, at: 0, tags: [tag], owners }, summary, before?.revision);
  const stored = await tryApply(store, [{ op: 'put', record, ifRevision: before?.revision ?? null }]).catch(
    (error: unknown): void => {
      report?.({ part: 'lessons', reason: `Their summary was not stored. ${messageOf(error)}` });
    },
  );
  if (!stored) return undefined;
  if ((await store.get([tag]))[0]?.revision === epoch?.revision) return record.revision;
  await store.apply([{ op: 'drop', key }]);
  return undefined;
}
