import type { Memory } from '../../core/domain/memory.js';
import { HindsightError } from '../../core/errors.js';
import { isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { type LedgerScope, ledgerTag } from '../../memory/learning/counters.js';
import { readLearned } from '../../memory/learning/learned.js';
import { Ledger } from '../../memory/learning/ledger.js';
import { memoryOf } from '../../memory/records.js';

type EvidenceScope = LedgerScope & { policyVersion?: string };

/** A slice of the runs that gave rise to a lesson, newest first. */
export async function evidenceFor(
  runtime: Runtime,
  scope: EvidenceScope,
  id: string,
  [from, to]: [number, number],
): Promise<{ text: string; total: number; runs: Memory[] }> {
  const { lessons } = await readLearned(runtime, scope);
  const lesson = lessons.find((each) => each.id === id);
  if (!lesson) throw new HindsightError('not_found', 'There is no such lesson now. Its evidence may have been erased.');
  const { text, source, counter, evidence } = lesson;
  const ledger = new Ledger(runtime.store, { tag: ledgerTag(scope), until: runtime.now() });
  const entries = counter ? await ledger.latest(counter, to, source === 'outcomes' ? 'wrong' : undefined) : [];
  const records = await runtime.store.get(entries.slice(from).map(({ body }) => body.memory));
  return { text, total: evidence.count, runs: records.filter(isLive).map((record) => memoryOf(record)) };
}
