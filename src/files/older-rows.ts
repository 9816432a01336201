import { greatest } from 'd3-array';
import { type Facts, type FactValue, type Memory, NO_TEXT } from '../core/domain/memory.js';
import { type CheckedScope, memoriesTag } from '../core/domain/scope.js';
import { digest } from '../core/records/digest.js';
import { pagesOf, strictReader } from '../core/records/pages.js';
import { bodyOf, isLive } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { folded } from '../memory/fact-filter.js';
import { labelOf } from '../memory/outcome-event.js';
import type { FileRow } from './reading/case-reader.js';
import type { CaseFile } from './reading/read-cases.js';

/** Releases up to 0.2.0 named a row without an id by what they had read in it, which depended on the flags. */
const OLDER_ID = /^row-[^-]+$/;
const PAGE = 500;

/** `words` are its subject, its decision and its first label. */
type OlderRow = { id: string; text: string; at?: string; facts: Map<string, string>; words: string[] };

/** Recognises a file's rows among those that an older release stored, which read some cells otherwise. */
export class OlderRows {
  /** The column that the older import took its subjects from. */
  subjectColumn?: string;
  /** Those without ids, by what they have in the `shared` facts. */
  private readonly groups = new Map<string, OlderRow[]>();
  /** The facts that all of them have. */
  private shared: string[] = [];
  private allHaveText = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly scope: CheckedScope,
    private readonly file: CaseFile,
  ) {}

  /** Reads the rows without ids that may have come from this file, and says whether there are any. */
  async load(sample: readonly FileRow[], factNames: readonly string[]): Promise<boolean> {
    const columns = new Set([...this.file.columns, ...factNames].map(folded));
    const query = { tag: memoriesTag(this.scope.tenantId, this.scope.category), limit: PAGE, order: 'oldest' as const };
    const rows: OlderRow[] = [];
    const subjects = new Set<string>();
    for await (const page of pagesOf(strictReader(this.runtime.store), query)) {
      for (const record of page.filter(isLive)) {
        const { id, text, userId, subjectId, decision, undated, at, ...memory } = bodyOf<Memory>(record);
        if (!OLDER_ID.test(id) || userId !== undefined) continue;
        const facts = new Map(Object.entries(memory.facts ?? {}).map(([name, value]) => [folded(name), plain(value)]));
        if (![...facts.keys()].every((name) => columns.has(name))) continue;
        const label = record.events?.[0] && labelOf(record.events[0]);
        const words = [subjectId, decision, label].flatMap((word) => plain(word ?? '') || []);
        rows.push({ id, text, facts, words, at: undated ? undefined : at });
        for (const subject of [subjectId ?? []].flat()) subjects.add(subject);
      }
      // A daily file with ids must not cost a read of the whole category.
      if (rows.length === 0 && sample.every((row) => row.case.id !== undefined)) break;
    }
    this.shared = [...(rows[0]?.facts.keys() ?? [])].filter((name) => rows.every(({ facts }) => facts.has(name)));
    this.allHaveText = rows.every(({ text }) => text !== NO_TEXT);
    // A row is offered the fullest first, or it could take one that lacks a value which it has.
    for (const row of rows.sort((a, b) => b.facts.size - a.facts.size)) {
      const key = this.groupKey(row.text, (name) => row.facts.get(name));
      this.groups.get(key)?.push(row) ?? this.groups.set(key, [row]);
    }
    const subjectCells = (column: string): number =>
      sample.filter(({ cells }) => cells.some(([name, cell]) => name === column && subjects.has(String(cell)))).length;
    const others = subjects.size > 0 ? this.file.columns.filter((name) => !this.shared.includes(folded(name))) : [];
    const likeliest = greatest(others, subjectCells);
    if (likeliest && subjectCells(likeliest) * 2 >= sample.length) this.subjectColumn = likeliest;
    return rows.length > 0;
  }

  /** The id of a loaded row whose every value this one has. Each is given out once, so equal rows all count. */
  take(row: FileRow): string | undefined {
    const values = this.readings(row);
    const all = new Set([...values.values()].flat());
    const text = this.runtime.redactor(this.scope.tenantId)(row.case.text ?? NO_TEXT);
    const group = this.groups.get(this.groupKey(text, (name) => values.get(name)?.at(-1))) ?? [];
    const dateColumn = folded(this.file.parts.get('at') ?? 'at');
    const index = group.findIndex(
      (stored) =>
        [...stored.facts].every(([name, value]) => values.get(name)?.includes(value)) &&
        stored.words.every((word) => all.has(word)) &&
        (stored.text === NO_TEXT || all.has(plain(stored.text))) &&
        (!stored.at || !row.case.at || stored.at === row.case.at || stored.facts.has(dateColumn)),
    );
    return index < 0 ? undefined : group.splice(index, 1)[0]?.id;
  }

  /** Whether stored facts differ from a row's only as an older release kept them: as written, or with what is now left out. */
  hasSameFacts(stored: Facts, row: FileRow, kept: Facts): boolean {
    const { allows, protects } = this.runtime.category(this.scope.category);
    const [values, parts] = [this.readings(row), [...this.file.parts.values()]];
    const storedNames = new Set(Object.keys(stored).map(folded));
    const mayStay = (name: string): boolean => (allows(name) || protects(name)) && !parts.includes(name);
    return (
      Object.keys(kept).every((name) => storedNames.has(folded(name))) &&
      Object.entries(stored).every(([name, value]) => mayStay(name) && values.get(folded(name))?.includes(plain(value)))
    );
  }

  /** By column: a cell as it is written and, last, as it is read. */
  private readings({ case: read, cells }: FileRow): Map<string, string[]> {
    const redact = this.runtime.redactor(this.scope.tenantId);
    const found = new Map<string, string[]>();
    const add = (name: string, value: FactValue | undefined): void => {
      if (value !== undefined) found.set(folded(name), [...(found.get(folded(name)) ?? []), plain(redact(value))]);
    };
    for (const [name, cell] of cells) add(name, cell);
    for (const [name, value] of Object.entries({ ...read.facts, at: read.at, outcome: read.outcome })) {
      add(this.file.parts.get(name) ?? name, value);
    }
    return found;
  }

  private groupKey(text: string, valueOfFact: (name: string) => string | undefined): string {
    return digest(this.allHaveText ? text : '', ...this.shared.map((name) => rough(valueOfFact(name))));
  }
}

/** A date is stored with its time in `at`, and without in a fact. */
function plain(value: FactValue): string {
  const text = String(value).normalize('NFKC').toLowerCase();
  return text.replace(/t00:00:00\.000z$/, '');
}

/** Equal for all ways to read a cell, such as "83.70%" and 83.7. It only narrows the search. */
function rough(value = ''): string {
  if (/\d/.test(value)) return value.replace(/\D/g, '').replace(/^0+/, '').slice(0, 20).padEnd(20, '0');
  return folded(value);
}
