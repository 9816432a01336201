import type { CaseFilter, CaseQuery, StoredCaseRow } from '../../core/ports/cases.js';
import { outcomeAt, valueKey } from '../../core/records/case-row.js';
import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { keepFacts } from '../case-queries.js';

/** A longer row is stored in part, and read from its record where the rest is needed. */
const ROW_BYTES = 2048;

type Place = Pick<StoredCaseRow, 'at' | 'revision'>;

/** A row as documents hold it: whole, with `onlyFacts` of these names, or as a stub. */
export type PackedRow =
  (StoredCaseRow & { onlyFacts?: string[] }) | (Place & Pick<StoredCaseRow, 'key' | 'undated'> & { stub: true });

/** The rows that are counted together. */
export interface Cell extends Pick<StoredCaseRow, 'partition' | 'kind' | 'undated' | 'decision'> {
  label?: string;
  correct?: boolean;
  /** False where another row of the partition represents the case. */
  stands: boolean;
}

/** A wide row keeps the facts that a link's history reads. */
export function packRow(row: StoredCaseRow, { links = [], amountFact }: Partial<StoredRecord> = {}): PackedRow {
  const fits = (form: PackedRow): boolean => Buffer.byteLength(JSON.stringify(form)) <= ROW_BYTES;
  if (fits(row)) return row;
  const forms = [links.concat(amountFact ?? []), []].map((onlyFacts) => ({ ...keepFacts(row, onlyFacts), onlyFacts }));
  const { key, at, revision, undated } = row;
  return forms.find(fits) ?? { key, at, revision, undated, stub: true };
}

/** Whether a row was stored with all that the query needs of it. */
export function suffices(row: PackedRow, { fact, withFacts }: CaseQuery): row is StoredCaseRow {
  if ('stub' in row) return false;
  const { onlyFacts } = row;
  if (!onlyFacts) return true;
  return withFacts !== true && [withFacts || [], fact?.name ?? []].flat().every((name) => onlyFacts.includes(name));
}

/** Text that sorts as `at`, then `revision`, do. */
export function sortKey({ at, revision }: Place): string {
  const shifted = BigInt(Math.floor(Math.min(Math.max(at, -1e16), 1e16))) + 10n ** 16n;
  return `${String(shifted).padStart(17, '0')}${revision}`;
}

/** A range of sort keys. Neither end is included. */
export interface SortKeyRange {
  low: string;
  high: string;
}

export function querySpan({ since = -Infinity, until = Infinity, after, order }: Partial<CaseQuery>): SortKeyRange {
  const [low, high] = [sortKey({ at: Math.ceil(since), revision: '' }), sortKey({ at: until, revision: '~' })];
  const cursor = after && sortKey(after);
  if (cursor && order === 'newest' && cursor < high) return { low, high: cursor };
  return cursor && order === 'oldest' && cursor > low ? { low: cursor, high } : { low, high };
}

/** The digests of a row's fact values, or of those of the named facts. */
export function valueKeys({ category, facts = {} }: StoredCaseRow, only?: (name: string) => boolean): string[] {
  return Object.entries(facts)
    .filter(([name]) => only?.(name) ?? true)
    .flatMap(([name, values]) => [values ?? []].flat().map((value) => valueKey(category, name, value)));
}

export function subjectKeys({ category, subjects = [] }: Pick<CaseFilter, 'category' | 'subjects'>): string[] {
  return subjects.map((subject) => digest('subject rows', category, subject));
}

/** Undated rows have keys of their own, so that a query can ask for either sort without another index. */
export function datedKeys(keys: readonly string[], undated: boolean | undefined): string[] {
  const prefixes = undated === undefined ? ['', 'u'] : [undated ? 'u' : ''];
  return [...new Set(keys)].flatMap((key) => prefixes.map((prefix) => prefix + key));
}

export function rowKeys(row: StoredCaseRow): string[] {
  return datedKeys([row.category, row.caseKey, ...subjectKeys(row), ...valueKeys(row)], row.undated);
}

/** The narrowest keys that a filter names. Each row that passes it has one of them. */
export function filterKeys(filter: CaseFilter): string[] {
  const { category, caseKeys, fact, subjects, undated } = filter;
  const values = fact?.values.map((value) => valueKey(category, fact.name, value));
  return datedKeys(caseKeys ?? values ?? (subjects ? subjectKeys(filter) : [category]), undated);
}

/** An index keeps only the start of a long text, so it gets a digest. */
export function labelKey(label: string): string {
  return digest('label', label);
}

export function labelList(category: string, label: string): string {
  return digest('label rows', category, label);
}

export function rowCell(row: StoredCaseRow, stands: boolean): Cell {
  const { partition, kind, undated, decision } = row;
  const { label, correct } = outcomeAt(row) ?? {};
  return { partition, kind, undated, decision, label, correct, stands };
}

/** It begins with the partition, so that a range finds a partition's cells. */
export function cellKey(cell: Cell): string {
  return `${cell.partition}-${digest('cell', JSON.stringify(cell))}`;
}
