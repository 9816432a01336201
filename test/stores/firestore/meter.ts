import type { Firestore } from 'firebase-admin/firestore';

// biome-ignore lint/suspicious/noExplicitAny: the SDK's wire messages have no public types
export type Wire = any;

/** Watches a real client's requests, and counts reads by Firestore's rules for billing. */
export function meter(firestore: Firestore) {
  const seen = {
    reads: 0,
    commits: [] as Wire[],
    queries: [] as { query: Wire; aggregations: Wire[] }[],
    /** Runs before a commit is sent. */
    beforeCommit: undefined as ((request: Wire) => unknown) | undefined,
  };
  const client: Wire = firestore;
  const [request, requestStream] = [client.request.bind(client), client.requestStream.bind(client)];
  client.request = async (method: string, sent: Wire, ...rest: unknown[]) => {
    if (method === 'commit') {
      await seen.beforeCommit?.(sent);
      seen.commits.push(sent);
    }
    return request(method, sent, ...rest);
  };
  client.requestStream = async (method: string, duplex: boolean, sent: Wire, ...rest: unknown[]) => {
    const aggregation = sent.structuredAggregationQuery;
    const query = sent.structuredQuery ?? aggregation?.structuredQuery;
    if (query) seen.queries.push({ query, aggregations: aggregation?.aggregations ?? [] });
    // A query costs one read even when it finds nothing, and a count one for each 1,000. A sum is taken to cost one.
    seen.reads += sent.documents?.length ?? 1;
    let found = 0;
    const stream = await requestStream(method, duplex, sent, ...rest);
    return stream.on('data', (response: Wire) => {
      if (response.document && found++ > 0) seen.reads++;
      const { alias } = aggregation?.aggregations.find(({ count }: Wire) => count) ?? {};
      const counted = Number(response.result?.aggregateFields?.[alias]?.integerValue ?? 0);
      seen.reads += Math.max(0, Math.ceil(counted / 1000) - 1);
    });
  };
  return seen;
}

export const touchesShelf = (commit: Wire) =>
  commit.writes.some((write: Wire) => write.update?.name.includes('hindsightShelves'));

/** The largest number of these commits that wrote to one document, and that document's collection. */
export function busiestDocument(commits: Wire[]) {
  const counts = new Map<string, number>();
  for (const { writes } of commits)
    for (const name of new Set<string>(writes.map((write: Wire) => write.update?.name ?? write.delete)))
      counts.set(name, (counts.get(name) ?? 0) + 1);
  const [name = '', writes = 0] = [...counts].sort((a, b) => b[1] - a[1])[0] ?? [];
  return { collection: name.split('/').at(-2), writes };
}
