import { stringify } from 'safe-stable-stringify';
import type { Facts, Memory, NestedFacts, Note } from '../core/domain/memory.js';
import { type CheckedScope, memoryKey, ownersOf } from '../core/domain/scope.js';
import { HindsightError, hasCode } from '../core/errors.js';
import { factsFromCells } from '../core/input/fact-cells.js';
import { isRemote } from '../core/ports/forwarding.js';
import { erasuresOf } from '../core/records/markers.js';
import { whole } from '../core/records/pages.js';
import { isLive } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { factsWhere, folded } from '../memory/fact-filter.js';
import { type CheckedNote, checkNote } from '../memory/note.js';
import { memoryOf, NOTE_CLAIM } from '../memory/records.js';
import { retainImported } from '../memory/retain.js';
import { type EntryOptions, entryOf, type FileRow } from './case-note.js';
import { groupsOf } from './groups.js';
import { hasOutcome, importOutcome } from './late-outcome.js';
import { type Parts, plain, readings } from './older-rows.js';
import type { ReadRow } from './reading/case-reader.js';
import { subjectOf } from './reading/rows.js';
import { type RowName, RowNames } from './row-names.js';

export interface CaseImport extends EntryOptions {
  scope: CheckedScope;
  parts: Parts;
  /** The names of the file's columns, and those of them that only number its rows. */
  columns: readonly string[];
  rowNumbers: readonly string[];
  dryRun?: boolean;
  /** Lets a row overwrite the stored case of its id. */
  replace?: boolean;
  onBadRow(line: number, message: string): void;
  onRows(count: number): void;
}

/** Each row is counted once. */
export type Imported = Record<'rows' | 'added' | 'replaced' | 'outcomes' | 'unchanged' | 'erased' | 'bad', number>;

type Pending = CheckedNote & { row: FileRow; note: Note };

/** A local store syncs each group to its disk, and has no limit on a transaction. */
const LOCAL_GROUP = 1000;
const ROW_FAULTS = ['invalid_row', 'invalid_argument', 'limit_exceeded', 'not_found'] as const;

export async function importCases(runtime: Runtime, rows: AsyncIterable<ReadRow>, job: CaseImport): Promise<Imported> {
  const run = new Import(runtime, job);
  const names = new RowNames(runtime, job);
  for await (const group of groupsOf(
    rows,
    (row) => ('case' in row ? (row.case.text?.length ?? 0) : 0),
    isRemote(runtime.store) ? undefined : LOCAL_GROUP,
  )) {
    const named = await names.of(group.filter((row) => 'case' in row));
    for (const row of group) await run.take(row, named.get(row));
    await run.flush();
    job.onRows(group.length);
  }
  return run.counts;
}

/** An undated case has the date of its first import. */
function isSame(stored: Memory, note: Note, memory: Memory): boolean {
  const at = note.at === undefined ? stored.at : memory.at;
  return stringify({ ...memory, at, undated: stored.undated }) === stringify(stored);
}

class Import {
  readonly counts: Imported = { rows: 0, added: 0, replaced: 0, outcomes: 0, unchanged: 0, erased: 0, bad: 0 };
  /** By key. */
  private readonly pending = new Map<string, Pending>();

  constructor(
    private readonly runtime: Runtime,
    private readonly job: CaseImport,
  ) {}

  async take(row: ReadRow, name?: RowName): Promise<void> {
    this.counts.rows++;
    if ('error' in row) return this.refuse(row.line, row.error.message);
    const found = await this.pendingOf(row, name).catch((error: unknown) => {
      if (!hasCode(error, ...ROW_FAULTS)) throw error;
      this.refuse(row.line, `Line ${row.line}: ${error.message}`);
    });
    if (!found) return;
    const key = memoryKey(this.job.scope, found.memory.id);
    if (this.pending.has(key)) await this.flush();
    this.pending.set(key, found);
  }

  /** A case to store. A late outcome is dealt with here. */
  private async pendingOf(row: FileRow, name?: RowName): Promise<Pending | undefined> {
    const { scope, dryRun } = this.job;
    const entry = entryOf(row, scope, this.runtime.category(scope.category), this.job);
    if (!entry) this.counts.unchanged++;
    else if ('note' in entry) {
      const { id, subjectId, facts } = entry.note;
      const note = {
        ...entry.note,
        id: name?.id ?? id,
        subjectId: subjectOf(row.case.facts) ?? name?.subjectId ?? subjectId,
        facts: facts && (await this.keptFacts(facts, row)),
      };
      return { ...checkNote(this.runtime, note), row, note };
    } else {
      if (this.pending.has(memoryKey(scope, entry.id))) await this.flush();
      this.counts[await importOutcome(this.runtime, scope, entry, dryRun)]++;
    }
  }

  private async keptFacts(all: Facts, { renamed = [], paths }: FileRow): Promise<NestedFacts> {
    const { facts: schema, allows } = this.runtime.category(this.job.scope.category);
    const { rowNumbers } = this.job;
    const isDropped = (name: string): boolean =>
      rowNumbers.includes(name) || !allows(paths?.get(name)?.join('.') ?? name);
    if (schema) return factsFromCells(schema, all, Object.fromEntries(renamed), isDropped);
    // The category drops a flat fact by itself, and tells of a setting that names none.
    const isDroppedHere = (name: string): boolean => (paths?.has(name) ? isDropped(name) : rowNumbers.includes(name));
    return paths || rowNumbers.length > 0 ? factsWhere(all, (name) => !isDroppedHere(name)) : all;
  }

  async flush(): Promise<void> {
    const store = whole(this.runtime.store);
    const [keys, rows] = [[...this.pending.keys()], [...this.pending.values()]];
    this.pending.clear();
    const people = rows.map(({ memory }) => ({ owners: ownersOf(memory) }));
    const [stored, erasures] = await Promise.all([store.get(keys), erasuresOf(store, people)]);
    const notes: CheckedNote[] = [];
    for (const [i, pending] of rows.entries()) {
      const { row, note, memory, outcome } = pending;
      const record = stored[i];
      // Only a case that is dated after an erasure can be news of its person.
      const isErased = erasures.some(
        ({ owner, at }) => people[i]?.owners.includes(owner) && (note.at === undefined || Date.parse(memory.at) <= at),
      );
      if (record ? !isLive(record) : isErased) this.counts.erased++;
      else if (!isLive(record)) {
        // It is known to replace nothing, so it is not read again.
        notes.push({ memory, outcome, named: false });
        this.counts.added++;
      } else if (record.claim !== NOTE_CLAIM) {
        this.refuse(row.line, `Line ${row.line}: its id is a run's. To give the run an outcome, pass --outcomes.`);
      } else {
        const fresh = outcome && !hasOutcome(record, outcome) ? note.outcome : undefined;
        // A row is compared with what was imported, whatever a person has decided since.
        notes.push(...this.update(memoryOf({ ...record, events: [] }, Number.NEGATIVE_INFINITY), pending, fresh));
      }
    }
    if (this.job.dryRun || notes.length === 0) return;
    await retainImported(this.runtime, notes).catch((cause: unknown) => {
      if (!(cause instanceof HindsightError)) throw cause;
      const message = `The import stopped at line ${rows[0]?.row.line}, and can be run again. ${cause.message}`;
      throw new HindsightError(cause.code, message, { cause });
    });
  }

  /** What to write for a row whose case is stored. */
  private update(stored: Memory, { row, note, memory }: Pending, outcome: Note['outcome']): CheckedNote[] {
    const isNamedByCells = memory.id !== row.case.id;
    // Without its subject, `forget` would no longer find the case.
    const subjectId =
      (isNamedByCells && subjectOf(row.case.facts) === undefined && stored.subjectId) || memory.subjectId;
    const now = { ...memory, subjectId };
    const counted = (kind: keyof Imported, write?: Note): CheckedNote[] => {
      this.counts[kind]++;
      return write ? [checkNote(this.runtime, { ...write, subjectId, at: note.at ?? stored.at, outcome })] : [];
    };
    const hasSameFacts = !this.job.replace && this.isOlderReading(stored, row, memory);
    if (isSame(stored, note, hasSameFacts ? { ...now, facts: stored.facts } : now)) {
      return outcome ? counted('outcomes', note) : counted('unchanged');
    }
    // The cells are the same, so only the flags have changed.
    if (this.job.replace || isNamedByCells) return counted('replaced', note);
    const cure = 'Give it another id, or pass --replace.';
    this.refuse(row.line, `Line ${row.line}: an earlier row or import has its id, with other content. ${cure}`);
    return [];
  }

  /** Whether the stored facts differ only as an older release kept them: as they were written, or with what is now left out. */
  private isOlderReading({ facts: stored = {} }: Memory, row: FileRow, { facts = {} }: Memory): boolean {
    if (stringify(stored) === stringify(facts)) return true;
    const { scope, parts } = this.job;
    const { allows, protects } = this.runtime.category(scope.category);
    const values = readings(row, parts, this.runtime.redactor(scope.tenantId));
    const storedNames = new Set(Object.keys(stored).map(folded));
    const mayStay = (name: string): boolean => (allows(name) || protects(name)) && !Object.values(parts).includes(name);
    return (
      Object.keys(facts).every((name) => storedNames.has(folded(name))) &&
      Object.entries(stored).every(([name, value]) => mayStay(name) && values.get(folded(name))?.includes(plain(value)))
    );
  }

  private refuse(line: number, message: string): void {
    this.counts.bad++;
    this.job.onBadRow(line, message);
  }
}
