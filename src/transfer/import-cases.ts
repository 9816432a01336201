import { stringify } from 'safe-stable-stringify';
import type { Case } from '../cases/case.js';
import type { ReadRow } from '../cases/case-reader.js';
import type { Memory, Note } from '../core/domain/memory.js';
import { type CheckedScope, memoryKey, ownersOf } from '../core/domain/scope.js';
import { HindsightError, hasCode } from '../core/errors.js';
import { isRemote } from '../core/ports/forwarding.js';
import { erasuresOf } from '../core/records/markers.js';
import { whole } from '../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';
import { type Runtime, writingScope } from '../core/runtime.js';
import { type CheckedNote, checkNote } from '../memory/note.js';
import { NOTE_CLAIM } from '../memory/records.js';
import { retainImported } from '../memory/retain.js';
import { type Entry, entryOf } from './case-note.js';
import { type Former, formerEntries } from './former-entries.js';
import { groupsOf } from './groups.js';
import { hasOutcome, importOutcome } from './late-outcome.js';

export interface CaseImport {
  scope: { tenantId?: string; category: string };
  dryRun?: boolean;
  /** Lets a row overwrite the stored case of its id. */
  replace?: boolean;
  outcomesOnly?: boolean;
  /** Called once the file has proved usable, so that an unusable one opens no store. */
  onStart?(): Promise<void>;
  onBadRow(line: number, message: string): void;
  onRows(count: number): void;
}

/** Each row is counted once. */
export type Imported = Record<'rows' | 'added' | 'replaced' | 'outcomes' | 'unchanged' | 'erased' | 'bad', number>;

type Pending = CheckedNote & { line: number; note: Note; former?: Note };

/** A local store syncs each group to its disk, and has no limit on a transaction. */
const LOCAL_GROUP = 1000;
const ROW_FAULTS = ['invalid_row', 'invalid_argument', 'limit_exceeded', 'not_found'] as const;

export async function importCases(runtime: Runtime, rows: AsyncIterable<ReadRow>, job: CaseImport): Promise<Imported> {
  const run = new Import(runtime, writingScope(runtime, job.scope), job);
  for await (const group of groupsOf(
    rows,
    (row) => ('case' in row ? (row.case.text?.length ?? 0) : 0),
    isRemote(runtime.store) ? undefined : LOCAL_GROUP,
  )) {
    if (run.counts.rows === 0) await job.onStart?.();
    await run.takeAll(group);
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
    private readonly scope: CheckedScope,
    private readonly job: CaseImport,
  ) {}

  async takeAll(rows: ReadRow[]): Promise<void> {
    const formers = await formerEntries(this.runtime.store, this.scope, rows, (row) => this.entryOf(row));
    for (const row of rows) await this.take(row, formers.get(row));
    await this.flush();
  }

  private async take(row: ReadRow, former?: Former): Promise<void> {
    this.counts.rows++;
    const found = await this.pendingOf(row, former).catch((error: unknown) => {
      if (!hasCode(error, ...ROW_FAULTS)) throw error;
      return `Line ${row.line}: ${error.message}`;
    });
    if (found === undefined) return;
    if (typeof found !== 'string') {
      const key = memoryKey(this.scope, found.memory.id);
      if (this.pending.has(key)) await this.flush();
      this.pending.set(key, found);
    } else if (former?.record && !isLive(former.record)) this.counts.erased++;
    else if (former?.record && 'note' in former.entry && this.holds(former.record, former.entry.note)) {
      this.counts.unchanged++;
    } else this.refuse(row.line, found);
  }

  /** A case to store, or why the row is bad. A late outcome is dealt with here. */
  private async pendingOf(row: ReadRow, former?: Former): Promise<Pending | string | undefined> {
    const formerNote = former && 'note' in former.entry ? former.entry.note : undefined;
    const formerOutcome = former && 'outcome' in former.entry ? former.entry : undefined;
    if (formerOutcome && 'case' in row && (row.case.outcome ?? row.case.facts.correct) === undefined) {
      // The late outcome is a dash, so none is known yet.
      this.counts.unchanged++;
      return;
    }
    // A case whose facts are all dashes is still a case, and a late outcome does not need the cell at fault.
    const isCase = formerNote !== undefined && 'case' in row && (row.case.id ?? row.case.outcome) !== undefined;
    const entry = 'case' in row ? this.entryOf(row.case, isCase) : (formerOutcome ?? row.error.message);
    if (typeof entry === 'string') return entry;
    if ('note' in entry) {
      const note = former?.record && formerNote ? { ...entry.note, id: formerNote.id } : entry.note;
      return { ...checkNote(this.runtime, note), line: row.line, note, former: formerNote };
    }
    if (this.pending.has(memoryKey(this.scope, entry.id))) await this.flush();
    this.counts[await importOutcome(this.runtime, this.scope, entry, this.job.dryRun)]++;
  }

  private entryOf(row: Case, isCase?: boolean): Entry {
    return entryOf(row, this.scope, this.job.outcomesOnly, this.runtime.category(this.scope.category).links, isCase);
  }

  /** Whether the record is the note, as release 0.1.0 would have stored it. */
  private holds(record: StoredRecord, note: Note): boolean {
    try {
      return isLive(record) && isSame(bodyOf<Memory>(record), note, checkNote(this.runtime, note).memory);
    } catch (error) {
      if (hasCode(error, ...ROW_FAULTS)) return false;
      throw error;
    }
  }

  private async flush(): Promise<void> {
    const store = whole(this.runtime.store);
    const [keys, rows] = [[...this.pending.keys()], [...this.pending.values()]];
    this.pending.clear();
    const people = rows.map(({ memory }) => ({ owners: ownersOf(memory) }));
    const [stored, erasures] = await Promise.all([store.get(keys), erasuresOf(store, people)]);
    const notes: CheckedNote[] = [];
    for (const [i, { line, note, memory, outcome, former }] of rows.entries()) {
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
        this.refuse(line, `Line ${line}: its id is a run's. To give the run an outcome, pass --outcomes.`);
      } else {
        const before = bodyOf<Memory>(record);
        const at = note.at === undefined ? before.at : memory.at;
        const fresh = outcome && !hasOutcome(record, outcome) ? note.outcome : undefined;
        if (isSame(before, note, memory)) {
          if (fresh) this.write(notes, { ...note, at }, 'outcomes');
          else this.counts.unchanged++;
        } else if (this.job.replace) this.write(notes, { ...note, at, outcome: fresh }, 'replaced');
        else if (former && this.holds(record, former)) {
          if (fresh) this.write(notes, { ...former, at: before.at, outcome: fresh }, 'outcomes');
          else this.counts.unchanged++;
        } else {
          const cure = 'Give it another id, or pass --replace.';
          this.refuse(line, `Line ${line}: an earlier row or import has its id, with other content. ${cure}`);
        }
      }
    }
    if (this.job.dryRun || notes.length === 0) return;
    await retainImported(this.runtime, notes).catch((cause: unknown) => {
      if (!(cause instanceof HindsightError)) throw cause;
      const message = `The import stopped at line ${rows[0]?.line}, and can be run again. ${cause.message}`;
      throw new HindsightError(cause.code, message, { cause });
    });
  }

  private write(notes: CheckedNote[], note: Note, kind: keyof Imported): void {
    notes.push(checkNote(this.runtime, note));
    this.counts[kind]++;
  }

  private refuse(line: number, message: string): void {
    this.counts.bad++;
    this.job.onBadRow(line, message);
  }
}
