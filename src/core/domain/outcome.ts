import type { RecordEvent } from '../records/record.js';
import type { Outcome } from './memory.js';

/** The latest outcome. A label leaves an earlier verdict in force, and a verdict an earlier label. */
export function currentOutcome<T extends Outcome>(oldestFirst: readonly T[]): T | undefined {
  const latest = oldestFirst.at(-1);
  const label = oldestFirst.findLast((each) => each.label !== undefined)?.label;
  const correct = oldestFirst.findLast((each) => each.correct !== undefined)?.correct;
  return latest && { ...latest, ...(label !== undefined && { label }), ...(correct !== undefined && { correct }) };
}

/**
 * An outcome as the trail keeps it when its memory could not be read. Nobody then knows whose it is, so no erasure could
 * find it in the outbox, and the free text stays on the memory alone.
 */
export function withoutReason(event: RecordEvent): RecordEvent {
  const { reason, ...rest } = JSON.parse(event.body) as { reason?: string };
  return reason === undefined ? event : { ...event, body: JSON.stringify({ ...rest, reasonOmitted: true }) };
}
