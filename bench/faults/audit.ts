import { partitionOf } from '../../src/core/domain/scope.js';
import type { StoredRecord } from '../../src/core/records/record.js';
import { marksIn } from './jobs.js';
import { type Entry, type Findings, mayBeSeen } from './ledger.js';

/** Compares what the server holds with what the workers acknowledged. */
export function audit(ledger: readonly Entry[], records: readonly StoredRecord[]): Findings {
  const { lost, duplicated, leaked }: Findings = { lost: [], duplicated: [], leaked: [] };
  const found = ledger.map(() => ({ memory: 0, decision: 0, outcome: 0 }));
  for (const record of records) {
    const { type, body, partition, events = [] } = record;
    const marks = marksIn(record);
    for (const run of marks.filter((each) => ledger[each]!.erasedOn.size > 0))
      leaked.push(`erased run ${run} is in a ${type}: ${JSON.stringify(record)}`);
    if (body === null || (type !== 'memory' && type !== 'decision')) continue;
    const own = marksIn(JSON.parse(body).request)[0]!;
    const { scope } = ledger[own]!;
    found[own]![type as 'memory' | 'decision']++;
    found[own]!.outcome += events.length;
    if (type === 'memory' && partition !== partitionOf(scope)) leaked.push(`run ${own} is in another partition`);
    for (const run of marks)
      if (!mayBeSeen(ledger[run]!.scope, scope)) leaked.push(`run ${run} is in the ${type} of run ${own}`);
  }
  for (const [run, entry] of ledger.entries()) {
    const expected = [
      ['memory', entry.acknowledged, 1],
      ['decision', entry.acknowledged, entry.attempts],
      ['outcome', entry.outcomeAcknowledged, entry.outcomeAttempts],
    ] as const;
    for (const [what, acknowledged, most] of expected) {
      const count = found[run]![what];
      if (count === 0 && acknowledged && entry.erasedOn.size === 0 && !entry.overtaken)
        lost.push(`the ${what} of run ${run}`);
      if (count > most) duplicated.push(`the ${what} of run ${run}, ${count} times`);
    }
  }
  return { lost, duplicated, leaked };
}
