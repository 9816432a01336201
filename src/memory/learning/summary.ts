import { hasCode, messageOf } from '../../core/errors.js';
import type { Count, OnDegraded, Store, Write } from '../../core/ports/store.js';
import { derivedTag, SUMMARY } from '../../core/records/derived.js';
import { digest } from '../../core/records/digest.js';
import { newRecord, type StoredRecord } from '../../core/records/record.js';
import { BINS, type Calibration, calibrationOf } from './calibration.js';
import { type LedgerScope, ledgerRemoval } from './counters.js';
import type { Ledger } from './ledger.js';
import { lessonsOf, type RatedLesson } from './lessons.js';

export type Scope = LedgerScope & { until?: number; policyVersion?: string };

/** What a ledger teaches under one policy, whatever the category's settings. */
export interface Summary {
  lessons: RatedLesson[];
  calibration: Calibration;
  /** The count of the whole ledger that it was made from. */
  count: Count;
  /** By the real clock. */
  madeAt: number;
}

export function summaryKey({ tenantId, category, policyVersion }: Scope): string {
  return digest(SUMMARY, tenantId, category, policyVersion);
}

/** Leaves a tombstone, so that a summary which is being made at this moment cannot be stored either. */
export function summaryRemoval(scope: Scope): Write[] {
  return [{ op: 'drop', key: summaryKey(scope) }, ledgerRemoval(summaryKey(scope), SUMMARY)];
}

export async function summarize(ledger: Ledger, { policyVersion }: Scope, count: Count): Promise<Summary> {
  const [lessons, bins] = await Promise.all([
    lessonsOf(ledger, policyVersion),
    Promise.all(Array.from({ length: BINS }, (_, bin) => ledger.score(['confidence', undefined, bin]))),
  ]);
  return { lessons, calibration: calibrationOf(bins), count, madeAt: Date.now() };
}

/**
 * Stores a summary for other processes, unless an edit, an erasure or another summary has come since it was begun.
 * `before` and `epoch` are its record and the tenant's epoch as they were then.
 */
export async function saveSummary(
  store: Store,
  scope: Scope,
  summary: Summary,
  [before, epoch]: (StoredRecord | undefined)[],
  report?: OnDegraded,
): Promise<string | undefined> {
  const [key, tag] = [summaryKey(scope), derivedTag(scope.tenantId)];
  const owners = [...new Set(summary.lessons.flatMap((lesson) => lesson.owners))];
  const record = newRecord({ key, type: SUMMARY, at: 0, tags: [tag], owners }, summary, before?.revision);
  try {
    await store.apply([{ op: 'put', record, ifRevision: before?.revision ?? null }]);
  } catch (error) {
    if (!hasCode(error, 'conflict'))
      report?.({ part: 'lessons', reason: `Their summary was not stored. ${messageOf(error)}` });
    return undefined;
  }
  if ((await store.get([tag]))[0]?.revision === epoch?.revision) return record.revision;
  await store.apply([{ op: 'drop', key }]);
  return undefined;
}
