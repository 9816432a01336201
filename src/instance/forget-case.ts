import * as v from 'valibot';
import { type Adopting, adopt, adoptQuotations } from '../audit/adoption.js';
import { trailTag } from '../audit/ends.js';
import { auditedCaseTag } from '../audit/entries.js';
import { erase, erasureFor } from '../audit/forget.js';
import { TENANT } from '../core/domain/scope.js';
import { HindsightError, hasCode } from '../core/errors.js';
import { ID, type Input, options, parseOptions } from '../core/input/schema.js';
import type { ErasureResult, Write } from '../core/ports/store.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { withAdoption } from '../core/records/adoption.js';
import { BRIEFING, briefingsTag } from '../core/records/briefings.js';
import { digest } from '../core/records/digest.js';
import { countErased } from '../core/records/erasure.js';
import { pagesOf, whole } from '../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { recordsOfCase } from './case-records.js';

const FORGET = options({
  ...TENANT,
  userId: v.optional(ID),
  subjectId: v.optional(ID),
  /** A case's id, or that of a run or a shared note. */
  caseId: v.optional(ID),
  /** With `caseId`. It is needed where several categories have the id. */
  category: v.optional(ID),
  dryRun: v.optional(v.boolean()),
});

/** A user, a subject or a case, exactly one. */
export type ForgetQuery = Input<typeof FORGET>;

/** Erasures that run at the same time may have to change one record in turn. */
const TRIES = 10;

export async function forgetCase(runtime: Runtime, query: ForgetQuery): Promise<ErasureResult> {
  const { tenantId, userId, subjectId, caseId: id, category, dryRun } = parseOptions('forget', FORGET, query);
  if (id === undefined || userId !== undefined || subjectId !== undefined)
    throw new HindsightError('invalid_argument', 'Name exactly one of userId, subjectId and caseId.');
  if (!dryRun) checkWritesAreOn('forget');
  const store = whole(runtime.store);
  const owner = digest('case owner', tenantId, id);
  const own = await recordsOfCase(runtime, tenantId, id, category);

  // A tombstone no longer says whose it was, so the keys are kept: a later call then finds what has quoted them since.
  const listKey = digest('erased keys', owner);
  const [list] = await store.get([listKey]);
  const keys = new Set([...(isLive(list) ? bodyOf<string[]>(list) : []), ...own.map(({ key }) => key)]);
  if (keys.size === 0) return { erased: 0, held: 0, pending: 0 };

  const adopted = { owners: [owner], tags: [auditedCaseTag(tenantId, id)] };
  const owned = own.map((record): Adopting => ({ record, adoption: { key: record.key, adopted } }));
  const quoting = (records: readonly (StoredRecord | undefined)[]): Adopting[] =>
    records.filter(isLive).flatMap((record) => {
      const adoption =
        ['decision', BRIEFING].includes(record.type) && !keys.has(record.key) && adoptQuotations(record, keys, owner);
      return adoption ? { record, adoption } : [];
    });
  // Open briefings first, since each may become a record of the trail meanwhile.
  const lists = [briefingsTag(tenantId), trailTag(tenantId)].map((tag) =>
    pagesOf(store, { tag, limit: 200, order: 'oldest' }),
  );

  if (dryRun) {
    const [result, erasure] = [{ erased: 0, held: 0, pending: 0 }, await erasureFor(runtime, tenantId, owner)];
    const count = (all: Adopting[]): void =>
      countErased(
        result,
        all.map(({ record, adoption }) => withAdoption(record, adoption)),
        erasure,
      );
    count(owned);
    for (const pages of lists) for await (const page of pages) count(quoting(page));
    return result;
  }

  const adoptQuoting = async (page: readonly (StoredRecord | undefined)[], tries: number): Promise<void> => {
    const found = quoting(page);
    await adopt(runtime, tenantId, owner, found).catch(async (error: unknown) => {
      if (!hasCode(error, 'conflict') || tries === TRIES) throw error;
      await adoptQuoting(await store.get(found.map(({ record }) => record.key)), tries + 1);
    });
  };
  await runtime.trail.catchUp(tenantId);
  const record = newRecord({ key: listKey, type: 'erased keys', at: 0 }, [...keys], list?.revision);
  await runtime.store.apply([{ op: 'put', record }]);
  await adopt(runtime, tenantId, owner, owned);
  for (const pages of lists) for await (const page of pages) await adoptQuoting(page, 1);
  const result = await erase(runtime, tenantId, await erasureFor(runtime, tenantId, owner));
  return runtime.server ? { ...result, pending: await removeCopies(runtime, own) } : result;
}

/** A server's copies are not listed under the case. Writing a tombstone again has the server drop its copy. */
async function removeCopies({ store }: Runtime, records: readonly StoredRecord[]): Promise<number> {
  const tombstones = await store.get(records.filter(({ type }) => type === 'memory').map(({ key }) => key));
  await store.apply(tombstones.flatMap((record): Write[] => (record ? [{ op: 'put', record }] : [])));
  return (await store.flush?.())?.pending ?? 0;
}
