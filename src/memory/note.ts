import { randomUUID } from 'node:crypto';
import { parseCall } from '../core/domain/call-options.js';
import { type Memory, NOTE, type Note } from '../core/domain/memory.js';
import { flattenFacts } from '../core/input/facts.js';
import { METADATA } from '../core/input/json.js';
import { OBJECT, parse, TEXT } from '../core/input/schema.js';
import { type Redactor, type Runtime, writingScope } from '../core/runtime.js';
import { storedFacts } from './case-facts.js';
import { type CheckedOutcome, outcomeToStore } from './outcome-event.js';
import { cleanerOf } from './scrubbed.js';

export interface CheckedNote {
  memory: Memory;
  outcome?: CheckedOutcome;
  /** True when the caller chose the id, which may then be in use already. */
  named: boolean;
}

type CaseFields = Pick<Memory, 'tenantId' | 'userId' | 'category' | 'facts' | 'subjectId' | 'caseId' | 'metadata'>;

/** Tokens are longer than the numbers that they replace, so the limit is checked before and after. */
export function redactedText(name: string, value: unknown, redact: Redactor): string {
  return parse(`${name}, once redacted,`, TEXT, redact(parse(name, TEXT, value)));
}

/** The fields that a note and a run have in common, redacted. The call's schema has checked all but the facts. */
export function checkCase(runtime: Runtime, given: Pick<Note, keyof CaseFields>): CaseFields {
  const { facts, subjectId, caseId, metadata } = given;
  const scope = writingScope(runtime, given);
  const [category, redact] = [runtime.category(scope.category), runtime.redactor(scope.tenantId)];
  return {
    tenantId: scope.tenantId,
    userId: scope.userId,
    category: scope.category,
    facts: facts === undefined ? undefined : storedFacts(flattenFacts('facts', facts), category, redact),
    subjectId,
    caseId,
    metadata: metadata && cleanerOf(runtime, scope)(parse('metadata', METADATA, metadata)),
  };
}

export function checkNote(runtime: Runtime, given: Note): CheckedNote {
  // No option of `retain`: an import sets it, and a recalled memory may have it.
  const { undated, ...rest } = parse('The note', OBJECT, given);
  const note = parseCall('retain', NOTE, rest);
  const common = checkCase(runtime, note);
  const redact = cleanerOf(runtime, common);
  const { id = randomUUID(), kind, trust, decision, threadId, pinned } = note;
  const text = redactedText('text', note.text, redact);
  // The same id replaces a note anyway.
  const replaces = note.replaces === id ? undefined : note.replaces;
  const at = new Date(note.at ?? runtime.now()).toISOString();
  const memory: Memory = { id, ...common, text, kind, trust, decision, threadId, pinned, replaces, at };
  if (undated === true) memory.undated = true;
  const { tenantId, userId, subjectId, caseId } = common;
  runtime.checkNewIds({ tenantId, userId, subjectId, caseId, id, threadId });
  const outcome = note.outcome && outcomeToStore(note.outcome, runtime.category(common.category), redact);
  return { memory, outcome, named: note.id !== undefined };
}
