import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Memory, Note } from '../core/domain/memory.js';
import { memoryKey, ownersOf } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { reporter } from '../core/events.js';
import { LIMITS, overLimit } from '../core/input/limits.js';
import { invalid } from '../core/input/schema.js';
import { isRemote } from '../core/ports/forwarding.js';
import type { Start, Write } from '../core/ports/store.js';
import { writesAreOff } from '../core/read-only.js';
import { inBatches } from '../core/records/batches.js';
import { applyInOrder, begin, begun } from '../core/records/order.js';
import { isLive, type StoredRecord } from '../core/records/record.js';
import { nextRevision, reserveRevisions } from '../core/records/revision.js';
import { registeringNames } from '../core/records/tenants.js';
import type { Runtime } from '../core/runtime.js';
import { withSchema } from './case-facts.js';
import { outcomeWrites } from './learning/verdicts.js';
import { type CheckedNote, checkNote } from './note.js';
import { checkReasonOwners, eventsWith, outcomeEvent } from './outcome-event.js';
import { memoryOf, memoryRecord, NOTE_CLAIM, withEmbedding } from './records.js';
import { olderRecords, replacedWrites } from './replace.js';

const NOTES_PER_READ = 200;
const CHECKED_AT_ONCE = 50;
/** Writes per transaction of a local store. A larger one blocks the event loop longer, but needs fewer syncs. */
const LOCAL_BATCH = { call: 32, import: 3000 };

type Put = { op: 'put'; record: StoredRecord & { body: string } };
/** What a note needs to know of the record that it replaces. */
type Replaced = Pick<StoredRecord, 'revision' | 'events' | 'overrides'> & { decided?: Memory };

function checkGiven(runtime: Runtime, note: Note): CheckedNote | Promise<CheckedNote> {
  return withSchema(runtime, note, 'note', (conformed) => checkNote(runtime, conformed), note?.trust === 'model');
}

export async function retain(runtime: Runtime, note: Note): Promise<Memory> {
  const checked = checkGiven(runtime, note);
  // With no schema to wait for, the write begins within the call, and so before any later one.
  const [memory] = await write(runtime, [checked instanceof Promise ? await checked : checked]);
  return memory as Memory;
}

/** Checks every note before it writes any. */
export async function retainMany(runtime: Runtime, notes: readonly Note[]): Promise<Memory[]> {
  if (!Array.isArray(notes)) throw invalid('notes', 'an array', notes);
  if (notes.length > LIMITS.batch) throw overLimit('The batch', `${LIMITS.batch} notes`, 'Pass them in several calls.');
  const start = { revision: nextRevision(), at: Date.now(), moment: performance.now(), knew: [], sure: false };
  const long = notes.length > LOCAL_BATCH.call ? { start, revisionAfter: reserveRevisions(notes.length) } : undefined;
  const checked: CheckedNote[] = [];
  for (const [i, note] of [...notes].entries()) {
    if (i > 0 && i % CHECKED_AT_ONCE === 0) await nextTurn();
    try {
      const each = checkGiven(runtime, note);
      checked.push(each instanceof Promise ? await each : each);
    } catch (cause) {
      throw cause instanceof HindsightError ? new HindsightError(cause.code, `notes[${i}]: ${cause.message}`) : cause;
    }
  }
  return write(runtime, checked, long);
}

/** For an import, whose notes are checked already, which needs no result, and whose process serves no requests. */
export async function retainImported(runtime: Runtime, notes: readonly CheckedNote[]): Promise<void> {
  await write(runtime, notes, undefined, true);
}

/** `long` is for a call that yields to the event loop, so that an erasure or a later write may come in between. */
async function write(
  runtime: Runtime,
  notes: readonly CheckedNote[],
  long?: { start: Start; revisionAfter: typeof nextRevision },
  isImport = false,
): Promise<Memory[]> {
  const given = notes.map(({ memory }) => memory);
  const [replaced, older] = await Promise.all([replacedBy(runtime, notes), olderRecords(runtime.store, given)]);
  const memories: Memory[] = [];
  const size = isRemote(runtime.store) || runtime.embeddings ? undefined : LOCAL_BATCH[isImport ? 'import' : 'call'];
  let volatile = false;
  const changes = noteWrites(runtime, notes, replaced, older, long?.revisionAfter);
  for (const batch of inBatches(changes, ({ put, learned }) => [put, ...learned], size)) {
    if (long) await nextTurn();
    const written = batch.map(({ put, memory }) => (isImport ? memory : memoryOf(put.record)));
    memories.push(...written);
    if (writesAreOff()) continue;
    const plain = batch.map(({ put }) => put);
    // With no embedder to wait for, a small call is its write, and no erasure can come in between.
    const began = long?.start ?? (runtime.embeddings && (await begin(runtime.store, written.flatMap(ownersOf))));
    const puts = runtime.embeddings ? await embedded(runtime, plain, written) : plain;
    const writes = begun(began, [...puts, ...batch.flatMap(({ learned }) => learned)]);
    const stored = await registeringNames(runtime.store, written, (names) =>
      applyInOrder(runtime.store, [...names, ...writes], reporter(runtime)),
    );
    if (stored === 'volatile') volatile = true;
  }
  if (volatile) runtime.emit({ type: 'volatile_write' });
  return memories;
}

/** The puts have their revisions already, so a slow embedding cannot put an earlier note over a later one. */
async function embedded(runtime: Runtime, puts: Put[], memories: Memory[]): Promise<Put[]> {
  const found = await runtime.embeddings?.ofTexts(memories, reporter(runtime));
  return puts.map((put, i) => ({ ...put, record: withEmbedding(put.record, found?.[i]) }));
}

function* noteWrites(
  runtime: Runtime,
  notes: readonly CheckedNote[],
  replaced: Map<string, Replaced>,
  older: Map<string, StoredRecord | undefined>,
  revisionAfter = nextRevision,
): Generator<{ memory: Memory; put: Put; learned: Write[] }> {
  const named = new Set(notes.map(({ memory }) => memory.replaces));
  for (const { memory: note, outcome } of notes) {
    const before = replaced.size > 0 ? replaced.get(memoryKey(note, note.id)) : undefined;
    const memory = before?.decided ? stillDecided(note, before.decided) : note;
    const category = runtime.category(memory.category);
    const record = memoryRecord(memory, revisionAfter(before?.revision), NOTE_CLAIM, category);
    if (before?.decided) record.overrides = before.overrides;
    const event = outcome && outcomeEvent(outcome, runtime.now(), before, memory.decision);
    const events = eventsWith(before, event);
    if (events.length > 0) record.events = events;
    const ended =
      memory.replaces === undefined ? [] : replacedWrites(older.get(memoryKey(memory, memory.replaces)), memory.at);
    if (named.has(memory.id)) older.set(record.key, record);
    yield {
      memory,
      put: { op: 'put', record },
      learned: [...outcomeWrites(memory, events, category, before !== undefined), ...ended],
    };
  }
}

/** A case that is retained or imported again keeps a person's decision. */
function stillDecided(
  note: Memory,
  { decision, reasons, decidedBy, by, decidedAt, referred, overruled }: Memory,
): Memory {
  const earlier = overruled?.map((ruling, i) => (i === 0 ? { ...ruling, decision: note.decision } : ruling));
  return { ...note, decision, reasons, decidedBy, by, decidedAt, referred, overruled: earlier };
}

async function replacedBy(runtime: Runtime, notes: readonly CheckedNote[]): Promise<Map<string, Replaced>> {
  const named = notes.filter((note) => note.named).map((note) => note.memory);
  const replaced = new Map<string, Replaced>();
  for (let from = 0; from < named.length; from += NOTES_PER_READ) {
    if (from > 0) await nextTurn();
    const page = named.slice(from, from + NOTES_PER_READ);
    const found = await runtime.store.get(page.map((note) => memoryKey(note, note.id)));
    page.forEach((note, i) => {
      const before = found[i];
      if (isLive(before) && before.claim !== NOTE_CLAIM) {
        const message = `The id "${note.id}" is a run's, and a note cannot replace a run. Use another id.`;
        throw new HindsightError('conflict', message);
      }
      if (!before) return;
      checkReasonOwners(before, ownersOf(note), note.id);
      const { revision, events, overrides } = before;
      const decided = overrides && isLive(before) ? memoryOf(before) : undefined;
      if (decided && (decided.caseId !== note.caseId || !isDeepStrictEqual(decided.subjectId, note.subjectId))) {
        const cure = 'Keep its caseId and subjectId, or use a new id.';
        throw new HindsightError('conflict', `A person has decided "${note.id}". ${cure}`);
      }
      replaced.set(before.key, { revision, events, overrides, decided });
    });
  }
  return replaced;
}
