import { factKey } from '../../core/input/facts.js';
import type { CaseCount, CaseCountQuery, CaseFilter, CaseQuery, StoredCaseRow } from '../../core/ports/cases.js';
import { comparableValue } from '../../core/records/case-row.js';
import { byTime } from '../../core/records/pages.js';
import { countCases, keepFacts, matches, selectCases } from '../case-queries.js';

/** The rows that have each of some terms. */
interface TermIndex {
  termsOf(row: StoredCaseRow): string[];
  rows: Map<string, Set<StoredCaseRow>>;
}

/** One category's case rows in memory. Each lookup is built when a query first needs it. */
export class CaseIndex {
  private readonly rows = new Map<string, StoredCaseRow>();
  private readonly lookups = new Map<string, TermIndex>();
  /** Cached until a row changes. */
  private oldestFirst?: StoredCaseRow[];

  /** With no row, the key's row is removed. */
  set(key: string, row: StoredCaseRow | undefined): void {
    const before = this.rows.get(key);
    for (const lookup of this.lookups.values()) {
      if (before) remove(lookup, before);
      if (row) add(lookup, row);
    }
    if (row) this.rows.set(key, row);
    else this.rows.delete(key);
    this.oldestFirst = undefined;
  }

  select(query: CaseQuery): StoredCaseRow[] {
    const found = this.lookUp(query);
    if (found) return selectCases(found, { ...query, fact: undefined });
    const { after, limit, withFacts } = query;
    this.oldestFirst ??= [...this.rows.values()].sort(byTime);
    const direction = query.order === 'oldest' ? 1 : -1;
    const page: StoredCaseRow[] = [];
    for (const row of direction === 1 ? this.oldestFirst : this.oldestFirst.toReversed()) {
      if (page.length === limit) break;
      if ((!after || direction * byTime(row, after) > 0) && matches(row, query)) page.push(keepFacts(row, withFacts));
    }
    return page;
  }

  count(query: CaseCountQuery): CaseCount[] {
    return countCases(this.lookUp(query) ?? [...this.rows.values()], { ...query, fact: undefined });
  }

  /** A superset of the rows that pass the filter, with none that fail its `fact`. Undefined where no lookup helps. */
  private lookUp({ fact, subjects, caseKeys, labels }: CaseFilter): StoredCaseRow[] | undefined {
    if (!fact && caseKeys) return this.rowsWith('case', caseKeys, ({ caseKey }) => [caseKey]);
    if (!fact) return subjects && this.rowsWith('subject', subjects, (row) => row.subjects);
    const [name, wanted] = [factKey(fact.name), fact.values.map(comparableValue)];
    const values = ({ facts = {} }: StoredCaseRow): string[] =>
      Object.entries(facts).flatMap(([own, value]) =>
        factKey(own) === name ? [value ?? []].flat().map(comparableValue) : [],
      );
    if (!labels || labels.includes(null)) return this.rowsWith(`fact ${name}`, wanted, values);
    const pairs = (some: string[], all: unknown[]): string[] =>
      some.flatMap((value) => all.map((label) => JSON.stringify([value, label])));
    const everLabelled = (row: StoredCaseRow): string[] =>
      pairs(
        values(row),
        row.outcomes.flatMap(({ label }) => label ?? []),
      );
    return this.rowsWith(`labelled fact ${name}`, pairs(wanted, labels), everLabelled);
  }

  private rowsWith(name: string, terms: readonly string[], termsOf: TermIndex['termsOf']): StoredCaseRow[] {
    let lookup = this.lookups.get(name);
    if (!lookup) {
      lookup = { termsOf, rows: new Map() };
      for (const row of this.rows.values()) add(lookup, row);
      this.lookups.set(name, lookup);
    }
    const found = new Set<StoredCaseRow>();
    for (const term of terms) for (const row of lookup.rows.get(term) ?? []) found.add(row);
    return [...found];
  }
}

function add({ termsOf, rows }: TermIndex, row: StoredCaseRow): void {
  for (const term of termsOf(row)) rows.set(term, (rows.get(term) ?? new Set<StoredCaseRow>()).add(row));
}

function remove({ termsOf, rows }: TermIndex, row: StoredCaseRow): void {
  for (const term of termsOf(row)) {
    rows.get(term)?.delete(row);
    if (rows.get(term)?.size === 0) rows.delete(term);
  }
}
