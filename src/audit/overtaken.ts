import { type CheckedScope, memoryKey, visibleScopes } from '../core/domain/scope.js';
import type { Store, Write } from '../core/ports/store.js';
import { erasuresOf } from '../core/records/erasure.js';
import { isLive, type Quote } from '../core/records/record.js';
import type { AuditEntry } from '../core/runtime.js';

/**
 * A person may be erased between a run's recall and its write, or may have been recalled from a cache that had not yet
 * heard. An erasure leaves its marker before it looks for records, so a look for markers after the write misses none.
 */
export async function blankOvertaken(
  store: Store,
  scope: CheckedScope,
  { key, quotes = [] }: AuditEntry,
): Promise<void> {
  const writes: Write[] = [];
  for (const erasure of await erasuresOf(store, [{ owners: [], quotes }])) {
    const keysOf = ({ source = '' }: Quote): string[] => visibleScopes(scope).map((each) => memoryKey(each, source));
    const theirs = quotes.filter(({ owners, at = 0 }) => owners.includes(erasure.owner) && at <= erasure.at);
    // A memory with an old date may have been written since the erasure.
    const sources = await Promise.all(theirs.map((quote) => store.get(keysOf(quote))));
    if (sources.some((records) => !records.some(isLive))) writes.push({ op: 'erase', key, erasure });
  }
  if (writes.length > 0) await store.apply(writes);
}
