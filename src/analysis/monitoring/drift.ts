import type { FactValue } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import { LIMITS } from '../../core/input/limits.js';
import type { CaseRow } from '../../core/ports/cases.js';
import { comparableValue } from '../../core/records/case-row.js';
import type { Category } from '../../core/runtime.js';
import type { Monitoring } from './report.js';
import { binAmong, countsOf, decilesOf, groupBy, psiOf } from './statistics.js';

/** A text's values past this many share one bin. */
const MOST_VALUES = 30;
/** With fewer cases on a side, chance alone would look like drift. */
export const LEAST_CASES = 30;

/** A fact, with the bin of each row. Bin 0 is for a missing value. */
export interface BinnedFact {
  fact: string;
  size: number;
  bins: number[];
}

type Value = string | number | boolean;

/** The rows' facts, apart from identifiers. A number is cut at its deciles among the first `reference` rows. */
export function binFacts(rows: readonly CaseRow[], category: Category, reference = rows.length): BinnedFact[] {
  const columns = new Map<string, { fact: string; values: Map<number, Value> }>();
  const keys = new Map<string, string>();
  for (const [i, { facts = {} }] of rows.entries()) {
    for (const [fact, given] of Object.entries(facts)) {
      const value = firstValue(given);
      if (value === undefined) continue;
      const key = keys.get(fact) ?? factKey(fact);
      keys.set(fact, key);
      if (!columns.has(key)) columns.set(key, { fact, values: new Map() });
      columns.get(key)!.values.set(i, value);
    }
  }
  for (const link of category.links ?? []) columns.delete(factKey(link));
  return [...columns.values()]
    .filter(({ fact }) => category.allows(fact))
    .sort((a, b) => b.values.size - a.values.size)
    .slice(0, LIMITS.facts)
    .flatMap(({ fact, values }) => {
      const column = rows.map((_, i) => values.get(i));
      const isNumber = column.filter((value) => typeof value === 'number').length * 2 > values.size;
      const binned = isNumber ? binNumbers(column, reference) : binTexts(column);
      return binned ? { fact, ...binned } : [];
    });
}

export function driftOf(before: readonly CaseRow[], runs: readonly CaseRow[], category: Category): Monitoring['drift'] {
  if (Math.min(before.length, runs.length) < LEAST_CASES) return [];
  return binFacts([...before, ...runs], category, before.length)
    .map(({ fact, size, bins }) => ({
      fact,
      psi: psiOf(countsOf(bins.slice(0, before.length), size), countsOf(bins.slice(before.length), size)),
    }))
    .sort((a, b) => b.psi - a.psi);
}

/** A list goes by its first member. */
function firstValue(value: FactValue): Value | undefined {
  return (Array.isArray(value) ? value[0] : value) ?? undefined;
}

function binNumbers(column: readonly (Value | undefined)[], reference: number): Omit<BinnedFact, 'fact'> {
  const numbers = column.map((value) => (typeof value === 'number' ? value : Number.NaN));
  const edges = decilesOf(numbers.slice(0, reference));
  return { size: edges.length + 2, bins: numbers.map((number) => binAmong(edges, number)) };
}

/** Nothing for an identifier: a text whose commonest values cover under half of the rows, or that seldom repeats. */
function binTexts(column: readonly (Value | undefined)[]): Omit<BinnedFact, 'fact'> | undefined {
  const texts = column.map((value) => (value === undefined ? undefined : comparableValue(value)));
  const present = texts.filter((text) => text !== undefined);
  const common = [...groupBy(present, (text) => text)].sort((a, b) => b[1].length - a[1].length).slice(0, MOST_VALUES);
  if (common.reduce((sum, [, same]) => sum + (same.length > 1 ? same.length : 0), 0) * 2 < present.length)
    return undefined;
  const bins = new Map(common.map(([text], i) => [text, i + 2]));
  return { size: bins.size + 2, bins: texts.map((text) => (text === undefined ? 0 : (bins.get(text) ?? 1))) };
}
