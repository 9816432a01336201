// Finishes the erasures that a retention period or a legal hold has put off. No timer is involved, since hosts freeze
// idle processes: ordinary calls do a little of it, and a read of the audit record does what it comes across.

import { LRUCache } from 'lru-cache';
import { TENANT } from '../core/domain/scope.js';
import { messageOf } from '../core/errors.js';
import { options, parseOptions } from '../core/input/schema.js';
import { forwarding } from '../core/ports/forwarding.js';
import type { Erasure, ListQuery, OnDegraded } from '../core/ports/store.js';
import { checkWritesAreOn, writesAreOff } from '../core/read-only.js';
import { readErasures } from '../core/records/markers.js';
import { pagesOf, strictReader } from '../core/records/pages.js';
import { heldTag, type StoredRecord } from '../core/records/record.js';
import { everyTenant } from '../core/records/tenants.js';
import { erased } from '../core/records/tombstone.js';
import { dropAbandonedRuns } from '../core/records/under-way.js';
import type { Runtime } from '../core/runtime.js';
import { DAY_MS } from '../core/time.js';
import { retentionRules } from './forget.js';
import { trailTag } from './loose-ends.js';
import { categoryDigest } from './trail.js';

const SWEEP = options(TENANT);
const PAGE = 100;
const PAUSE_MS = DAY_MS / 24;
/** An ordinary call finishes the erasures of no more records than this. */
const SMALL_PAGE = 20;

/** By tenant: when an ordinary call next sweeps, and the cursor to resume from. */
const progress = new WeakMap<Runtime, LRUCache<string, { next: number; after?: ListQuery['after'] }>>();

/** For each record, its deferred erasures that are now due. */
async function dueErasures(runtime: Runtime, tenantId: string, records: readonly StoredRecord[]): Promise<Erasure[][]> {
  const owners = records.flatMap(({ held = [] }) => held.map(({ owner }) => owner));
  if (owners.length === 0) return records.map(() => []);
  const store = strictReader(runtime.store);
  const [rules, asked] = await Promise.all([
    retentionRules({ ...runtime, store }, tenantId),
    readErasures(store, [{ owners }]),
  ]);
  const known = [...runtime.categories.keys()].map(categoryDigest);
  // An instance with no settings for a category goes by the period that applied when the erasure was asked for.
  const periodsFor = (owner: string): Erasure['keepDays'] => {
    const earlier = Object.entries(asked.find((each) => each.owner === owner)?.keepDays ?? {});
    return { ...Object.fromEntries(earlier.filter(([category]) => !known.includes(category))), ...rules.keepDays };
  };
  // With no revision or date of its own, it erases only what was marked.
  const terms = { ...rules, late: true, now: runtime.now(), revision: '0', at: Number.MIN_SAFE_INTEGER };
  return records.map((record) =>
    (record.held ?? [])
      .map(({ owner, revision }): Erasure => ({ ...terms, owner, asked: revision, keepDays: periodsFor(owner) }))
      .filter((erasure) => erased(record, erasure) !== record),
  );
}

async function carryOut({ store }: Runtime, due: Erasure[][]): Promise<void> {
  for (const erasure of new Map(due.flat().map((each) => [`${each.owner} ${each.asked}`, each])).values())
    await store.erase(erasure);
}

function reportFailure({ emit }: Runtime): (error: unknown) => void {
  return (error: unknown): void => emit({ type: 'degraded', part: 'erasure', reason: messageOf(error) });
}

/** Carries out a tenant's due erasures, and counts decision records. */
export async function sweep(
  runtime: Runtime,
  query: { tenantId?: string } = {},
): Promise<{ destroyed: number; held: number }> {
  const { tenantId } = parseOptions('sweep', SWEEP, query);
  checkWritesAreOn('audit.sweep');
  const counts = { destroyed: 0, held: 0 };
  const due: Erasure[][] = [];
  for await (const page of pagesOf(runtime.store, { tag: heldTag(trailTag(tenantId)), limit: PAGE, order: 'oldest' })) {
    for (const [i, erasures] of (await dueErasures(runtime, tenantId, page)).entries()) {
      if (erasures.length > 0) due.push(erasures);
      if (page[i]?.type === 'decision') counts[erasures.length > 0 ? 'destroyed' : 'held']++;
    }
  }
  await carryOut(runtime, due);
  await dropAbandonedRuns(runtime.store, tenantId, runtime.now());
  return counts;
}

/** Sweeps every tenant. A failure is emitted as an event. */
export async function sweepAll(runtime: Runtime): Promise<void> {
  for (const tenantId of await everyTenant(runtime.store))
    await sweep(runtime, { tenantId }).catch(reportFailure(runtime));
}

/**
 * An ordinary call's part of the sweep: one query an hour, then a page per call while more may be due. It never throws.
 */
export async function sweepSome(runtime: Runtime, tenantId: string): Promise<void> {
  const tenants = progress.get(runtime) ?? new LRUCache({ max: 10_000 });
  progress.set(runtime, tenants);
  const [now, { next = Number.NEGATIVE_INFINITY, after } = {}] = [runtime.now(), tenants.get(tenantId)];
  if (now < next || writesAreOff()) return;
  tenants.set(tenantId, { next: now + PAUSE_MS });
  const step = async (): Promise<void> => {
    if (!after && [...runtime.categories.values()].some(({ links }) => links))
      await dropAbandonedRuns(runtime.store, tenantId, now);
    const query = { tag: heldTag(trailTag(tenantId)), limit: SMALL_PAGE, order: 'oldest', after } as const;
    const page = await runtime.store.list(query);
    const due = await dueErasures(runtime, tenantId, page);
    await carryOut(runtime, due);
    const last = page[SMALL_PAGE - 1];
    if (!last) return;
    const periods = [...runtime.categories.values()].flatMap(({ retainForDays }) => retainForDays ?? []);
    const mayBeMore = due.flat().length > 0 || last.at + Math.min(...periods) * DAY_MS <= now;
    if (mayBeMore) tenants.set(tenantId, { next: now, after: { at: last.at, revision: last.revision } });
  };
  await step().catch(reportFailure(runtime));
}

/** The runtime for a read of the audit record. What is past its time is destroyed, and is hidden even if that fails. */
export function sweepingAsItReads(runtime: Runtime, query?: { tenantId?: string }): Runtime {
  const list = async (range: ListQuery, report?: OnDegraded): Promise<StoredRecord[]> => {
    const page = await runtime.store.list(range, report);
    const due = await dueErasures(runtime, query?.tenantId ?? 'default', page);
    if (!writesAreOff()) await carryOut(runtime, due).catch(reportFailure(runtime));
    // The next page starts after the last one's revision.
    return page.map((record, i) =>
      due[i]?.length ? { ...due[i].reduce(erased, record), revision: record.revision } : record,
    );
  };
  return { ...runtime, store: { ...forwarding(runtime.store), list } };
}
