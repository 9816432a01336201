import { stringify } from 'safe-stable-stringify';
import type { Facts, Memory, NestedFacts, Note } from '../core/domain/memory.js';
import { memoryKey, ownersOf } from '../core/domain/scope.js';
import { HindsightError, hasCode } from '../core/errors.js';
import { factsFromCells } from '../core/input/fact-cells.js';
import { isRemote } from '../core/ports/forwarding.js';
import { readErasures } from '../core/records/markers.js';
import { strictReader } from '../core/records/pages.js';
import { isLive, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { factsWhere } from '../memory/fact-filter.js';
import { type CheckedNote, checkNote } from '../memory/note.js';
import { memoryOf, NOTE_CLAIM } from '../memory/records.js';
import { retainImported } from '../memory/retain.js';
import { type EntryOptions, toEntry } from './case-note.js';
import { hasOutcome, importOutcome } from './late-outcome.js';
import { OlderRows } from './older-rows.js';
import type { FileRow } from './reading/case-reader.js';
import type { CaseFile } from './reading/read-cases.js';
import { type BadRow, badRow, subjectOf } from './reading/rows.js';
import { type RowName, RowNames } from './row-names.js';
import type { FileSurvey } from './survey-file.js';

interface CaseImport extends EntryOptions {
  survey: FileSurvey;
  dryRun?: boolean;
  /** Lets a row overwrite the stored case with its id. */
  replace?: boolean;
  onBadRow(line: number, message: string): void;
  onProgress(done: number, total: number): void;
}

/** Each row is counted once. */
type Imported = Record<'rows' | 'added' | 'replaced' | 'outcomes' | 'unchanged' | 'erased' | 'bad', number>;

type Pending = { row: FileRow; note: Note; checked: CheckedNote };

/** A local store rewrites much of each index with every group, and makes other writers wait meanwhile. */
const LOCAL_GROUP = 1000;

export async function importCases(runtime: Runtime, file: CaseFile, job: CaseImport): Promise<Imported> {
  const older = new OlderRows(runtime, job.scope, file);
  const [run, names] = [new Import(runtime, job, older), new RowNames(runtime.store, job.scope, older)];
  const factNames = job.survey.columns.map(({ fact }) => fact);
  const needsName = (row: FileRow): boolean => !job.outcomesOnly && (row.case.id === undefined || file.parts.has('id'));
  for await (const rows of file.groups(isRemote(runtime.store) ? undefined : LOCAL_GROUP)) {
    const named = await names.of(rows.filter((row) => 'case' in row).filter(needsName), factNames);
    for (const row of rows) {
      if ('error' in row) run.refuse(row);
      else await run.take(row, named.get(row));
    }
    await run.flush();
    run.counts.rows += rows.length;
    job.onProgress(run.counts.rows, file.count);
  }
  return run.counts;
}

class Import {
  readonly counts: Imported = { rows: 0, added: 0, replaced: 0, outcomes: 0, unchanged: 0, erased: 0, bad: 0 };
  /** By key. */
  private readonly pending = new Map<string, Pending>();

  constructor(
    private readonly runtime: Runtime,
    private readonly job: CaseImport,
    private readonly older: OlderRows,
  ) {}

  /** Keeps a case for the next flush, or records a late outcome at once. */
  async take(row: FileRow, name?: RowName): Promise<void> {
    const { scope, dryRun } = this.job;
    const { note: read, outcome, problem } = toEntry(row, this.runtime.category(scope.category), this.job);
    if (problem) return this.refuse(badRow(row.line, problem));
    const id = (read && name?.id) ?? row.case.id ?? '';
    const key = memoryKey(scope, id);
    if (this.pending.has(key)) await this.flush();
    try {
      if (read) {
        const subjectId = subjectOf(row.case.facts) ?? name?.subjectId ?? read.subjectId;
        const note = { ...read, id, subjectId, facts: read.facts && (await this.keptFacts(read.facts, row)) };
        this.pending.set(key, { checked: checkNote(this.runtime, note), row, note });
      } else this.counts[outcome ? await importOutcome(this.runtime, scope, id, outcome, dryRun) : 'unchanged']++;
    } catch (error) {
      if (!hasCode(error, 'invalid_argument', 'limit_exceeded', 'not_found')) throw error;
      this.refuse(badRow(row.line, error.message));
    }
  }

  private async keptFacts(all: Facts, { renamed, paths }: FileRow): Promise<NestedFacts> {
    const { facts: schema, allows } = this.runtime.category(this.job.scope.category);
    const { rowNumbers } = this.job.survey;
    const isDropped = (name: string): boolean =>
      rowNumbers.includes(name) || !allows(paths?.get(name)?.join('.') ?? name);
    if (schema) return factsFromCells(schema, all, Object.fromEntries(renamed), isDropped);
    // The category drops a flat fact by itself, and reports a setting that names none.
    const isDroppedHere = (name: string): boolean => (paths?.has(name) ? isDropped(name) : rowNumbers.includes(name));
    return paths || rowNumbers.length > 0 ? factsWhere(all, (name) => !isDroppedHere(name)) : all;
  }

  async flush(): Promise<void> {
    const store = strictReader(this.runtime.store);
    const [keys, rows] = [[...this.pending.keys()], [...this.pending.values()]];
    this.pending.clear();
    const people = rows.map(({ checked }) => ({ owners: ownersOf(checked.memory) }));
    const [stored, erasures] = await Promise.all([store.get(keys), readErasures(store, people)]);
    const notes: CheckedNote[] = [];
    for (const [i, pending] of rows.entries()) {
      const { note, checked } = pending;
      const record = stored[i];
      // Only a case that is dated after its person's erasure may be imported.
      const caseTime = note.at === undefined ? Number.NEGATIVE_INFINITY : Date.parse(checked.memory.at);
      const isErased = erasures.some(({ owner, at }) => people[i]?.owners.includes(owner) && caseTime <= at);
      if (record ? !isLive(record) : isErased) this.counts.erased++;
      else if (isLive(record)) notes.push(...this.update(record, pending));
      else {
        // It is known to replace nothing, so it is not read again.
        notes.push({ ...checked, named: false });
        this.counts.added++;
      }
    }
    if (this.job.dryRun || notes.length === 0) return;
    await retainImported(this.runtime, notes).catch((cause: unknown) => {
      if (!(cause instanceof HindsightError)) throw cause;
      const message = `The import stopped at line ${rows[0]?.row.line}, and can be run again. ${cause.message}`;
      throw new HindsightError(cause.code, message, { cause });
    });
  }

  /** What to write for a row whose id is stored. */
  private update(record: StoredRecord & { body: string }, { row, note, checked }: Pending): CheckedNote[] {
    if (record.claim !== NOTE_CLAIM) {
      this.refuse(badRow(row.line, "its id is a run's. To give the run an outcome, pass --outcomes."));
      return [];
    }
    const { replace } = this.job;
    // A row is compared with what was imported, whatever a person has decided since.
    const stored = memoryOf({ ...record, events: [] }, Number.NEGATIVE_INFINITY);
    const isNamedByCells = stored.id !== row.case.id;
    // Without its subject, `forget` would no longer find the case.
    const subjectId = (isNamedByCells && subjectOf(row.case.facts) === undefined && stored.subjectId) || note.subjectId;
    // An undated case has the date of its first import.
    const at = note.at === undefined ? stored.at : checked.memory.at;
    const now: Memory = { ...checked.memory, subjectId, at, undated: stored.undated };
    const differsInFactsAlone = (): boolean => stringify({ ...now, facts: stored.facts }) === stringify(stored);
    const isSame =
      stringify(now) === stringify(stored) ||
      (!replace && differsInFactsAlone() && this.older.hasSameFacts(stored.facts ?? {}, row, now.facts ?? {}));
    // A row that is named by its cells can differ only by the flags.
    if (!isSame && !replace && !isNamedByCells) {
      const cure = 'Give it another id, or pass --replace.';
      this.refuse(badRow(row.line, `an earlier row or import has its id, with other content. ${cure}`));
      return [];
    }
    const outcome = checked.outcome && !hasOutcome(record, checked.outcome) ? note.outcome : undefined;
    this.counts[isSame ? (outcome ? 'outcomes' : 'unchanged') : 'replaced']++;
    return isSame && !outcome ? [] : [checkNote(this.runtime, { ...note, subjectId, at, outcome })];
  }

  refuse({ line, error }: BadRow): void {
    this.counts.bad++;
    this.job.onBadRow(line, error.message);
  }
}
