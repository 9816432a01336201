import { adverseDecisionsOf } from '../core/domain/category.js';
import type { Memory, RecalledMemory, RecallQuery } from '../core/domain/memory.js';
import { partitionOf, visibleScopes } from '../core/domain/scope.js';
import { factKey } from '../core/input/facts.js';
import type { Embedding } from '../core/ports/embedder.js';
import type { Candidate, CandidateQuery } from '../core/ports/search.js';
import type { OnDegraded } from '../core/ports/store.js';
import { isLive } from '../core/records/record.js';
import type { Category, Runtime } from '../core/runtime.js';
import { DAY_MS } from '../core/time.js';
import { BASE_RATE_CASES, type BaseRate, baseRateOf, MOST_LABELS } from '../evidence/base-rate/base-rate.js';
import { spaceOf, unitVector } from '../search/index/vectors.js';
import { caseLabel, caseText } from '../search/text/entry.js';
import { decisionLabel, featureOf, outcomeLabel, policyLabel } from '../search/text/features.js';
import { analyseQuery } from '../search/text/query.js';
import { factsWhere } from './fact-filter.js';
import type { CheckedQuery } from './recall-query.js';
import { memoryOf } from './records.js';
import { servedCandidates, withPrevious } from './served.js';

/** Copies of one memory may take one place in this many. */
const PLACES_PER_COPY = 4;

const MOST_PINNED = 12;

export interface Recollection {
  memories: RecalledMemory[];
  baseRate?: BaseRate;
  /** The rest is for a run. */
  pinned: Memory[];
  previous?: RecalledMemory;
  weights?: string;
}

/** `embedding` is the request's, from a caller that has asked for it already. */
export async function recall(
  runtime: Runtime,
  query: CheckedQuery,
  report: OnDegraded,
  embedding?: Promise<Embedding | undefined>,
): Promise<Recollection> {
  const category = runtime.category(query.category);
  const embedded = await (embedding ?? runtime.embeddings?.ofRequest(query.request, report));
  const search = searchFor(query, category, query.until ?? runtime.now(), embedded);
  const [found, served] = await Promise.all([
    runtime.store.candidates(search, report),
    servedCandidates(runtime, query, search, report),
  ]);
  const { survey, previous, pinned = [], weights } = found;
  const candidates = served ? withPrevious(found, served).slice(0, search.limit) : found.candidates;
  const examples = survey?.endings.slice(0, MOST_LABELS).map(({ example }) => example) ?? [];
  const keys = [
    ...new Set([...candidates.map(({ key }) => key), ...pinned, ...(previous ? [previous] : []), ...examples]),
  ];
  const fetched = keys.length === 0 ? [] : await runtime.store.get(keys, report);
  const records = new Map(keys.map((key, i) => [key, fetched[i]]));

  const read = (key: string, since = search.since): Memory | undefined => {
    const record = records.get(key);
    // The record may have changed since it was ranked, and the index knows labels only by their hashes.
    if (!isLive(record) || !search.partitions.includes(record.partition ?? '')) return undefined;
    if (record.at > (query.until ?? record.at) || record.at < (since ?? record.at)) return undefined;
    let memory = memoryOf(record, query.until);
    if (query.blindTo !== undefined && memory.caseId === query.blindTo) memory = memoryOf({ ...record, events: [] });
    // A fact may have been stored before its category excluded it.
    if (memory.facts) memory.facts = factsWhere(memory.facts, category.allows);
    return passes(memory, query.where ?? {}) ? memory : undefined;
  };
  const recalled = ({ key, score, signals }: Candidate): RecalledMemory | undefined => {
    const memory = read(key);
    return memory && { ...memory, score, signals };
  };
  const earlier =
    previous === undefined ? undefined : recalled(candidates[0] ?? { key: previous, score: 0, signals: {} });
  const isSame = earlier && earlier.policyVersion === query.run?.policyVersion && caseText(earlier) === caseText(query);
  return {
    memories: candidates.flatMap((candidate) => recalled(candidate) ?? []),
    baseRate: survey && baseRateOf(survey, category.adverseOutcomes, records),
    pinned: pinned.flatMap((key) => read(key, Number.NEGATIVE_INFINITY) ?? []).filter((memory) => memory.pinned),
    previous: isSame ? earlier : undefined,
    weights,
  };
}

function searchFor(query: CheckedQuery, category: Category, now: number, embedding?: Embedding): CandidateQuery {
  const { limit, until, except, run, blindTo } = query;
  return {
    ...analyseQuery(query, now),
    meaning: embedding && meaningOf(embedding),
    partitions: visibleScopes(query).map(partitionOf),
    except,
    since: sinceOf(query, category, now),
    until,
    now,
    limit,
    copies: Math.ceil(limit / PLACES_PER_COPY),
    adverse: category.adverseOutcomes?.map(outcomeLabel),
    blindTo: blindTo === undefined ? undefined : featureOf('case', blindTo),
    survey: query.surveyed
      ? { size: BASE_RATE_CASES, declining: adverseDecisionsOf(category).map(decisionLabel) }
      : undefined,
    run: run && {
      policy: policyLabel(run.policyVersion),
      sameCase: caseLabel(query, run.policyVersion),
      pinned: MOST_PINNED,
    },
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

export function passes(
  memory: Memory,
  { kind, threadId, subjectId, facts = {} }: NonNullable<RecallQuery['where']>,
): boolean {
  const has = (own: unknown, wanted: unknown): boolean =>
    wanted === undefined || [wanted].flat().every((value) => [own].flat().includes(value));
  return (
    has(memory.kind, kind) &&
    has(memory.threadId, threadId) &&
    has(memory.subjectId, subjectId) &&
    Object.entries(facts).every(([name, value]) =>
      Object.entries(memory.facts ?? {}).some(([own, fact]) => factKey(own) === factKey(name) && has(fact, value)),
    )
  );
}
