import type { Erasure, ErasureResult, Store } from '../core/ports/store.js';
import { derivedTag } from '../core/records/derived.js';
import { readHeldTags } from '../core/records/erasure.js';
import { erasureKey } from '../core/records/markers.js';
import { nextRevision } from '../core/records/revision.js';
import type { Runtime } from '../core/runtime.js';
import { erasureEntry } from './entries.js';
import { holdsTag } from './holds.js';
import { categoryDigest } from './trail.js';

type Rules = Pick<Erasure, 'holdsTag' | 'holds' | 'keepDays'>;

export async function retentionRules(
  { store, categories }: Pick<Runtime, 'categories'> & { store: Pick<Store, 'list'> },
  tenantId: string,
): Promise<Rules> {
  const periods = [...categories].flatMap(([name, { retainForDays }]) =>
    retainForDays ? [[categoryDigest(name), retainForDays]] : [],
  );
  const tag = holdsTag(tenantId);
  return { holdsTag: tag, holds: await readHeldTags(store, tag), keepDays: Object.fromEntries(periods) };
}

/** An erasure as of now, under the tenant's retention periods and holds. */
export async function erasureFor(runtime: Runtime, tenantId: string, owner: string): Promise<Erasure> {
  const [rules, [before]] = await Promise.all([
    retentionRules(runtime, tenantId),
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
