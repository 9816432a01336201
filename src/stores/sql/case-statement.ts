import type { CaseFilter } from '../../core/ports/cases.js';
import { valueKey } from '../../core/records/case-row.js';
import { labelHint, SEVERAL_LABELS, toColumn } from './case-columns.js';
import type { Dialect, SqlValue } from './database.js';

/** Both ends are included. */
export interface TimeRange {
  since: number;
  until: number;
}

/** The leading columns of the one index that serves a filter, with the values to look up. `at` comes next in it. */
export type IndexPath = Record<string, string[]>;

/** In a path, a placeholder for the one value that a search of `firstRows` is made for. */
const EACH: string[] = [];

const LATEST = Number.MAX_SAFE_INTEGER;

const byPerson = (row: string): string => `(${row}.decided_by = 'person') IS TRUE`;

export function rangeOf({ since = -LATEST, until = LATEST }: Partial<TimeRange>): TimeRange {
  return { since: Math.ceil(Math.max(since, -LATEST)), until: Math.floor(Math.min(until, LATEST)) };
}

/** The lists of digests in `case_links` that a filter asks for. A case must have one of each list. */
function linkLists({ category, fact, subjects }: CaseFilter): string[][] {
  const values = fact?.values.map((value) => valueKey(category, fact.name, value));
  return [values, subjects].flatMap((list) => (list ? [[...new Set(list)]] : []));
}

function indexPath({ caseKeys, labels, partitions, category }: CaseFilter, [value]: string[][]): IndexPath {
  const labelled = labels?.every((label) => label !== null) && {
    label_hint: [...new Set(labels.map(labelHint)), SEVERAL_LABELS],
  };
  if (caseKeys) return { case_key: caseKeys };
  if (value) return { value, ...labelled };
  return partitions && !labelled ? { part: partitions } : { category_key: [category], ...labelled };
}

/** Builds the SQL of one statement about the cases that pass a filter, and collects its parameters. */
export class CaseStatement {
  readonly values: SqlValue[] = [];
  readonly links: string[][];
  readonly path: IndexPath;

  constructor(
    private readonly dialect: Dialect,
    private readonly filter: CaseFilter,
  ) {
    this.links = linkLists(filter);
    this.path = indexPath(filter, this.links);
  }

  bind(value: SqlValue): string {
    return `$${this.values.push(value)}`;
  }

  private between(row: string, { since, until }: TimeRange): string {
    return `${row}.at BETWEEN ${this.bind(since)} AND ${this.bind(until)}`;
  }

  /** The index's own entries, as `row`. */
  entries(row: string, path: IndexPath, range: TimeRange): string {
    const keys = Object.entries(path).map(([column, list]) =>
      list === EACH ? `${row}.${column} = each_${column}.value` : this.isIn(`${row}.${column}`, list),
    );
    return `${this.dialect.schema}${path.value ? 'case_links' : 'cases'} ${row} WHERE ${keys.join(' AND ')} AND ${this.between(row, range)}`;
  }

  /** The matching cases as `c`, found through `case_links` as `i` where the path leads there. It ends in a condition. */
  matching(path: IndexPath, range: TimeRange): string {
    const { schema, id } = this.dialect;
    const rest = this.passes('c', this.links.slice(path.value ? 1 : 0));
    if (!path.value) return `${this.entries('c', path, range)} AND ${rest}`;
    // A case can have several of the values. SQLite keeps the order of a CROSS JOIN.
    const once = path.value.length > 1 ? 'DISTINCT' : '';
    return `(SELECT ${once} ${id}, at, revision FROM ${this.entries('i', path, range)}) i CROSS JOIN ${schema}cases c WHERE c.${id} = i.${id} AND ${rest}`;
  }

  /**
   * A query for the id, `at` and `revision` of the first rows of `from`, which calls them `row`. An index is in order of
   * time only under one value, so each value of the path gets a search of its own that stops at the limit.
   */
  firstRows(row: string, from: (one: IndexPath) => string, direction: string, limit: number): string {
    const { path } = this;
    const { id, each, lateral } = this.dialect;
    const most = this.bind(limit);
    const first = (alias: string, source: string): string =>
      `${alias}.${id}, ${alias}.at, ${alias}.revision FROM ${source} ORDER BY ${alias}.at ${direction}, ${alias}.revision ${direction} LIMIT ${most}`;
    const several = Object.entries(path).filter(([, list]) => list.length > 1);
    const search = `SELECT ${first(row, from({ ...path, ...Object.fromEntries(several.map(([column]) => [column, EACH])) }))}`;
    if (several.length === 0) return search;
    const tables = several.map(([column, list]) => each(this.bind(list), `each_${column}`));
    return `SELECT DISTINCT ${first('found', lateral(tables, search))}`;
  }

  /** Whether `c` represents its case among the matching rows: see `outranksInCase`. */
  stands(): string {
    return this.isFirst(
      (row) =>
        `CASE WHEN ${this.outcome(row, 'label')} IS NULL THEN -1e300 ELSE ${this.outcome(row, 'at')} END, ${byPerson(row)}`,
    );
  }

  /** Whether `c` has its case's final decision among the matching rows: see `finalRows`. */
  isFinal(): string {
    return this.isFirst((row) => `${byPerson(row)}, ${row}.decision IS NOT NULL`);
  }

  /** Whether no matching row of the case is ahead of `c`, by some columns and then by time. */
  private isFirst(columns: (row: string) => string): string {
    const { schema, id } = this.dialect;
    const rank = (row: string): string => `(${columns(row)}, ${row}.at, ${row}.revision, ${row}.${id})`;
    return `(c.case_key = c.key OR NOT EXISTS (SELECT 1 FROM ${schema}cases o WHERE o.case_key = c.case_key AND o.${id} <> c.${id}
      AND (o.part = c.part AND ${this.between('o', rangeOf(this.filter))} AND ${rank('o')} > ${rank('c')}) IS TRUE
      AND ${this.passes('o', this.links)}))`;
  }

  /** A field of a row's outcome, as far as it was known by the filter's time. */
  outcome(row: string, field: 'label' | 'correct' | 'at'): string {
    const { knownBy = LATEST } = this.filter;
    const latest = `${row}.${field === 'at' ? 'outcome_at' : field}`;
    if (knownBy >= LATEST) return latest;
    const time = this.bind(Math.max(knownBy, -LATEST));
    return `CASE WHEN ${row}.outcome_at > ${time} THEN ${this.dialect.outcomeAt(`${row}.outcomes`, field, time)} ELSE ${latest} END`;
  }

  /** Neither database looks for an index inside `IS TRUE`, so the path holds whatever their statistics say. */
  private passes(row: string, links: string[][]): string {
    const { schema, id } = this.dialect;
    const { category, partitions, kinds, undated, decisions, labels } = this.filter;
    const conditions = [
      `${row}.category_key = ${this.bind(category)}`,
      partitions && this.isIn(`${row}.part`, partitions),
      kinds && this.isIn(`${row}.kind`, kinds),
      undated !== undefined && `${row}.undated = ${this.bind(undated)}`,
      decisions && this.isAmong(`${row}.decision`, decisions),
      labels && this.isAmong(this.outcome(row, 'label'), labels),
      ...links.map(
        (values) => `EXISTS (SELECT 1 FROM ${schema}case_links l WHERE ${this.isIn('l.value', values)}
          AND l.at = ${row}.at AND l.revision = ${row}.revision AND l.${id} = ${row}.${id})`,
      ),
    ];
    return `(${conditions.filter(Boolean).join(' AND ')}) IS TRUE`;
  }

  private isAmong(expression: string, words: (string | null)[]): string {
    const given = words.flatMap((word) => (word === null ? [] : toColumn(word)));
    return `(${this.isIn(expression, given)}${words.includes(null) ? ` OR ${expression} IS NULL` : ''})`;
  }

  private isIn(expression: string, list: string[]): string {
    return list.length === 1
      ? `${expression} = ${this.bind(list.join())}`
      : this.dialect.isIn(expression, this.bind(list));
  }
}
