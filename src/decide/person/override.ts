import * as v from 'valibot';
import { overrideEntry } from '../../audit/overrides.js';
import { parseCall } from '../../core/domain/call-options.js';
import { sameLabel } from '../../core/domain/category.js';
import type { Memory } from '../../core/domain/memory.js';
import { decisionMeaning, howToDeclareDecision, isDecisionCategory } from '../../core/domain/vocabulary.js';
import { HindsightError, hasCode, messageOf } from '../../core/errors.js';
import { reporter } from '../../core/events.js';
import { fitsIn, inKib, LIMITS, overLimit } from '../../core/input/limits.js';
import { ID, type Input, options, type Parsed, TEXT } from '../../core/input/schema.js';
import { instruments } from '../../core/metrics.js';
import type { Durability, Write } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { begin, begun } from '../../core/records/order.js';
import { bodyOf } from '../../core/records/record.js';
import { nextRevision } from '../../core/records/revision.js';
import { type Runtime, writingScope } from '../../core/runtime.js';
import { awaitsReview, flagWrites } from '../../memory/learning/flags.js';
import { countDelivered } from '../../memory/learning/outcomes.js';
import { overrideWrites } from '../../memory/learning/verdicts.js';
import { memoryOf } from '../../memory/records.js';
import { cleanerOf } from '../../memory/scrubbed.js';
import { searchEntry } from '../../memory/search/index.js';
import { metricLabels } from '../telemetry.js';
import {
  asFinal,
  CASE_REFERENCE,
  type FinalDecision,
  findCase,
  findFinal,
  rulingOf,
  type StoredMemory,
} from './final-decision.js';

const OVERRIDE = options({
  ...CASE_REFERENCE.entries,
  decision: ID,
  /** For the applicant. An adverse decision needs one. */
  reasons: v.optional(v.array(TEXT), []),
  /** The person's name. */
  by: ID,
});

export type Override = Input<typeof OVERRIDE>;

export interface OverrideReceipt extends Omit<FinalDecision, 'runId'> {
  /** Absent where `stored` is "none". */
  runId?: string;
  /**
   * "repeated" when the case has this decision already, and "none" inside a read-only run, an evaluation or a backtest.
   */
  stored: Durability | 'repeated' | 'none';
}

type Said = Required<Pick<Override, 'decision' | 'reasons' | 'by'>>;
type CasePrecondition = (ofCase: StoredMemory[]) => boolean;

/** A case's memory holds all of them, and must stay small enough for every store. */
const MOST_OVERRIDES = 50;
const REASONS_BYTES = 4096;

/** `isAsSeen` is asked of the very records that the write depends on. Where it says no, nothing is stored. */
export async function override(
  runtime: Runtime,
  given: Override,
  isAsSeen?: CasePrecondition,
): Promise<OverrideReceipt> {
  const said = checkSaid(runtime, parseCall('override', OVERRIDE, given));
  // Before the look-up, since the run that it names was not stored either.
  if (writesAreOff())
    return { ...said, decidedBy: 'person', at: new Date(runtime.now()).toISOString(), stored: 'none' };
  // Whoever loses a race reads again, and so corrects the winner's decision, or finds it the same.
  for (let tries = 1; ; tries++) {
    try {
      return await decide(runtime, await findCase(runtime, given), said, isAsSeen);
    } catch (error) {
      if (!hasCode(error, 'conflict') || tries > MOST_OVERRIDES) throw error;
    }
  }
}

function checkSaid(runtime: Runtime, given: Parsed<typeof OVERRIDE>): Said {
  const scope = writingScope(runtime, given);
  const [category, clean] = [runtime.category(scope.category), cleanerOf(runtime, scope)];
  const { decision, by } = given;
  const reasons = given.reasons.map((text) => clean(text)).filter((text) => text.trim());
  if (reasons.length > LIMITS.reasons || !fitsIn(reasons.join(''), REASONS_BYTES))
    throw overLimit('reasons', `${LIMITS.reasons} reasons, and ${inKib(REASONS_BYTES)} in all`, 'Shorten them.');
  const meaning = decisionMeaning(category, decision);
  if (meaning === 'unknown' && isDecisionCategory(category)) {
    const message = `The category does not say what the decision ${JSON.stringify(decision)} means. ${howToDeclareDecision(category)}`;
    throw new HindsightError('invalid_argument', message);
  }
  const needsReason = `"${decision}" turns the case down. Give at least one of its reasons.`;
  if (meaning === 'adverse' && reasons.length === 0) throw new HindsightError('invalid_argument', needsReason);
  return { decision: clean(decision), reasons, by: clean(by) };
}

function isRepeat({ decision = '', reasons, by, decidedBy }: Memory, said: Said): boolean {
  const isSame = sameLabel(decision, said.decision) && JSON.stringify(reasons) === JSON.stringify(said.reasons);
  return decidedBy === 'person' && by === said.by && isSame;
}

async function decide(
  runtime: Runtime,
  ofCase: StoredMemory[],
  said: Said,
  isAsSeen?: CasePrecondition,
): Promise<OverrideReceipt> {
  const [latest, standing] = [ofCase.at(-1) as StoredMemory, findFinal(ofCase)];
  const { record, memory: before } = latest;
  const { tenantId, category, userId, caseId, id: runId } = before;
  if (standing === latest && isRepeat(before, said)) return { ...asFinal(before), stored: 'repeated' };
  if (isAsSeen && !isAsSeen(ofCase)) return { ...asFinal(before), stored: 'none' };
  const { overrides = [], events = [] } = record;
  if (overrides.length >= MOST_OVERRIDES)
    throw overLimit(
      'The number of overrides of one run',
      `${MOST_OVERRIDES}`,
      'Run the case again, and override that.',
    );

  // A correction comes after what it corrects, whatever this machine's clock says.
  const corrected = standing?.memory.decidedAt;
  const decidedAt = new Date(Math.max(runtime.now(), corrected ? Date.parse(corrected) + 1 : 0)).toISOString();
  const overruled = [...(before.overruled ?? []), rulingOf(before)];
  const settings = runtime.category(category);
  const referred = decisionMeaning(settings, said.decision) === 'refer' || undefined;
  const marks = { decidedBy: 'person', decidedAt, referred };
  const body = JSON.stringify({ ...bodyOf<Memory>(record), ...said, ...marks, overruled });
  const memory = memoryOf({ ...record, body });
  const entry = overrideEntry(memory, record.audit, settings.retainForDays);
  const rewritten = {
    ...record,
    body,
    revision: nextRevision(ofCase.map((each) => each.record.revision).sort()[ofCase.length - 1]),
    entry: searchEntry(memoryOf({ ...record, body, events: [] }), record.entry?.vector),
    overrides: [...overrides, entry.key],
  };
  const settled = ofCase.filter((each) => each !== latest && awaitsReview(each.memory));
  const verdicts = overrideWrites(before, memory, events, settings);
  // A run that came after its case's outcome must not mature into a second outcome.
  const isClosed = events.length === 0 && ofCase.some((each) => each.memory.outcome?.label !== undefined);
  const writes: Write[] = [
    // On a condition, so that it never waits in an outbox, and loses nobody else's decision.
    { op: 'put', record: rewritten, ifRevision: record.revision },
    ...(isClosed ? [] : verdicts),
    ...flagWrites(memory, true),
    ...settled.flatMap((each) => flagWrites(each.memory, true, false)),
  ];
  const [began] = await Promise.all([begin(runtime.store, record.owners), runtime.trail.catchUp(tenantId)]);
  const stored = await runtime.trail.append(tenantId, [{ ...entry, began }], begun(began, writes));
  // An outcome may have come meanwhile. Should this fail, the decision is stored all the same.
  await countDelivered(runtime, record.key, runtime.store).catch((error: unknown) =>
    reporter(runtime)({ part: 'lessons', reason: messageOf(error) }),
  );
  if (stored === 'volatile') runtime.emit({ type: 'volatile_write', runId });
  const { decision, by } = said;
  const previous = standing?.memory.decision;
  runtime.emit({ type: 'overridden', tenantId, category, userId, caseId, runId, decision, previous, by });
  instruments()?.overrides.add(1, metricLabels(runtime, category, decision));
  return { ...asFinal(memory), stored };
}
