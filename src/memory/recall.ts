import { hasFacts, isReplaced, type Memory, type RecalledMemory } from '../core/domain/memory.js';
import { ownersOf, partitionOf } from '../core/domain/scope.js';
import { messageOf } from '../core/errors.js';
import { pastCase } from '../core/horizon.js';
import { overLimit } from '../core/input/limits.js';
import type { Embedding } from '../core/ports/embedder.js';
import type { CandidateQuery, FalseMatch, Found, OutcomeCounts } from '../core/ports/search.js';
import type { OnDegraded, Store } from '../core/ports/store.js';
import { isLive, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { countOutcomes, overtakenAmong } from './outcome-counts.js';
import type { CheckedQuery } from './recall-query.js';
import { memoryOf, memorySeen } from './records.js';
import { poolFor, reranked } from './rerank.js';
import { candidateQuery, falseMatches, foundKeys, isFollowUp, passes, probeFor } from './search/index.js';
import { servedCandidates, withLead } from './server-recall.js';

/** A record's size is known only once it is read, so a large recall reads this many at a time. */
const RECORDS_PER_READ = 64;
const MOST_BYTES = 16 * 2 ** 20;
/** Each search after the first skips up to 200 more rows whose hash collides with one of the request's. */
const MOST_SEARCHES = 25;
/** A pause this long ends a conversation. A run leaves several records under its user. */
const CONVERSATION = { pauseMs: 30 * 60_000, records: 12 };

type ReadRecords = (keys: readonly string[]) => Promise<(StoredRecord | undefined)[]>;

export interface Recollection {
  memories: RecalledMemory[];
  found: Found;
  /** The outcome totals of each visible partition, the shared one last. Undefined in an outage. */
  counts(): Promise<OutcomeCounts[] | undefined>;
  /** The records that `found` names. */
  records: ReadonlyMap<string, StoredRecord | undefined>;
  /** One of those records as a memory, if the query may see it. */
  read(key: string, since?: number): Memory | undefined;
}

/** `embedding` is the request's, from a caller that has asked for it already. */
export async function recall(
  runtime: Runtime,
  asked: CheckedQuery,
  report: OnDegraded,
  embedding?: Promise<Embedding | undefined>,
): Promise<Recollection> {
  const { store } = runtime;
  const query = lacksConversation(asked) ? { ...asked, earlier: await latestRequests(runtime, asked, report) } : asked;
  const category = runtime.category(query.category);
  const search = candidateQuery(query, category, {
    embedding: await (embedding ??
      runtime.embeddings?.ofRequest({ tenantId: query.tenantId, text: query.request }, report)),
    now: query.until ?? runtime.now(),
    pool: poolFor(runtime, query),
  });
  const records = new Map<string, StoredRecord | undefined>();
  const readRecords = recordReader(store, records, report);
  const [found, served] = await Promise.all([
    confirmedSearch(store, query, search, readRecords, report),
    servedCandidates(runtime, query, search, report),
  ]);
  const candidates = served ? withLead(found, served).slice(0, search.limit) : found.candidates;
  await readRecords(candidates.map(({ key }) => key));
  const overtaken = found.sampled
    ? await overtakenAmong(store, category, search, records.values(), report)
    : found.overtaken;

  const hidden = pastCase()?.blindTo;
  const horizon = { until: query.until, now: search.now, blindTo: query.blindTo };
  const read = (key: string, since = search.since): Memory | undefined => {
    const record = records.get(key);
    // The record may have changed since it was ranked.
    if (!isLive(record) || !search.partitions.includes(record.partition ?? '')) return undefined;
    if (record.at > (query.until ?? record.at) || record.at < (since ?? record.at)) return undefined;
    const rules = overtaken?.includes(key) ? { ...category, matures: undefined } : category;
    const memory = memorySeen(record, rules, horizon);
    if (memory.caseId !== undefined && memory.caseId === hidden) return undefined;
    return passes(memory, query.where ?? {}) && !isReplaced(memory, search.now) ? memory : undefined;
  };
  const recalled = candidates.flatMap(({ key, follows, score, signals }) => {
    const memory = read(key);
    return memory ? { key, follows, memory: Object.assign(memory, { score, signals }) } : [];
  });
  const follows = new Map(recalled.map(({ memory, follows }) => [memory, follows]));
  const all = recalled.map(({ memory }) => memory);
  // The same case, decided before, stays first.
  const lead = all.splice(0, Number(found.lead !== undefined && recalled[0]?.key === found.lead));
  const rest = found.isPool
    ? await reranked(runtime, query, all, (memory) => read(follows.get(memory) ?? ''), report)
    : all;
  const counts = async (): Promise<OutcomeCounts[] | undefined> => {
    try {
      return found.sampled ? await countOutcomes(store, query, search) : found.counts;
    } catch (error) {
      const reason = `The outcomes could not be counted, so there is no base rate or estimate. ${messageOf(error)}`;
      report({ part: 'recall', reason });
      return undefined;
    }
  };
  return { memories: [...lead, ...rest].slice(0, query.limit), found, counts, records, read };
}

function lacksConversation({ run, userId, earlier, facts, request, limit }: CheckedQuery): boolean {
  if (!run || limit === 0 || userId === undefined) return false;
  return !earlier?.length && !hasFacts(facts) && isFollowUp(request);
}

/** For a flow that passes no earlier turns: what the user has just asked in this category, oldest first. */
async function latestRequests({ store, now }: Runtime, query: CheckedQuery, report: OnDegraded): Promise<string[]> {
  const [[tag = ''], until] = [ownersOf(query), query.until ?? now()];
  const since = until - CONVERSATION.pauseMs;
  return (await store.list({ tag, since, until, limit: CONVERSATION.records, order: 'newest' }, report))
    .filter(isLive)
    .filter(({ type, partition, key }) => type === 'memory' && partition === partitionOf(query) && key !== query.except)
    .flatMap((record) => memoryOf(record).request ?? [])
    .reverse();
}

/** Searches, and reads what it found. Where stored values show that a hash has collided, it searches again. */
async function confirmedSearch(
  store: Store,
  query: CheckedQuery,
  search: CandidateQuery,
  readRecords: ReadRecords,
  report: OnDegraded,
): Promise<Found> {
  const known: FalseMatch[] = [];
  const isNew = (match: FalseMatch): boolean =>
    !known.some(({ key, feature }) => key === match.key && feature === match.feature);
  for (let searches = 1; ; searches++) {
    const found = await store.candidates(known.length > 0 ? { ...search, falseMatches: known } : search, report);
    const wrong = falseMatches(query, await readRecords(foundKeys(found))).filter(isNew);
    if (wrong.length === 0) return found;
    if (searches === MOST_SEARCHES)
      return wrong.some(({ key }) => key === found.lead) ? { ...found, lead: undefined } : found;
    known.push(...wrong);
    for (const feature of new Set(wrong.map((match) => match.feature))) {
      const others = await store.candidates(probeFor({ ...search, falseMatches: known }, feature), report);
      known.push(...falseMatches(query, await store.get(foundKeys(others), report)).filter(isNew));
    }
  }
}

/** Reads each record once, into `records`, and stops once they pass the limit of one recall. */
function recordReader(store: Store, records: Map<string, StoredRecord | undefined>, report: OnDegraded): ReadRecords {
  let bytes = 0;
  return async (keys: readonly string[]): ReturnType<ReadRecords> => {
    const unread = keys.filter((key) => !records.has(key));
    for (let from = 0; from < unread.length; from += RECORDS_PER_READ) {
      const page = unread.slice(from, from + RECORDS_PER_READ);
      for (const [i, record] of (await store.get(page, report)).entries()) {
        bytes += Buffer.byteLength(record?.body ?? '');
        records.set(page[i] ?? '', record);
      }
      if (bytes > MOST_BYTES) throw overLimit('What this recall found', '16 MiB', 'Use a smaller limit.');
    }
    return keys.map((key) => records.get(key));
  };
}
