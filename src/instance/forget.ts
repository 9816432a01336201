import * as v from 'valibot';
import { type Adopting, adopt, adoptQuotations } from '../audit/adoption.js';
import { auditedCaseTag } from '../audit/entries.js';
import { erase, erasureFor } from '../audit/forget.js';
import { trailTag } from '../audit/loose-ends.js';
import { ownerOf, PERSON } from '../audit/person.js';
import { HindsightError, hasCode } from '../core/errors.js';
import { ID, type Input, options, type Parsed, parseOptions } from '../core/input/schema.js';
import type { ErasureResult, Write } from '../core/ports/store.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { withAdoption } from '../core/records/adoption.js';
import { BRIEFING, briefingsTag } from '../core/records/briefings.js';
import { digest } from '../core/records/digest.js';
import { countErased, ownerRecordPages } from '../core/records/erasure.js';
import { pagesOf, strictReader } from '../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { recordsOfCase } from './case-records.js';

const FORGET = options({
  ...PERSON.entries,
  /** A case's id, or that of a run or a shared note. */
  caseId: v.optional(ID),
  /** With `caseId`. It is needed where several categories have the id. */
  category: v.optional(ID),
  dryRun: v.optional(v.boolean()),
});

/** A user, a subject or a case, exactly one. */
export type ForgetQuery = Input<typeof FORGET>;

/** Retries for when concurrent erasures conflict on one record. */
const TRIES = 10;

export async function forget(runtime: Runtime, given: ForgetQuery): Promise<ErasureResult> {
  const query = parseOptions('forget', FORGET, given);
  const { tenantId, userId, subjectId, caseId, category, dryRun } = query;
  if (!dryRun) checkWritesAreOn('forget');
  if (caseId !== undefined) {
    if (userId === undefined && subjectId === undefined) return forgetCase(runtime, caseId, query);
    throw new HindsightError('invalid_argument', 'Name exactly one of userId, subjectId and caseId.');
  }
  if (category !== undefined)
    throw new HindsightError(
      'invalid_argument',
      'A person is erased in every category. Leave category out, or name a caseId.',
    );
  const erasure = await erasureFor(runtime, tenantId, ownerOf(query));
  if (!dryRun) return erase(runtime, tenantId, erasure);
  const result = { erased: 0, held: 0, pending: 0 };
  for await (const page of ownerRecordPages(runtime.store, erasure.owner)) countErased(result, page, erasure);
  return result;
}

/** A case has no owner, so its records and their quotations are given one, which is then erased as a person is. */
async function forgetCase(runtime: Runtime, id: string, query: Parsed<typeof FORGET>): Promise<ErasureResult> {
  const { tenantId, category, dryRun } = query;
  const store = strictReader(runtime.store);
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
    const asAdopted = ({ record, adoption }: Adopting): StoredRecord => withAdoption(record, adoption);
    countErased(result, owned.map(asAdopted), erasure);
    for (const pages of lists)
      for await (const page of pages) countErased(result, quoting(page).map(asAdopted), erasure);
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
