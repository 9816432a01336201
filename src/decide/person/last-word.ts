import type { DecidedBy, Memory } from '../../core/domain/memory.js';
import { decisionMeaning } from '../../core/domain/vocabulary.js';
import type { Runtime } from '../../core/runtime.js';
import { caseText } from '../../memory/search/index.js';
import { type Answer, withoutHiddenFacts } from '../answer.js';
import type { Attempt } from '../attempt.js';

export interface Final {
  decision?: string;
  reasons: string[];
  decidedBy: DecidedBy;
}

type Run = Pick<Memory, 'category' | 'request' | 'facts' | 'inputs'>;

/**
 * What a run's caller acts on: its `own` decision, unless a person has decided the case in one of `memories`. A person
 * accepts only the facts that they saw, so that a small loan's approval never answers for a large one.
 */
export function lastWord(runtime: Runtime, run: Run, own: Final, memories: readonly (Memory | undefined)[]): Final {
  const [decided] = memories
    .filter((each): each is Memory & { decidedAt: string } => each?.decidedAt !== undefined)
    .sort((a, b) => Date.parse(b.decidedAt) - Date.parse(a.decidedAt));
  if (!decided || own.decision === undefined) return own;
  const { decision = '', reasons = [] } = decided;
  const accepts = decisionMeaning(runtime.category(run.category), decision) === 'accept';
  return accepts && caseText(decided) !== caseText(run) ? own : { decision, reasons, decidedBy: 'person' };
}

/** A read-only run is a trial of the ladder, and gives its own answer. */
export function finalOf(attempt: Attempt, answer: Answer, previous?: Memory): Final {
  const { runtime, readOnly, overridden, case: own } = attempt;
  const { decision, reasons = [], decidedBy = 'model' } = withoutHiddenFacts(attempt, answer);
  const isOfCase = own.caseId !== undefined && previous?.caseId === own.caseId && previous.userId === own.userId;
  const memories = readOnly ? [] : [overridden, isOfCase ? previous : undefined];
  return lastWord(runtime, own, { decision, reasons, decidedBy }, memories);
}
