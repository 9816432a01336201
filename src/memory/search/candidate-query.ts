import type { CategoryOptions } from '../../core/domain/category.js';
import type { Facts, Where } from '../../core/domain/memory.js';
import { type CheckedScope, partitionOf, visibleScopes } from '../../core/domain/scope.js';
import { normalizeWord, type VocabularyOptions } from '../../core/domain/vocabulary.js';
import type { Embedding } from '../../core/ports/embedder.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import { caseKey } from '../../core/records/case-row.js';
import { DAY_MS } from '../../core/time.js';
import { spaceOf, unitVector } from './index/vectors.js';
import { caseLabel, overrideLabels } from './text/entry.js';
import { DECIDED, EXTRACTED, featureHash, PINNED } from './text/features.js';
import { analyseQuery } from './text/query.js';

/** Copies of one memory may take one place in this many. */
const PLACES_PER_COPY = 4;

/** What is asked of search, in the caller's own words and values. */
export interface SearchRequest
  extends CheckedScope,
    Pick<CandidateQuery, 'limit' | 'since' | 'until' | 'except' | 'ignored' | 'wants'> {
  request: string;
  facts?: Facts;
  where?: Where;
  /** The time of the case, where that is not now. Unlike `until`, it hides nothing that is known. */
  at?: number;
  /** What the user said before the request, oldest first, and a digest of all else that the model is given. */
  earlier?: string[];
  inputs?: string;
  /** Present when a run asks. */
  run?: { policyVersion?: string };
  /** Whom the case is about. */
  subjectId?: string | string[];
  /** The caller's key for the case. */
  caseId?: string;
  /** The `caseId` whose outcomes stay hidden. */
  blindTo?: string;
  /** Leaves the shared memories out of a user's search. */
  ownOnly?: boolean;
}

/** Turns a request into the features and digests that an index knows. `pool` is how many candidates a reranker wants. */
export function candidateQuery(
  asked: SearchRequest,
  category: CategoryOptions,
  { now, embedding, pool }: { now: number; embedding?: Embedding; pool?: number },
): CandidateQuery {
  const { limit, until, except, ignored, run, blindTo, where, wants = {} } = asked;
  const { facts, ...analysed } = analyseQuery(asked, now);
  const isIgnored = new Set(ignored);
  const leads = run ? [caseLabel(asked, run.policyVersion), ...overrideLabels(asked, run.policyVersion)].reverse() : [];
  const people = wants.precedents && limit > 0 ? [asked.subjectId ?? []].flat() : [];
  const subjects = people.map((subject) => featureHash('subject', subject));
  const listed = [wants.pinned && PINNED, wants.extracted && EXTRACTED, wants.decisions && DECIDED];
  const expiredBefore = earliestTime({}, category, now);
  return {
    partitions: (asked.ownOnly ? [asked] : visibleScopes(asked)).map(partitionOf),
    facts: facts.filter(({ feature }) => !isIgnored.has(feature)),
    meaning: embedding && {
      space: spaceOf(embedding.embedderId, embedding.vector.length),
      vector: [...unitVector(embedding.vector)],
      baseline: embedding.baseline,
    },
    outcome: where?.outcome === undefined ? undefined : normalizeWord(where.outcome),
    policy: run && (run.policyVersion ?? ''),
    blindTo: blindTo === undefined ? undefined : caseKey(asked, blindTo),
    vocabulary: vocabularySettings(category),
    labels: [...leads, ...subjects, ...listed].filter((label) => typeof label === 'number'),
    since: earliestTime(asked, category, now),
    copies: Math.ceil(limit / PLACES_PER_COPY),
    caseAt: asked.at,
    ...analysed,
    ...{ expiredBefore, until, now, limit, pool, except, leads, subjects, ignored, wants },
  };
}

/** A request's `since`, or the time before which memories have expired, whichever is later. */
export function earliestTime(
  { since }: { since?: number },
  { expireAfterDays }: CategoryOptions,
  now: number,
): number | undefined {
  const expiry = expireAfterDays && now - expireAfterDays * DAY_MS;
  return expiry === undefined ? since : Math.max(expiry, since ?? expiry);
}

/** Picks the vocabulary settings, since a category's others may be functions. */
function vocabularySettings(category: VocabularyOptions): VocabularyOptions {
  const { adverseOutcomes, goodOutcomes, openOutcomes, matures, acceptDecisions, referDecisions, adverseDecisions } =
    category;
  return { adverseOutcomes, goodOutcomes, openOutcomes, matures, acceptDecisions, referDecisions, adverseDecisions };
}
