import { beforeOverride } from '../core/domain/decision.js';
import type { Memory } from '../core/domain/memory.js';
import { currentOutcome, inferredOutcome, type ReportedOutcome } from '../core/domain/outcome.js';
import { type CheckedScope, memoriesTag, memoryKey, ownersOf, partitionOf } from '../core/domain/scope.js';
import type { Embedding } from '../core/ports/embedder.js';
import { digest } from '../core/records/digest.js';
import { bodyOf, isLive, newRecord, type RecordEvent, type StoredRecord } from '../core/records/record.js';
import type { Category } from '../core/runtime.js';
import { factsWhere } from './fact-filter.js';
import { eventsAbout } from './outcome-event.js';
import { isCurrent, packVector, searchEntry } from './search/index.js';

export const NOTE_CLAIM = 'note';

export function caseTag(scope: CheckedScope, caseId: string): string {
  return digest('case', scope.tenantId, scope.category, scope.userId, caseId);
}

export function runText(request: string, response: string): string {
  return `${request}\n${response}`;
}

/** A run's text is its request and response, which are stored once. Outcomes are the record's events. */
export function memoryRecord(
  memory: Memory,
  revision: string,
  claim: string,
  { links = [], amountFact }: Pick<Category, 'links' | 'amountFact'> = {},
): StoredRecord & { body: string } {
  const { tenantId, category, caseId, confidenceScore } = memory;
  const tags = [memoriesTag(tenantId), memoriesTag(tenantId, category)];
  if (caseId !== undefined) tags.push(caseTag(memory, caseId));
  const [key, at] = [memoryKey(memory, memory.id), Date.parse(memory.at)];
  const [owners, partition, entry] = [ownersOf(memory), partitionOf(memory), searchEntry(memory)];
  const { outcome, ...rest } = memory;
  const body = memory.request === undefined ? rest : { ...rest, text: undefined };
  const record = newRecord({ key, type: 'memory', revision, claim, at, tags, owners, partition, entry }, body);
  if (confidenceScore !== undefined) record.measure = confidenceScore;
  if (links.length > 0) record.links = links;
  if (links.length > 0 && amountFact !== undefined) record.amountFact = amountFact;
  return record;
}

/** A memory that an earlier release stored, with the search entry that this one would give it. Any other record as it is. */
export function withCurrentEntry<R extends StoredRecord>(record: R): R {
  if (record.type !== 'memory' || !isLive(record) || !record.entry || isCurrent(record.entry)) return record;
  return { ...record, entry: searchEntry(memoryOf(record), record.entry.vector) };
}

/** A run is found by what was asked, so that one embedding serves its recall and its memory. */
export function embeddedText({ request, text }: Memory): string {
  return request ?? text;
}

export function withEmbedding<R extends StoredRecord>(record: R, embedding: Embedding | undefined): R {
  if (!embedding || !record.entry) return record;
  return { ...record, entry: { ...record.entry, vector: packVector(embedding.embedderId, embedding.vector) } };
}

/** The memory before any decision that a person gave after `until`. */
function asDecidedBy(memory: Memory, until: number): Memory {
  const stood = memory.decidedAt === undefined || Date.parse(memory.decidedAt) <= until;
  return stood ? memory : asDecidedBy(beforeOverride(memory), until);
}

/** The memory with its decision and outcome as of `until`. */
export function memoryOf(record: StoredRecord & { body: string }, until = Number.POSITIVE_INFINITY): Memory {
  const memory = asDecidedBy(bodyOf<Memory>(record), until);
  if (memory.request !== undefined) memory.text = runText(memory.request, memory.response ?? '');
  return withOutcome(
    memory,
    currentOutcome(reportedOutcomes(memory, record.events ?? []).filter(({ at }) => Date.parse(at) <= until)),
  );
}

/** The recorded outcomes that apply to a memory, oldest first. */
export function reportedOutcomes(
  { decision }: Memory,
  events: readonly RecordEvent[],
): (ReportedOutcome & { at: string })[] {
  return eventsAbout(decision, events).map(({ body, at }) => ({
    ...(JSON.parse(body) as ReportedOutcome),
    at: new Date(at).toISOString(),
  }));
}

function withOutcome(memory: Memory, outcome: Memory['outcome']): Memory {
  if (outcome) memory.outcome = outcome;
  if (outcome?.correct && !outcome.presumed) memory.trust = 'confirmed';
  return memory;
}

/** A memory as a decision may see it at one time: with its category's inferences, and without what followed a hidden case's run. */
export function memorySeen(
  record: StoredRecord & { body: string },
  category: Category,
  { until, now, blindTo }: { until?: number; now: number; blindTo?: string },
): Memory {
  let memory = memoryOf(record, until);
  if (blindTo !== undefined && memory.caseId === blindTo) memory = memoryOf(record, Number.NEGATIVE_INFINITY);
  else withOutcome(memory, inferredOutcome(memory, memory.outcome, category, now));
  // A fact may have been stored before its category excluded it.
  if (memory.facts) memory.facts = factsWhere(memory.facts, category.allows);
  for (const field of ['text', 'request', 'response'] as const)
    if (memory[field]) memory[field] = category.scrub(memory[field]);
  if (memory.decidedBy === 'person') memory.reasons = memory.reasons?.map((reason) => category.scrub(reason));
  return memory;
}
