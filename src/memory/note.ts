import { randomUUID } from 'node:crypto';
import type { Memory, Note } from '../core/domain/memory.js';
import {
  checkBoolean,
  checkId,
  checkObject,
  checkSubjects,
  checkText,
  checkTime,
  oneOf,
  optional,
} from '../core/input/arguments.js';
import { flattenFacts } from '../core/input/facts.js';
import { checkMetadata } from '../core/input/json.js';
import { type Redactor, type Runtime, writingScope } from '../core/runtime.js';
import { storedFacts } from './case-facts.js';
import { type CheckedOutcome, checkOutcome } from './outcome-event.js';
import { cleanerOf } from './scrubbed.js';

export interface CheckedNote {
  memory: Memory;
  outcome?: CheckedOutcome;
  /** True when the caller chose the id, which may then be taken. */
  named: boolean;
}

/** Tokens are longer than what they stand for, so the limit holds for both. */
export function redactedText(name: string, value: unknown, redact: Redactor): string {
  const given = checkText(name, value);
  const text = redact(given);
  return text === given ? text : checkText(`${name}, once redacted,`, text);
}

/** The fields that a note and a run have in common, redacted. */
export function checkCase(
  runtime: Runtime,
  given: Omit<Note, 'text'>,
): Pick<Memory, 'tenantId' | 'userId' | 'category' | 'facts' | 'subjectId' | 'caseId' | 'metadata'> {
  const scope = writingScope(runtime, given);
  const redact = runtime.redactor(scope.tenantId);
  const facts = optional('facts', given.facts, flattenFacts);
  return {
    ...scope,
    facts: facts && storedFacts(facts, runtime.category(scope.category), redact),
    subjectId: optional('subjectId', given.subjectId, checkSubjects),
    caseId: optional('caseId', given.caseId, checkId),
    metadata: cleanerOf(runtime, scope)(optional('metadata', given.metadata, checkMetadata)),
  };
}

export function checkNote(runtime: Runtime, note: Note): CheckedNote {
  checkObject('The note', note);
  const common = checkCase(runtime, note);
  const redact = cleanerOf(runtime, common);
  const memory: Memory = {
    id: optional('id', note.id, checkId) ?? randomUUID(),
    ...common,
    text: redactedText('text', note.text, redact),
    kind: optional('kind', note.kind, checkId) ?? 'note',
    trust: optional('trust', note.trust, oneOf('model', 'person', 'confirmed')) ?? 'person',
    decision: optional('decision', note.decision, checkId),
    threadId: optional('threadId', note.threadId, checkId),
    pinned: optional('pinned', note.pinned, checkBoolean),
    replaces: optional('replaces', note.replaces, checkId),
    at: new Date(optional('at', note.at, checkTime) ?? runtime.now()).toISOString(),
    ...((note as Memory).undated === true && { undated: true }),
  };
  const { tenantId, userId, subjectId, caseId, id, threadId } = memory;
  runtime.checkNewIds({ tenantId, userId, subjectId, caseId, id, threadId });
  // The same id replaces a note anyway.
  if (memory.replaces === memory.id) memory.replaces = undefined;
  return {
    memory,
    outcome: optional('outcome', note.outcome, (name, value) =>
      checkOutcome(name, value, runtime.category(common.category), redact),
    ),
    named: note.id !== undefined,
  };
}
