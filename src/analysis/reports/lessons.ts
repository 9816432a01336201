import type { Memory } from '../../core/domain/memory.js';
import { HindsightError } from '../../core/errors.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { type LedgerScope, ledgerOf } from '../../memory/learning/counters.js';
import type { Evidence } from '../../memory/learning/flags.js';
import { learnedIn } from '../../memory/learning/learned.js';
import { type Lesson, lessonBook } from '../../memory/learning/lesson-book.js';
import { type Reach, reachOf } from '../../memory/learning/reach.js';
import { memoryOf } from '../../memory/records.js';
import type { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { currentRows, type Hit, newestFirst, readIndexes } from './indexes.js';

type Scope = LedgerScope & { policyVersion?: string };

/** The lessons, each with whether runs read it today. */
export async function lessonsInUse(runtime: Runtime, scope: Scope): Promise<(Lesson & { reach: Reach })[]> {
  const [listed, { lessons }] = await Promise.all([lessonBook(runtime).list(scope), learnedIn(runtime, scope)]);
  return listed.flatMap((lesson) => {
    const rated = lessons.find(({ id }) => id === lesson.id);
    return rated ? { ...lesson, reach: reachOf(rated, lessons, runtime.now()) } : [];
  });
}

/** One stretch of the runs that gave rise to a lesson, newest first. */
export async function evidenceFor(
  runtime: Runtime,
  scope: Scope,
  id: string,
  [from, to]: [number, number],
): Promise<{ text: string; total: number; runs: Memory[] }> {
  const { lessons, ledger } = await learnedIn(runtime, scope);
  const lesson = lessons.find((each) => each.id === id);
  if (!lesson) throw new HindsightError('not_found', 'There is no such lesson now. Its evidence may have been erased.');
  const adding = ([index]: readonly PartitionIndex[]): Hit[] =>
    currentRows(index!).flatMap(({ block, has }) => {
      const place = block.seek(lesson.tally.feature);
      return [...block.rowsWith(lesson.tally.feature)]
        .filter((row, i) => has(row) && block.values[block.starts[place]! + i]! > 0)
        .map((row) => ({ block, row }));
    });
  const found = lesson.source === 'person' ? [] : await readIndexes(runtime, [ledgerOf(scope)], adding);
  const keys = newestFirst(found ?? [])
    .filter(({ block, row }) => block.at[row]! <= runtime.now())
    .map(({ block, row }) => block.keyAt(row))
    .filter((key) => ledger.stands({ key }));
  const entries = (await runtime.store.get(keys.slice(from, to))).filter(isLive);
  const records = await runtime.store.get(entries.map((entry) => bodyOf<Evidence>(entry).memory));
  return { text: lesson.text, total: keys.length, runs: records.filter(isLive).map((record) => memoryOf(record)) };
}
