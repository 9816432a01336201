import { type Facts, type FactValue, type Memory, NO_TEXT } from '../core/domain/memory.js';
import { type CheckedScope, memoriesTag } from '../core/domain/scope.js';
import { digest } from '../core/records/digest.js';
import { pagesOf, whole } from '../core/records/pages.js';
import { bodyOf, isLive } from '../core/records/record.js';
import type { Category, Redactor, Runtime } from '../core/runtime.js';
import { folded } from '../memory/fact-filter.js';
import { labelOf } from '../memory/outcome-event.js';
import type { FileRow } from './reading/case-reader.js';

/** Releases up to 0.2.0 named a row without an id by what they had read in it, which depended on the flags. */
const OLDER_ID = /^row-[^-]+$/;
const PAGE = 500;

/** The columns that flags gave a part to, as in `{ outcome: 'loan_status' }`. */
export type Parts = Record<string, string | undefined>;

type OlderRow = Pick<Memory, 'id' | 'text' | 'subjectId'> & {
  at?: string;
  facts: Map<string, string>;
  words: string[];
};

/** By column: a cell as it is written and, last, as it is read. */
function readings({ case: read, cells }: FileRow, parts: Parts, redact: Redactor): Map<string, string[]> {
  const found = new Map<string, string[]>();
  const add = (name: string, value: FactValue | undefined): void => {
    if (value !== undefined) found.set(folded(name), [...(found.get(folded(name)) ?? []), plain(redact(value))]);
  };
  for (const [name, cell] of cells) add(name, cell);
  for (const [name, value] of Object.entries({ ...read.facts, at: read.at, outcome: read.outcome })) {
    add(parts[name] ?? name, value);
  }
  return found;
}

function plain(value: FactValue): string {
  // A date is stored with its time in `at`, and without in a fact.
  return String(value)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/t00:00:00\.000z$/, '');
}

/** Whether stored facts differ from a row's only as an older release kept them: as written, or with what is now left out. */
export function isOlderReading(
  stored: Facts,
  row: FileRow & { kept: Facts },
  { parts, category, redact }: { parts: Parts; category: Category; redact: Redactor },
): boolean {
  const values = readings(row, parts, redact);
  const storedNames = new Set(Object.keys(stored).map(folded));
  const mayStay = (name: string): boolean =>
    (category.allows(name) || category.protects(name)) && !Object.values(parts).includes(name);
  return (
    Object.keys(row.kept).every((name) => storedNames.has(folded(name))) &&
    Object.entries(stored).every(([name, value]) => mayStay(name) && values.get(folded(name))?.includes(plain(value)))
  );
}

/** Equal for all ways to read a cell, such as "83.70%" and 83.7. It only narrows the search. */
function rough(value = ''): string {
  if (/\d/.test(value)) return value.replace(/\D/g, '').replace(/^0+/, '').slice(0, 20).padEnd(20, '0');
  return folded(value);
}

/** The rows without ids that an older release stored. A file's row is one of them if it has every value that was stored. */
export class OlderRows {
  private readonly groups = new Map<string, OlderRow[]>();
  /** The facts that all of them have. */
  private readonly shared: string[];
  private readonly allHaveText: boolean;
  private readonly subjects: Set<string>;

  private constructor(
    rows: OlderRow[],
    private readonly parts: Parts,
    private readonly redact: Redactor,
  ) {
    this.shared = [...(rows[0]?.facts.keys() ?? [])].filter((name) => rows.every(({ facts }) => facts.has(name)));
    this.allHaveText = rows.every(({ text }) => text !== NO_TEXT);
    this.subjects = new Set(rows.flatMap(({ subjectId }) => subjectId ?? []));
    // A row is offered the fullest first, or it could take one that lacks a value which it has.
    for (const row of rows.sort((a, b) => b.facts.size - a.facts.size)) {
      const key = this.groupKey(row.text, (name) => row.facts.get(name));
      this.groups.get(key)?.push(row) ?? this.groups.set(key, [row]);
    }
  }

  /** Those that may have come from a file with these columns. `pages` limits the search to the oldest memories. */
  static async load(
    runtime: Runtime,
    scope: CheckedScope,
    file: { columns: readonly string[]; parts: Parts },
    pages = Number.POSITIVE_INFINITY,
  ): Promise<OlderRows | undefined> {
    const columns = new Set([...file.columns, ...Object.values(file.parts)].map((name) => folded(name ?? '')));
    const query = { tag: memoriesTag(scope.tenantId, scope.category), limit: PAGE, order: 'oldest' as const };
    const rows: OlderRow[] = [];
    let read = 0;
    for await (const page of pagesOf(whole(runtime.store), query)) {
      for (const record of page.filter(isLive)) {
        const memory = bodyOf<Memory>(record);
        if (!OLDER_ID.test(memory.id) || memory.userId !== undefined) continue;
        const { id, text, subjectId, decision } = memory;
        const label = record.events?.[0] && labelOf(record.events[0]);
        const facts = new Map(Object.entries(memory.facts ?? {}).map(([name, value]) => [folded(name), plain(value)]));
        if (![...facts.keys()].every((name) => columns.has(name))) continue;
        const words = [subjectId, decision, label].flatMap((word) => (word ? plain(word) : []));
        rows.push({ id, text, subjectId, facts, words, at: memory.undated ? undefined : memory.at });
      }
      if (++read >= pages && rows.length === 0) break;
    }
    return rows.length > 0 ? new OlderRows(rows, file.parts, runtime.redactor(scope.tenantId)) : undefined;
  }

  /** The id of the stored row that this one is, if any. Each is given out once, so equal rows all count. */
  take(row: FileRow): string | undefined {
    const values = readings(row, this.parts, this.redact);
    const all = new Set([...values.values()].flat());
    const text = this.redact(row.case.text ?? NO_TEXT);
    const group = this.groups.get(this.groupKey(text, (name) => values.get(name)?.at(-1))) ?? [];
    const dateColumn = folded(this.parts.at ?? 'at');
    const index = group.findIndex(
      (stored) =>
        [...stored.facts].every(([name, value]) => values.get(name)?.includes(value)) &&
        stored.words.every((word) => all.has(word)) &&
        (stored.text === NO_TEXT || all.has(plain(stored.text))) &&
        (!stored.at || !row.case.at || stored.at === row.case.at || stored.facts.has(dateColumn)),
    );
    return index < 0 ? undefined : group.splice(index, 1)[0]?.id;
  }

  /** The column that the older import took its subjects from, judging by some rows. */
  subjectColumn(rows: readonly FileRow[]): string | undefined {
    const hits = new Map<string, number>();
    for (const [name, cell] of rows.flatMap(({ cells }) => cells)) {
      if (this.subjects.has(String(cell)) && !this.shared.includes(folded(name)))
        hits.set(name, (hits.get(name) ?? 0) + 1);
    }
    const [name, count = 0] = [...hits].sort(([, a], [, b]) => b - a)[0] ?? [];
    return count * 2 >= rows.length ? name : undefined;
  }

  private groupKey(text: string, valueOfFact: (name: string) => string | undefined): string {
    return digest(this.allHaveText ? text : '', ...this.shared.map((name) => rough(valueOfFact(name))));
  }
}
