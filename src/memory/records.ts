import type { Memory, Outcome } from '../core/domain/memory.js';
import { currentOutcome } from '../core/domain/outcome.js';
import { type CheckedScope, memoriesTag, memoryKey, ownersOf, partitionOf } from '../core/domain/scope.js';
import type { Embedding } from '../core/ports/embedder.js';
import { digest } from '../core/records/digest.js';
import { bodyOf, newRecord, type StoredRecord } from '../core/records/record.js';
import { packVector } from '../search/index/vectors.js';
import { entryOf } from '../search/text/entry.js';
import { eventsAbout } from './outcome-event.js';

export const NOTE_CLAIM = 'note';

export function caseTag(scope: CheckedScope, caseId: string): string {
  return digest('case', scope.tenantId, scope.category, scope.userId, caseId);
}

export function runText(request: string, response: string): string {
  return `${request}\n${response}`;
}

/** A run's text is its request and response, which are stored once. Outcomes are the record's events. */
export function memoryRecord(memory: Memory, revision: string, claim: string): StoredRecord & { body: string } {
  const { tenantId, category, caseId, confidenceScore } = memory;
  const tags = [memoriesTag(tenantId), memoriesTag(tenantId, category)];
  if (caseId !== undefined) tags.push(caseTag(memory, caseId));
  const head = { key: memoryKey(memory, memory.id), type: 'memory', revision, claim, at: Date.parse(memory.at), tags };
  const found = { owners: ownersOf(memory), partition: partitionOf(memory), entry: entryOf(memory) };
  const body = { ...memory, text: memory.request === undefined ? memory.text : undefined, outcome: undefined };
  return newRecord({ ...head, ...found, ...(confidenceScore !== undefined && { measure: confidenceScore }) }, body);
}

/** A run is found by what was asked, so that one embedding serves its recall and its memory. */
export function embeddedText({ request, text }: Memory): string {
  return request ?? text;
}

export function withEmbedding<R extends StoredRecord>(record: R, embedding: Embedding | undefined): R {
  if (!embedding || !record.entry) return record;
  return { ...record, entry: { ...record.entry, vector: packVector(embedding.embedderId, embedding.vector) } };
}

/** The memory with the outcome that stood at `until`. */
export function memoryOf(record: StoredRecord & { body: string }, until = Number.POSITIVE_INFINITY): Memory {
  const memory = bodyOf<Memory>(record);
  if (memory.request !== undefined) memory.text = runText(memory.request, memory.response ?? '');
  const outcome = currentOutcome(
    eventsAbout(memory.decision, record.events ?? [])
      .filter(({ at }) => at <= until)
      .map(({ body, at }) => ({ ...(JSON.parse(body) as Outcome), at: new Date(at).toISOString() })),
  );
  if (outcome) memory.outcome = outcome;
  if (memory.outcome?.correct) memory.trust = 'confirmed';
  return memory;
}
