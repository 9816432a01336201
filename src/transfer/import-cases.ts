import { stringify } from 'safe-stable-stringify';
import type { CaseRow } from '../cases/read-cases.js';
import type { Memory, Note } from '../core/domain/memory.js';
import { type CheckedScope, memoryKey, ownersOf } from '../core/domain/scope.js';
import { HindsightError, hasCode } from '../core/errors.js';
import { erasuresOf } from '../core/records/markers.js';
import { whole } from '../core/records/pages.js';
import { bodyOf, isLive } from '../core/records/record.js';
import { type Runtime, writingScope } from '../core/runtime.js';
import { type CheckedNote, checkNote } from '../memory/note.js';
import { NOTE_CLAIM } from '../memory/records.js';
import { retainMany } from '../memory/retain.js';
import { entryOf } from './case-note.js';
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

type Pending = CheckedNote & { line: number; note: Note };

export async function importCases(runtime: Runtime, rows: AsyncIterable<CaseRow>, job: CaseImport): Promise<Imported> {
  const run = new Import(runtime, writingScope(runtime, job.scope), job);
  for await (const group of groupsOf(rows, (row) => ('case' in row ? (row.case.text?.length ?? 0) : 0))) {
    if (run.counts.rows === 0) await job.onStart?.();
    for (const row of group) await run.take(row);
    await run.flush();
    job.onRows(group.length);
  }
  return run.counts;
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

  async take(row: CaseRow): Promise<void> {
    const { runtime, scope, job, pending } = this;
    this.counts.rows++;
    if ('error' in row) return this.refuse(row.line, row.error.message);
    let next: Pending;
    try {
      const entry = entryOf(row.case, scope, job.outcomesOnly, runtime.category(scope.category).links);
      if (!('note' in entry)) {
        if (pending.has(memoryKey(scope, entry.id))) await this.flush();
        this.counts[await importOutcome(runtime, scope, entry, job.dryRun)]++;
        return;
      }
      next = { ...checkNote(runtime, entry.note), line: row.line, note: entry.note };
    } catch (error) {
      if (!hasCode(error, 'invalid_row', 'invalid_argument', 'limit_exceeded', 'not_found')) throw error;
      return this.refuse(row.line, `Line ${row.line}: ${error.message}`);
    }
    const key = memoryKey(scope, next.memory.id);
    if (pending.has(key)) await this.flush();
    pending.set(key, next);
  }

  async flush(): Promise<void> {
    const store = whole(this.runtime.store);
    const [keys, rows] = [[...this.pending.keys()], [...this.pending.values()]];
    this.pending.clear();
    const people = rows.map(({ memory }) => ({ owners: ownersOf(memory) }));
    const [stored, erasures] = await Promise.all([store.get(keys), erasuresOf(store, people)]);
    const notes: Note[] = [];
    for (const [i, { line, note, memory, outcome }] of rows.entries()) {
      const record = stored[i];
      // Only a case that is dated after an erasure can be news of its person.
      const isErased = erasures.some(
        ({ owner, at }) => people[i]?.owners.includes(owner) && (note.at === undefined || Date.parse(memory.at) <= at),
      );
      if (record ? !isLive(record) : isErased) this.counts.erased++;
      else if (!isLive(record)) this.write(notes, note, 'added');
      else if (record.claim !== NOTE_CLAIM) {
        this.refuse(line, `Line ${line}: its id is a run's. To give the run an outcome, pass --outcomes.`);
      } else {
        const before = bodyOf<Memory>(record);
        const at = note.at === undefined ? before.at : memory.at;
        const fresh = outcome && !hasOutcome(record, outcome) ? note.outcome : undefined;
        if (stringify({ ...memory, at, undated: before.undated }) === stringify(before)) {
          if (fresh) this.write(notes, { ...note, at }, 'outcomes');
          else this.counts.unchanged++;
        } else if (this.job.replace) this.write(notes, { ...note, at, outcome: fresh }, 'replaced');
        else {
          const cure = 'Give it another id, or pass --replace.';
          this.refuse(line, `Line ${line}: an earlier row or import has its id, with other content. ${cure}`);
        }
      }
    }
    if (this.job.dryRun || notes.length === 0) return;
    await retainMany(this.runtime, notes).catch((cause: unknown) => {
      if (!(cause instanceof HindsightError)) throw cause;
      const message = `The import stopped at line ${rows[0]?.line}, and can be run again. ${cause.message}`;
      throw new HindsightError(cause.code, message, { cause });
    });
  }

  private write(notes: Note[], note: Note, kind: keyof Imported): void {
    notes.push(note);
    this.counts[kind]++;
  }

  private refuse(line: number, message: string): void {
    this.counts.bad++;
    this.job.onBadRow(line, message);
  }
}
