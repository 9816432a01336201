import { parseCall } from '../core/domain/call-options.js';
import type { Scope } from '../core/domain/memory.js';
import { memoryKey, SCOPE } from '../core/domain/scope.js';
import { ID, options } from '../core/input/schema.js';
import type { Write } from '../core/ports/store.js';
import { writesAreOff } from '../core/read-only.js';
import { derivedTag } from '../core/records/derived.js';
import { digest } from '../core/records/digest.js';
import { strictReader } from '../core/records/pages.js';
import { isLive, newRecord, type StoredRecord } from '../core/records/record.js';
import { nextRevision } from '../core/records/revision.js';
import { applyWarningIfVolatile, type Runtime } from '../core/runtime.js';
import { takenKey } from '../decide/person/taken.js';
import { drawnFromTag, jobKey } from '../memory/assistants/extraction/records.js';
import { ledgerRemoval } from '../memory/learning/counters.js';
import { flagKey } from '../memory/learning/flags.js';
import { verdictRemovals } from '../memory/learning/verdicts.js';
import { memoryOf } from '../memory/records.js';

/** Far more facts than the model may extract from one run, over its retries. */
const MOST_DRAWN = 200;
const REMOVE = options({ ...SCOPE, id: ID });

function tombstone({ key, type, partition, revision }: StoredRecord): Write {
  return { op: 'put', record: { ...newRecord({ key, type, partition, at: 0 }, null, revision), body: null } };
}

/** Deletes one memory, with its outcomes, flag and extracted facts. The audit trail is not changed. */
export async function remove(runtime: Runtime, given: Scope & { id: string }): Promise<{ removed: number }> {
  const scope = parseCall('remove', REMOVE, given);
  const [key, store] = [memoryKey(scope, scope.id), strictReader(runtime.store)];
  const [record] = await store.get([key]);
  // First, so that an extraction under way cannot add a fact after the list below is read.
  if (record) await applyWarningIfVolatile(runtime, [{ op: 'drop', key: jobKey(key) }]);
  const drawn = await store.list({ tag: drawnFromTag(key), limit: MOST_DRAWN, order: 'oldest' });
  const gone = [record, ...drawn].filter(isLive);
  if (gone.length === 0 || writesAreOff()) return { removed: 0 };
  const learned = gone.flatMap((each) => {
    const memory = memoryOf(each);
    const flag = memory.reflection?.issues.length || memory.referred ? [ledgerRemoval(flagKey(memory), 'flag')] : [];
    return [...flag, ...verdictRemovals(memory, each.events ?? [], runtime.category(scope.category))];
  });
  const taken = gone.map((each): Write => ({ op: 'drop', key: takenKey(memoryOf(each)) }));
  await applyWarningIfVolatile(runtime, [...gone.map(tombstone), ...learned, ...taken]);
  // An erasure of an unused owner, which clears the memory from the store's journal, indexes and derived records.
  const isLearnedFrom = learned.length > 0 || (isLive(record) && memoryOf(record).facts);
  const derived = isLearnedFrom ? derivedTag(scope.tenantId) : undefined;
  const erasure = { owner: digest('removed', key), revision: nextRevision(), at: runtime.now() };
  await runtime.store.erase({ ...erasure, derived, removed: [key] });
  return { removed: gone.length };
}
