import { checkTenant } from '../core/domain/scope.js';
import { checkBoolean, checkKeys, optional } from '../core/input/arguments.js';
import type { Erasure, ErasureResult } from '../core/ports/store.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { derivedTag } from '../core/records/derived.js';
import { countErased, holdsIn, recordsOf } from '../core/records/erasure.js';
import { erasureKey } from '../core/records/markers.js';
import { pagesOf } from '../core/records/pages.js';
import { type ErasureMark, heldTag } from '../core/records/record.js';
import { nextRevision } from '../core/records/revision.js';
import { erased } from '../core/records/tombstone.js';
import type { Runtime } from '../core/runtime.js';
import { trailTag } from './ends.js';
import { erasureEntry } from './entries.js';
import { holdsTag } from './holds.js';
import { ownerOf, type Person } from './person.js';
import { categoryDigest } from './trail.js';

type Rules = Pick<Erasure, 'holdsTag' | 'holds' | 'keepDays'>;

async function rulesOf({ store, categories }: Runtime, tenantId: string): Promise<Rules> {
  const periods = [...categories].flatMap(([name, { retainForDays }]) =>
    retainForDays ? [[categoryDigest(name), retainForDays]] : [],
  );
  const tag = holdsTag(tenantId);
  return { holdsTag: tag, holds: await holdsIn(store, tag), keepDays: Object.fromEntries(periods) };
}

export async function forget(runtime: Runtime, person: Person & { dryRun?: boolean }): Promise<ErasureResult> {
  checkKeys('forget', person, ['tenantId', 'userId', 'subjectId', 'dryRun']);
  const { store, trail } = runtime;
  const owner = ownerOf(person);
  const tenantId = checkTenant(person.tenantId);
  const dryRun = optional('dryRun', person.dryRun, checkBoolean);
  if (!dryRun) checkWritesAreOn('forget');
  const [rules, [before]] = await Promise.all([
    rulesOf(runtime, tenantId),
    store.get([erasureKey(owner)]),
    trail.catchUp(tenantId),
  ]);
  const erasure = {
    owner,
    revision: nextRevision(before?.revision),
    at: runtime.now(),
    derived: derivedTag(tenantId),
    ...rules,
  };
  if (!dryRun) {
    await trail.append(tenantId, [erasureEntry(erasure, erasure.at)]);
    return store.erase(erasure);
  }
  const result = { erased: 0, held: 0, pending: 0 };
  for await (const page of recordsOf(store, owner)) countErased(result, page, erasure);
  return result;
}

/** Finishes the erasures that a retention period or a legal hold had put off, where neither applies any more. */
export async function sweep(
  runtime: Runtime,
  query: { tenantId?: string } = {},
): Promise<{ destroyed: number; held: number }> {
  checkKeys('sweep', query, ['tenantId']);
  checkWritesAreOn('audit.sweep');
  const { store } = runtime;
  const tenantId = checkTenant(query.tenantId);
  const terms = { ...(await rulesOf(runtime, tenantId)), late: true, now: runtime.now() };
  // With no revision or date of its own, it takes only what was marked.
  const erasureOf = ({ owner, revision: asked }: ErasureMark): Erasure => ({
    owner,
    asked,
    ...terms,
    revision: '0',
    at: Number.MIN_SAFE_INTEGER,
  });
  const due = new Map<string, ErasureMark>();
  const counts = { destroyed: 0, held: 0 };
  for await (const page of pagesOf(store, { tag: heldTag(trailTag(tenantId)), limit: 100, order: 'oldest' })) {
    for (const record of page) {
      const marks = record.held?.filter((mark) => erased(record, erasureOf(mark)) !== record) ?? [];
      for (const mark of marks) due.set(`${mark.owner} ${mark.revision}`, mark);
      if (record.type === 'decision') counts[marks.length > 0 ? 'destroyed' : 'held']++;
    }
  }
  for (const mark of due.values()) await store.erase(erasureOf(mark));
  return counts;
}
