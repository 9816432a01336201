import type { MemoryItemInput } from '@vectorize-io/hindsight-client';
import type { Note } from '../../core/domain/memory.js';
import { equivalentForms } from '../../core/input/fact-value.js';
import { factKey } from '../../core/input/facts.js';
import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { memoryOf } from '../records.js';

/** The server can filter by these without learning an id or a fact's name. */
export function filterTags({ kind, threadId, subjectId, facts = {} }: Omit<Partial<Note>, 'outcome'>): string[] {
  const tagsOf = (group: string, fields: object): string[] =>
    Object.entries(fields).flatMap(([name, values]) =>
      values === undefined ? [] : [values].flat().map((value) => digest(group, factKey(name), JSON.stringify(value))),
    );
  return [...tagsOf('field', { kind, threadId, subjectId }), ...tagsOf('fact', facts)];
}

/** A memory's copy. The revision tells a hit on this text from a hit on one that it replaced. */
export function documentOf(record: StoredRecord & { body: string }): MemoryItemInput {
  const memory = memoryOf(record);
  // A filter may say 100 or "100".
  const forms = Object.entries(memory.facts ?? {}).map(([name, fact]) => [
    name,
    [fact].flat().flatMap(equivalentForms),
  ]);
  return {
    document_id: record.key,
    content: memory.text.toWellFormed(),
    timestamp: memory.at,
    metadata: { revision: record.revision },
    tags: filterTags({ ...memory, facts: Object.fromEntries(forms) }),
  };
}
