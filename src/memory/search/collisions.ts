import { sameLabel } from '../../core/domain/category.js';
import type { FactValue, Memory, Where } from '../../core/domain/memory.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import { equivalentForms } from '../../core/input/fact-value.js';
import { factKey } from '../../core/input/facts.js';
import type { CandidateQuery, FalseMatch } from '../../core/ports/search.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import type { SearchRequest } from './candidate-query.js';
import { caseLabel, caseText, likenessLabel, overrideLabels, sameFactsLabel } from './text/entry.js';
import { equalLabels, featureHash } from './text/features.js';

/** How many rows one probe brings. */
const PROBED = 200;

/** A request's hashes, and a test for the value that they represent. */
type HashCheck = [features: number[], holds: (memory: Memory) => boolean];

/** Hash collisions: the records that have one of a request's hashes, and not the value that it represents. */
export function falseMatches(asked: SearchRequest, records: readonly (StoredRecord | undefined)[]): FalseMatch[] {
  const checks = checksFor(asked);
  return (checks.length > 0 ? records : []).filter(isLive).flatMap((record) => {
    const memory = bodyOf<Memory>(record);
    return checks.flatMap(([features, holds]) => {
      const matched = features.filter((feature) => record.entry?.features.includes(feature));
      return matched.length === 0 || holds(memory) ? [] : matched.map((feature) => ({ key: record.key, feature }));
    });
  });
}

/** Asks for more of the rows with a hash that has proved ambiguous, so that they can all be checked at once. */
export function probeFor(query: CandidateQuery, feature: number): CandidateQuery {
  const { partitions, since, until, now, falseMatches } = query;
  const unranked = { words: [], periods: [], numbers: [], facts: [], limit: PROBED, copies: PROBED };
  return { ...unranked, partitions, since, until, now, falseMatches, required: [feature] };
}

function checksFor(asked: SearchRequest): HashCheck[] {
  const { facts = {}, where = {}, run } = asked;
  const checks: HashCheck[] = [];
  const add = (features: number[], holds: HashCheck[1]): void => void checks.push([features, holds]);
  const addFilter = (features: number[], filter: Where): void => add(features, (memory) => passes(memory, filter));
  const { kind, threadId } = where;
  if (kind !== undefined) addFilter([featureHash('kind', kind)], { kind });
  if (threadId !== undefined) addFilter([featureHash('thread', threadId)], { threadId });
  for (const subjectId of [where.subjectId ?? [], asked.subjectId ?? []].flat())
    addFilter([featureHash('subject', subjectId)], { subjectId });
  for (const [name, fact] of Object.entries(where.facts ?? {}))
    for (const value of [fact].flat()) addFilter(equalLabels(name, value), { facts: { [name]: value } });
  for (const [name, fact] of Object.entries(facts)) {
    for (const value of [fact].flat()) {
      if (value === null || typeof value === 'number') continue;
      const isAlike = (own: unknown): boolean => normalizeWord(String(own)) === normalizeWord(String(value));
      add(
        [likenessLabel(name, value)],
        (memory) => memory.facts?.[name] === value || factValues(memory, name).flat().some(isAlike),
      );
    }
  }
  const sameFacts = sameFactsLabel(facts);
  if (sameFacts !== undefined) add([sameFacts], (memory) => caseText({ facts: memory.facts }) === caseText({ facts }));
  if (!run) return checks;
  const isSameCase = (memory: Memory): boolean =>
    (memory.policyVersion ?? '') === (run.policyVersion ?? '') && caseText(memory) === caseText(asked);
  add([caseLabel(asked, run.policyVersion)], isSameCase);
  // A person's decision that the request may not see yet must not put its run ahead of a later one.
  const isKnown = ({ decidedAt = '', caseId }: Memory): boolean =>
    Date.parse(decidedAt) <= (asked.until ?? Infinity) && (asked.blindTo === undefined || caseId !== asked.blindTo);
  const labels = overrideLabels(asked, run.policyVersion);
  add(labels.slice(0, 1), (memory) => isKnown(memory) && isSameCase(memory));
  add(labels.slice(1), (memory) => isKnown(memory) && memory.caseId === asked.caseId);
  return checks;
}

function factValues({ facts = {} }: Memory, name: string): FactValue[] {
  const key = factKey(name);
  return Object.keys(facts)
    .filter((own) => own === name || factKey(own) === key)
    .map((own) => facts[own] ?? null);
}

/** Whether a memory passes a filter, by its stored values. */
export function passes(memory: Memory, { kind, threadId, subjectId, facts = {}, outcome }: Where): boolean {
  const has = (own: unknown, wanted: unknown): boolean => wanted === undefined || [own].flat().includes(wanted);
  // 100 and "100" are one value.
  const includes = (own: FactValue, wanted: FactValue): boolean =>
    [wanted].flat().every((value) => equivalentForms(value).some((form) => has(own, form)));
  return (
    (outcome === undefined || sameLabel(memory.outcome?.label ?? '', outcome)) &&
    has(memory.kind, kind) &&
    has(memory.threadId, threadId) &&
    has(memory.subjectId, subjectId) &&
    Object.entries(facts).every(([name, wanted]) => factValues(memory, name).some((own) => includes(own, wanted)))
  );
}
