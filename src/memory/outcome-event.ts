import type { CategoryOptions } from '../core/domain/category.js';
import { OUTCOME, type Outcome } from '../core/domain/memory.js';
import type { ReportedOutcome } from '../core/domain/outcome.js';
import { checkLabel } from '../core/domain/vocabulary.js';
import { HindsightError } from '../core/errors.js';
import { inKib, LIMITS, overLimit } from '../core/input/limits.js';
import { type Parsed, parse } from '../core/input/schema.js';
import type { RecordEvent, StoredRecord } from '../core/records/record.js';
import { nextRevision } from '../core/records/revision.js';
import type { Redactor } from '../core/runtime.js';
import { decisionLabel, eventLabel, judges } from './search/index.js';

export interface CheckedOutcome {
  body: string;
  at?: number;
}

export function checkOutcome(
  name: string,
  value: unknown,
  category: CategoryOptions,
  redact: Redactor,
): CheckedOutcome {
  return outcomeToStore(parse(name, OUTCOME, value), category, redact);
}

export function outcomeToStore(
  given: Parsed<typeof OUTCOME> & Pick<ReportedOutcome, 'restoredBy'>,
  category: CategoryOptions,
  redact: Redactor,
): CheckedOutcome {
  const { label, correct, reason, by, restoredBy, at } = given;
  if (label === undefined && correct === undefined)
    throw new HindsightError(
      'invalid_argument',
      'An outcome needs a label (what happened), or correct (true or false).',
    );
  if (label) checkLabel(category, label);
  const withdrawn = (['label', 'correct'] as const).filter((field) => given[field] === null);
  const told = { label: label ?? undefined, correct: correct ?? undefined, reason: redact(reason), by, restoredBy };
  const body = JSON.stringify(withdrawn.length > 0 ? { ...told, withdrawn } : told);
  if (Buffer.byteLength(body) > LIMITS.outcomeBytes)
    throw overLimit('The outcome', inKib(LIMITS.outcomeBytes), 'Shorten its reason.');
  return { body, at };
}

/** The event to append, or undefined for a repeated delivery of one that the record has. */
export function outcomeEvent(
  { body, at }: CheckedOutcome,
  now: number,
  record?: Pick<StoredRecord, 'events'>,
  decision?: string,
): RecordEvent | undefined {
  const events = record?.events ?? [];
  const latest = events.at(-1);
  const repeated =
    at === undefined
      ? latest?.body === body && judges(latest, decision)
      : events.some((e) => e.body === body && e.at === at);
  if (repeated) return undefined;
  const told = JSON.parse(body) as ReportedOutcome;
  const [label, correct] = [eventLabel(told), told.correct];
  return {
    id: nextRevision(latest?.id),
    at: at ?? now,
    body,
    ...(label !== undefined && { label }),
    ...(correct !== undefined && { correct }),
    ...(correct !== undefined && decision !== undefined && { judged: decisionLabel(decision) }),
  };
}

/**
 * The events that apply to `decision`. When a memory's decision changes, earlier labels still apply, and verdicts do
 * not.
 */
export function eventsAbout(decision: string | undefined, events: readonly RecordEvent[]): RecordEvent[] {
  return events.flatMap((event) => {
    if (judges(event, decision)) return event;
    const body = JSON.stringify({ ...(JSON.parse(event.body) as Outcome), correct: undefined });
    return event.label === undefined ? [] : { id: event.id, at: event.at, label: event.label, body };
  });
}

/**
 * Throws if an outcome's reason would pass to a memory that lacks one of its owners, where their erasure would miss it.
 */
export function checkReasonOwners(before: Pick<StoredRecord, 'events' | 'owners'>, owners: string[], id: string): void {
  if (before.owners.every((owner) => owners.includes(owner))) return;
  if (!before.events?.some(({ body }) => (JSON.parse(body) as Outcome).reason !== undefined)) return;
  throw new HindsightError(
    'conflict',
    `"${id}" has an outcome about another subject. Keep its subjectId, or use a new id.`,
  );
}

export function labelOf({ body }: RecordEvent): string {
  return ((JSON.parse(body) as Outcome).label ?? '').trim().toLowerCase();
}

/** A record's events with one more, in the order in which a store keeps them. */
export function eventsWith(
  record: Pick<StoredRecord, 'events'> | undefined,
  event: RecordEvent | undefined,
): RecordEvent[] {
  return [...(record?.events ?? []), ...(event ? [event] : [])].sort((a, b) => a.at - b.at);
}
