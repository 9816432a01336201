import { type CategoryOptions, sameLabel } from '../core/domain/category.js';
import type { FactValue, Memory, RecalledMemory, Where } from '../core/domain/memory.js';
import { hasFacts, isReplaced } from '../core/domain/memory.js';
import { partitionOf, visibleScopes } from '../core/domain/scope.js';
import { isDecisionCategory, vocabulary } from '../core/domain/vocabulary.js';
import { formsOf } from '../core/input/fact-value.js';
import { factKey } from '../core/input/facts.js';
import { overLimit } from '../core/input/limits.js';
import type { Embedding } from '../core/ports/embedder.js';
import type { CandidateQuery, Found, OutcomeCounts, Reading } from '../core/ports/search.js';
import type { OnDegraded } from '../core/ports/store.js';
import { isLive, type StoredRecord } from '../core/records/record.js';
import type { Category, Runtime } from '../core/runtime.js';
import { DAY_MS } from '../core/time.js';
import { lacksConversation, latestRequests } from './follow-up.js';
import { countOutcomes } from './outcome-counts.js';
import type { CheckedQuery } from './recall-query.js';
import { memorySeen } from './records.js';
import { poolFor, reranked } from './rerank.js';
import type { OutcomeRules } from './search/block-outcomes.js';
import { spaceOf, unitVector } from './search/index/vectors.js';
import { focused, type Reader } from './search/rank.js';
import { caseLabel } from './search/text/entry.js';
import { decisionLabel, featureOf, outcomeLabel, policyLabel } from './search/text/features.js';
import { analyseQuery } from './search/text/query.js';
import { servedCandidates, withLead } from './served.js';

/** Copies of one memory may take one place in this many. */
const PLACES_PER_COPY = 4;
/** A record's size is known only once it is read, so a large recall reads this many at a time. */
const RECORDS_PER_READ = 64;
const MOST_BYTES = 16 * 2 ** 20;

export interface Recollection<R extends Reading = Reading> {
  memories: RecalledMemory[];
  readings: Record<string, R | undefined>;
  found: Found;
  /** How all the cases of each visible partition stand, the shared one last. Nothing in an outage. */
  counts(): Promise<OutcomeCounts[] | undefined>;
  /** The candidates' records, and those that a reading names. */
  records: ReadonlyMap<string, StoredRecord | undefined>;
  /** One of those as the query may see it, if it may. */
  read(key: string, since?: number): Memory | undefined;
}

/** `embedding` is the request's, from a caller that has asked for it already. */
export async function recall<R extends Reading>(
  runtime: Runtime,
  asked: CheckedQuery,
  report: OnDegraded,
  readers: Record<string, Reader<R>> = {},
  embedding?: Promise<Embedding | undefined>,
): Promise<Recollection<R>> {
  const query = lacksConversation(asked) ? { ...asked, earlier: await latestRequests(runtime, asked, report) } : asked;
  const category = runtime.category(query.category);
  const embedded = await (embedding ?? runtime.embeddings?.ofRequest(query.request, report));
  const search = searchFor(query, category, query.until ?? runtime.now(), readers, embedded, poolFor(runtime, query));
  const [found, served] = await Promise.all([
    runtime.store.candidates(search, report),
    servedCandidates(runtime, query, search, report),
  ]);
  const candidates = served ? withLead(found, served).slice(0, search.limit) : found.candidates;
  const readings = (found.readings ?? {}) as Recollection<R>['readings'];
  const named = Object.values(readings).flatMap((reading) => reading?.keys ?? []);
  const keys = [...new Set([...candidates.flatMap(({ key, follows }) => (follows ? [key, follows] : key)), ...named])];
  const records = new Map<string, StoredRecord | undefined>();
  const fetch = fetcherInto(records, runtime, report);
  await fetch(keys);

  const read = (key: string, since = search.since): Memory | undefined => {
    const record = records.get(key);
    // The record may have changed since it was ranked, and the index knows labels only by their hashes.
    if (!isLive(record) || !search.partitions.includes(record.partition ?? '')) return undefined;
    if (record.at > (query.until ?? record.at) || record.at < (since ?? record.at)) return undefined;
    // Where another memory of its case has a label, no news is not good news.
    const rules = found.endedCases?.has(record.entry?.caseId ?? 0) ? { ...category, matures: undefined } : category;
    const memory = memorySeen(record, rules, { ...query, now: search.now });
    return passes(memory, query.where ?? {}) && !isReplaced(memory, search.now) ? memory : undefined;
  };
  const recalled = candidates.flatMap((candidate) => {
    const memory = read(candidate.key);
    return memory ? { ...candidate, memory: { ...memory, score: candidate.score, signals: candidate.signals } } : [];
  });
  const follows = new Map(recalled.map(({ memory, follows }) => [memory, follows]));
  const all = recalled.map(({ memory }) => memory);
  // The same case, decided before, stays first.
  const lead = all.splice(0, Number(found.lead !== undefined && recalled[0]?.key === found.lead));
  const rest = found.isPool
    ? await reranked(runtime, query, all, (memory) => read(follows.get(memory) ?? ''), report)
    : all;
  const memories = [...lead, ...rest].slice(0, query.limit);
  const counts = async (): Promise<OutcomeCounts[] | undefined> =>
    found.counts ?? countOutcomes(runtime.store, category, query, search).catch(() => undefined);
  return { memories, readings, found, counts, records, read };
}

/** Reads records into the map, and stops once they pass the limit of one recall. */
function fetcherInto(
  records: Map<string, StoredRecord | undefined>,
  { store }: Runtime,
  report: OnDegraded,
): (keys: readonly string[]) => Promise<void> {
  let bytes = 0;
  return async (keys: readonly string[]): Promise<void> => {
    for (let from = 0; from < keys.length; from += RECORDS_PER_READ) {
      const page = keys.slice(from, from + RECORDS_PER_READ);
      for (const [i, record] of (await store.get(page, report)).entries()) {
        if (!records.has(page[i] ?? '')) bytes += Buffer.byteLength(record?.body ?? '');
        records.set(page[i] ?? '', record);
      }
      if (bytes > MOST_BYTES) throw overLimit('What this recall found', '16 MiB', 'Use a smaller limit.');
    }
  };
}

function searchFor(
  query: CheckedQuery,
  category: Category,
  now: number,
  readers: Record<string, Reader>,
  embedding?: Embedding,
  pool?: number,
): CandidateQuery {
  const { limit, until, except, run, blindTo, wants = {} } = query;
  const analysed = analyseQuery(query, now);
  const ignored = new Set(query.ignored);
  return {
    ...analysed,
    facts: analysed.facts.filter(({ feature }) => !ignored.has(feature)),
    meaning: embedding && meaningOf(embedding),
    partitions: visibleScopes(query).map(partitionOf),
    except,
    since: sinceOf(query, category, now),
    until,
    now,
    limit,
    wants,
    whole: category.links && category.links.length > 0,
    copies: Math.ceil(limit / PLACES_PER_COPY),
    ...focused(
      {
        ...outcomeRulesOf(category),
        outcome: query.where?.outcome === undefined ? undefined : outcomeLabel(query.where.outcome),
        blindTo: blindTo === undefined ? undefined : featureOf('case', blindTo),
        policy: run && policyLabel(run.policyVersion),
        lead: run && caseLabel(query, run.policyVersion),
        ignored: query.ignored,
        readers,
        pool,
      },
      now,
      hasFacts(query.facts),
      wants,
    ),
  };
}

export function outcomeRulesOf(category: CategoryOptions): OutcomeRules {
  const { matures, expireAfterDays } = category;
  const { labels, decisions } = vocabulary(category);
  return {
    ...(isDecisionCategory(category) && {
      adverse: labels.adverse.map(outcomeLabel),
      endings: [...labels.adverse, ...labels.good].map(outcomeLabel),
    }),
    open: labels.open.map(outcomeLabel),
    decisions: {
      accept: decisions.accept.map(decisionLabel),
      refer: decisions.refer.map(decisionLabel),
      adverse: decisions.adverse.map(decisionLabel),
    },
    expiresAfterMs: expireAfterDays && expireAfterDays * DAY_MS,
    matures: matures && { afterMs: matures.afterDays * DAY_MS, label: outcomeLabel(matures.as) },
  };
}

/** The query's `since`, or the time before which memories have expired, whichever is later. */
export function sinceOf({ since }: CheckedQuery, { expireAfterDays }: Category, now: number): number | undefined {
  const expiry = expireAfterDays && now - expireAfterDays * DAY_MS;
  return expiry === undefined ? since : Math.max(expiry, since ?? expiry);
}

function meaningOf({ embedderId, vector, baseline }: Embedding): CandidateQuery['meaning'] {
  return { space: spaceOf(embedderId, vector.length), vector: unitVector(vector), baseline };
}

/** 100 and "100" are one value. */
function isAmong(wanted: FactValue, own: FactValue): boolean {
  return [wanted].flat().every((value) => formsOf(value).some((form) => [own].flat().includes(form)));
}

export function passes(memory: Memory, { kind, threadId, subjectId, facts = {}, outcome }: Where): boolean {
  const has = (own: unknown, wanted: unknown): boolean =>
    wanted === undefined || [wanted].flat().every((value) => [own].flat().includes(value));
  return (
    (outcome === undefined || sameLabel(memory.outcome?.label ?? '', outcome)) &&
    has(memory.kind, kind) &&
    has(memory.threadId, threadId) &&
    has(memory.subjectId, subjectId) &&
    Object.entries(facts).every(([name, value]) =>
      Object.entries(memory.facts ?? {}).some(([own, fact]) => factKey(own) === factKey(name) && isAmong(value, fact)),
    )
  );
}
