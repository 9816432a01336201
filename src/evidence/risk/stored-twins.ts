// A fit's near twins are single cases, so they are stored apart from it, where an erasure can take out a row.

import { type CheckedScope, ownersOf } from '../../core/domain/scope.js';
import { derivedTag } from '../../core/records/derived.js';
import { digest } from '../../core/records/digest.js';
import { whole } from '../../core/records/pages.js';
import { bodyOf, isLive, newRecord } from '../../core/records/record.js';
import { eraseTwins, shortKey, TWIN_ROWS, type TwinRow, twinsTag } from '../../core/records/twin-rows.js';
import type { Runtime } from '../../core/runtime.js';
import type { Fit } from './fit.js';
import type { Model } from './model/model.js';

const RECORDS_PER_READ = 200;

/** The model as it may be stored. */
export function withoutTwinRows(model: Model | undefined): Model | undefined {
  return model?.twins ? { ...model, twins: { ...model.twins, rows: undefined } } : model;
}

/** Stores the twins of a fit that was just made, but for those who were erased since it began. */
export async function saveTwins({ store }: Runtime, scope: CheckedScope, fit: Fit): Promise<void> {
  const rows = fit.model?.twins?.rows;
  if (!rows) return;
  const [key, derived, reader] = [keyOf(scope, fit), derivedTag(scope.tenantId), whole(store)];
  let checked = fit.epoch;
  async function erasedMeanwhile(): Promise<string[]> {
    const epoch = (await reader.get([derived]))[0]?.revision ?? '';
    const keys = epoch === checked ? [] : rows!.map(([memory]) => memory);
    checked = epoch;
    const gone: string[] = [];
    for (let from = 0; from < keys.length; from += RECORDS_PER_READ) {
      const page = keys.slice(from, from + RECORDS_PER_READ);
      const records = await reader.get(page);
      gone.push(...page.filter((_, i) => !isLive(records[i])));
    }
    return gone;
  }

  const [before] = await reader.get([key]);
  const gone = new Set(await erasedMeanwhile());
  const kept = rows.filter(([memory]) => !gone.has(memory)).map(([memory, row]): TwinRow => [shortKey(memory), row]);
  const head = { key, type: TWIN_ROWS, at: Date.now(), tags: [twinsTag(derived)], owners: ownersOf(scope) };
  // On a condition, so that it never waits in an outbox, where no erasure would find it.
  const record = newRecord(head, kept, before?.revision);
  await store.apply([{ op: 'put', record, ifRevision: before?.revision ?? null }]);
  // An erasure changes the epoch before its last look for twins, so one of the two finds the other.
  await eraseTwins(store, derived, await erasedMeanwhile());
}

/** A stored fit, with the twins that erasures have left it. */
export async function withTwinRows({ store }: Runtime, scope: CheckedScope, fit: Fit): Promise<Fit> {
  const { model } = fit;
  if (!model?.twins) return fit;
  const [record] = await whole(store).get([keyOf(scope, fit)]);
  const rows = isLive(record) ? bodyOf<TwinRow[]>(record) : [];
  return { ...fit, model: { ...model, twins: { ...model.twins, rows } } };
}

function keyOf({ tenantId, category, userId }: CheckedScope, { version }: Fit): string {
  return digest(TWIN_ROWS, tenantId, category, userId, version);
}
