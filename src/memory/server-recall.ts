import { HindsightError, messageOf } from '../core/errors.js';
import { pastCase } from '../core/horizon.js';
import type { Candidate, CandidateQuery, Found } from '../core/ports/search.js';
import type { OnDegraded } from '../core/ports/store.js';
import type { Runtime } from '../core/runtime.js';
import type { CheckedQuery } from './recall-query.js';

/** The name of the first query option that a server cannot rank or filter by, if any. */
function unservableOption({ facts, since, until, where }: CheckedQuery): string | undefined {
  if (facts && Object.keys(facts).length > 0) return 'facts';
  if (since !== undefined) return 'since';
  if (until !== undefined) return 'asOf';
  return where?.outcome === undefined ? undefined : 'where.outcome';
}

export function unhonoured(option: string): HindsightError {
  return new HindsightError(
    'invalid_argument',
    `A Hindsight server cannot honour ${option}. Leave it out, or ask an instance on the same store that has no server.`,
  );
}

/** Throws if the instance has a server that cannot answer this query. For `recall` and `reflect`. */
export function checkServable({ server }: Runtime, query: CheckedQuery): CheckedQuery {
  // The store ranks for a past case, since a server knows no dates.
  const option = server && !pastCase() && unservableOption(query);
  if (option) throw unhonoured(option);
  return query;
}

/** The server's ranking, or undefined where the store's must be used. */
export async function servedCandidates(
  { server }: Runtime,
  query: CheckedQuery,
  { partitions, since, except, limit }: CandidateQuery,
  report: OnDegraded,
): Promise<Candidate[] | undefined> {
  const { request, where } = query;
  // The server refuses a request that has no word.
  if (!server || limit === 0 || unservableOption(query) || !/[\p{L}\p{N}]/u.test(request)) return undefined;
  try {
    return await server.recall({ partitions, since, except, limit, request, where });
  } catch (error) {
    report({ part: 'server', reason: `${messageOf(error)} The store ranked instead.` });
    return undefined;
  }
}

/** The latest run of the same case stays first, whoever ranks the rest. */
export function withLead({ candidates, lead }: Found, served: readonly Candidate[]): Candidate[] {
  return [...candidates.filter(({ key }) => key === lead), ...served.filter(({ key }) => key !== lead)];
}
