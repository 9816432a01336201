import * as v from 'valibot';
import { options, parseOptions } from '../core/input/schema.js';
import type { Erasure, ErasureResult, Store } from '../core/ports/store.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { derivedTag } from '../core/records/derived.js';
import { countErased, holdsIn, recordsOf } from '../core/records/erasure.js';
import { erasureKey } from '../core/records/markers.js';
import { nextRevision } from '../core/records/revision.js';
import type { Runtime } from '../core/runtime.js';
import { erasureEntry } from './entries.js';
import { holdsTag } from './holds.js';
import { ownerOf, PERSON, type Person } from './person.js';
import { categoryDigest } from './trail.js';

type Rules = Pick<Erasure, 'holdsTag' | 'holds' | 'keepDays'>;

export async function rulesOf(
  { store, categories }: Pick<Runtime, 'categories'> & { store: Pick<Store, 'list'> },
  tenantId: string,
): Promise<Rules> {
  const periods = [...categories].flatMap(([name, { retainForDays }]) =>
    retainForDays ? [[categoryDigest(name), retainForDays]] : [],
  );
  const tag = holdsTag(tenantId);
  return { holdsTag: tag, holds: await holdsIn(store, tag), keepDays: Object.fromEntries(periods) };
}

const FORGET = options({
  ...PERSON.entries,
  caseId: v.optional(v.undefined()),
  category: v.optional(
    v.undefined('is no option here. A person is erased in every category. Leave it out, or name a caseId.'),
  ),
  dryRun: v.optional(v.boolean()),
});

export async function forget(runtime: Runtime, query: Person & { dryRun?: boolean }): Promise<ErasureResult> {
  const { tenantId, dryRun } = parseOptions('forget', FORGET, query);
  const owner = ownerOf(query);
  if (!dryRun) checkWritesAreOn('forget');
  const erasure = await erasureFor(runtime, tenantId, owner);
  if (!dryRun) return erase(runtime, tenantId, erasure);
  const result = { erased: 0, held: 0, pending: 0 };
  for await (const page of recordsOf(runtime.store, owner)) countErased(result, page, erasure);
  return result;
}

/** An erasure as of now, under the tenant's retention periods and holds. */
export async function erasureFor(runtime: Runtime, tenantId: string, owner: string): Promise<Erasure> {
  const [rules, [before]] = await Promise.all([
    rulesOf(runtime, tenantId),
    runtime.store.get([erasureKey(owner)]),
    runtime.trail.catchUp(tenantId),
  ]);
  return {
    owner,
    revision: nextRevision(before?.revision),
    at: runtime.now(),
    derived: derivedTag(tenantId),
    ...rules,
  };
}

export async function erase({ store, trail }: Runtime, tenantId: string, erasure: Erasure): Promise<ErasureResult> {
  await trail.append(tenantId, [erasureEntry(erasure, erasure.at)]);
  return store.erase(erasure);
}
