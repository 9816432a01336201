import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import type { StoredRecord } from '../../src/core/records/record.js';

export interface Deletions {
  /** What `verify` said of the untouched trails. */
  falseAlarms: string[];
  deleted: number;
  unnoticed: number;
}

/**
 * Verifies each trail, deletes every decision that no record names with its memory, and verifies again. It works on a
 * copy in memory, since the emulator reads every document for each page of a list.
 */
export async function deleteAndVerify(
  records: readonly StoredRecord[],
  tenants: readonly string[],
): Promise<Deletions> {
  const store = memoryStore();
  await store.apply(records.map((record) => ({ op: 'put', record })));
  const { audit } = createHindsight({ store });
  const problems = async (): Promise<{ key: string; message: string }[]> =>
    (await Promise.all(tenants.map((tenantId) => audit.verify({ tenantId })))).flatMap((it) => it.problems);
  const falseAlarms = (await problems()).map(({ message }) => message);

  const named = new Set(records.flatMap(({ seal }) => seal?.after.map(([key]) => key) ?? []));
  // Others, spread over the trail, show that the check can find a deletion at all.
  const chosen = records
    .filter(({ type }) => type === 'decision')
    .filter(({ key }, i) => !named.has(key) || i % 500 === 0);
  const keys = new Set(chosen.map(({ key }) => key));
  const gone = records.filter(({ key, audit = '' }) => keys.has(key) || keys.has(audit));
  await store.apply(gone.map(({ key }) => ({ op: 'drop', key })));

  for (const { key } of await problems()) keys.delete(key);
  return { falseAlarms, deleted: chosen.length, unnoticed: keys.size };
}
