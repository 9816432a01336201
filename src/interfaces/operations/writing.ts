import { z } from 'zod';
import type { Note } from '../../core/domain/memory.js';
import { currentOutcome, type ReportedOutcome } from '../../core/domain/outcome.js';
import { checkScope, memoryKey } from '../../core/domain/scope.js';
import { labelMeaning } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import { LIMITS } from '../../core/input/limits.js';
import { strictReader } from '../../core/records/pages.js';
import { isLive, type StoredRecord } from '../../core/records/record.js';
import { runtimeBehind } from '../../instance/instance.js';
import type { OutcomeReport } from '../../memory/learning/outcomes.js';
import { caseTag, memoryOf } from '../../memory/records.js';
import { type Caller, operation } from './operation.js';
import { ABOUT, FACTS, MEMORY, METADATA, OUTCOME, result, SCOPE, STORED, text, time } from './schemas.js';

/** The `by` of an agent's outcome. */
const AGENT = /^agent(?:: |$)/;

/** An agent's note must not pass for a person's word, nor take the place of one. */
async function checkAgentsNote({ hindsight }: Caller, note: Note): Promise<void> {
  if (note.pinned || note.outcome)
    throw new HindsightError(
      'invalid_argument',
      'An agent can neither pin a note nor give it an outcome. Leave those out.',
    );
  const keys = [note.id, note.replaces].flatMap((id) => (id === undefined ? [] : memoryKey(checkScope(note), id)));
  const older = (await strictReader(hindsight.store).get(keys)).filter(isLive).map((record) => memoryOf(record));
  if (
    older.some(({ trust, request, pinned, outcome }) => trust !== 'model' || request !== undefined || pinned || outcome)
  )
    throw new HindsightError(
      'conflict',
      "An agent can replace only a model's note that is not pinned and has no outcome. Store a new one.",
    );
}

/** An agent neither overrules a person's outcome, nor confirms a model's note, which would lift its own words' trust. */
async function checkAgentsOutcome({ hindsight }: Caller, outcome: OutcomeReport): Promise<void> {
  const { id, caseId = '', category, label, correct } = outcome;
  const scope = checkScope(outcome);
  const store = strictReader(hindsight.store);
  const found = await (id === undefined
    ? store.list({ tag: caseTag(scope, caseId), limit: LIMITS.recall, order: 'newest' })
    : store.get([memoryKey(scope, id)]));
  const records = found.filter(isLive);
  if (correct && records.some((record) => record.audit === undefined && memoryOf(record).trust === 'model'))
    throw new HindsightError(
      'invalid_argument',
      "An agent cannot confirm a model's note. Give a label alone, or a run's id.",
    );
  const overrules = ({ events = [] }: StoredRecord): boolean => {
    const byPeople = events
      .map(({ body }) => JSON.parse(body) as ReportedOutcome)
      .filter(({ by }) => !AGENT.test(by ?? ''));
    const told = currentOutcome(byPeople);
    // An open label such as "late" may still be followed by an ending.
    const ended =
      told?.label !== undefined && labelMeaning(runtimeBehind(hindsight).category(category), told.label) !== 'open';
    return (
      (ended && label !== undefined && label !== told.label) ||
      (told?.correct !== undefined && correct !== undefined && correct !== told.correct)
    );
  };
  if (records.some(overrules))
    throw new HindsightError(
      'conflict',
      'An agent cannot change an outcome that a person or a program recorded. Ask a person to record the new one.',
    );
}

export const retain = operation({
  name: 'retain',
  description: 'Stores one fact that will matter in later conversations or cases.',
  writes: true,
  input: z.strictObject({
    ...SCOPE,
    text: z.string().min(1).describe('The fact, as a sentence that stands alone.'),
    id: text('The same id again replaces the note.'),
    replaces: text('The id of an older note that this one makes out of date.'),
    kind: text('"note" when absent.'),
    facts: FACTS.optional(),
    decision: text('What was decided.'),
    ...ABOUT,
    threadId: text('Joins the notes of one conversation.'),
    metadata: METADATA,
    at: time('When it happened'),
    trust: z
      .enum(['model', 'person', 'confirmed'])
      .optional()
      .describe('Who stands behind it. An agent\'s is always "model".'),
    pinned: z.boolean().optional().describe('Shows it to every run. Not for an agent.'),
    outcome: z.strictObject(OUTCOME).optional().describe('How the case ended. Not for an agent.'),
  }),
  output: MEMORY,
  async run(caller, note): Promise<object> {
    if (!caller.agent) return caller.hindsight.retain(note as Note);
    await checkAgentsNote(caller, note as Note);
    return caller.hindsight.retain({ ...(note as Note), trust: 'model' });
  },
});

export const forget = operation({
  name: 'forget',
  description: 'Erases one user, subject or case for good, but for what a retention period or a legal hold keeps.',
  writes: true,
  notForAgents: true,
  input: z.strictObject({
    userId: text('The user to erase.'),
    subjectId: text('Or the subject.'),
    caseId: text("Or the case, by its id or a run's."),
    category: text("The case's category, where several have its id."),
    dryRun: z.boolean().optional().describe('Counts, and changes nothing.'),
  }),
  output: result({ erased: z.number(), held: z.number(), pending: z.number() }),
  run: ({ hindsight }, query): Promise<object> => hindsight.forget(query),
});

export const recordOutcome = operation({
  name: 'record_outcome',
  description: 'Says how a case ended, or whether its decision was right.',
  writes: true,
  input: z.strictObject({
    ...SCOPE,
    id: text("A run's or a note's id."),
    caseId: text('Instead of id: every memory of the case.'),
    ...OUTCOME,
  }),
  output: result({ ids: z.array(z.string()), stored: STORED }),
  async run(caller, outcome): Promise<object> {
    if (!caller.agent) return caller.hindsight.recordOutcome(outcome);
    await checkAgentsOutcome(caller, outcome);
    return caller.hindsight.recordOutcome({ ...outcome, by: outcome.by ? `agent: ${outcome.by}` : 'agent' });
  },
});
