import { hasFacts } from '../core/domain/memory.js';
import { ownersOf, partitionOf } from '../core/domain/scope.js';
import type { OnDegraded } from '../core/ports/store.js';
import { isLive } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import type { CheckedQuery } from './recall-query.js';
import { memoryOf } from './records.js';
import { isFollowUp } from './search/index.js';

/** A pause this long ends a conversation. */
const PAUSE_MS = 30 * 60_000;
/** A run leaves several records under its user. */
const RECORDS = 12;

export function lacksConversation({ run, userId, earlier, facts, request, limit }: CheckedQuery): boolean {
  return Boolean(
    run && limit > 0 && userId !== undefined && !earlier?.length && !hasFacts(facts) && isFollowUp(request),
  );
}

/** For a flow that passes no earlier turns: what the user has just asked in this category, oldest first. */
export async function latestRequests(
  { store, now }: Runtime,
  query: CheckedQuery,
  report: OnDegraded,
): Promise<string[]> {
  const [[tag = ''], until] = [ownersOf(query), query.until ?? now()];
  const records = await store.list({ tag, since: until - PAUSE_MS, until, limit: RECORDS, order: 'newest' }, report);
  return records
    .filter(isLive)
    .filter(({ type, partition, key }) => type === 'memory' && partition === partitionOf(query) && key !== query.except)
    .flatMap((record) => memoryOf(record).request ?? [])
    .reverse();
}
