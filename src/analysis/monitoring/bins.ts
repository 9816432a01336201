import { bisectLeft, group, sum } from 'd3-array';
import type { FactValue } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import { LIMITS } from '../../core/input/limits.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import { comparableValue } from '../../core/records/case-row.js';
import type { Category } from '../../core/runtime.js';
import { NOT_GIVEN, OTHERS } from './totals.js';

/** A text's values past this many share one bin, and so do those of too few cases to be named. */
const MOST_VALUES = 30;
const LEAST_NAMED = 5;

export type Value = string | number | boolean;

/** A fact's value in each row. */
export interface FactColumn {
  fact: string;
  values: (Value | undefined)[];
}

/** The bin of each row, and the name of each bin. Bin 0 is for a missing value. */
export interface Binned {
  bins: number[];
  names: string[];
  isOrdered: boolean;
}

/** The rows' facts, apart from links. */
export function factColumns(rows: readonly StoredCaseRow[], category: Category): FactColumn[] {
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
    .map(({ fact, values }) => ({ fact, values: rows.map((_, i) => values.get(i)) }));
}

/** A list goes by its first member. */
function firstValue(value: FactValue): Value | undefined {
  return (Array.isArray(value) ? value[0] : value) ?? undefined;
}

/** Numbers are cut at their deciles among the first `reference` rows. Undefined for an identifier. */
export function binValues(values: FactColumn['values'], reference = values.length): Binned | undefined {
  const given = values.filter((value) => value !== undefined);
  const isNumber = given.filter((value) => typeof value === 'number').length * 2 > given.length;
  return isNumber ? binNumbers(values, reference) : binTexts(values);
}

function binNumbers(values: FactColumn['values'], reference: number): Binned {
  const earlier = Float64Array.from(values.slice(0, reference).filter((value) => typeof value === 'number')).sort();
  const deciles = Array.from({ length: 9 }, (_, i) => earlier[Math.ceil(((i + 1) * earlier.length) / 10) - 1] ?? 0);
  const edges = [...new Set(deciles)];
  // A value that fills a tenth by itself has its own bin, or a fall from it would stay in the same one.
  const isCommon = edges.map((edge) => (earlier.lastIndexOf(edge) - earlier.indexOf(edge)) * 10 >= earlier.length);
  const ranges: [low: number, high: number][] = [];
  const bins = values.map((value) => {
    if (typeof value !== 'number') return 0;
    const passed = bisectLeft(edges, value);
    const bin = 2 * passed + (isCommon[passed] && value === edges[passed] ? 2 : 1);
    const [low, high] = ranges[bin] ?? [value, value];
    ranges[bin] = [Math.min(low, value), Math.max(high, value)];
    return bin;
  });
  const used = [0, ...Object.keys(ranges).map(Number)];
  const shown = (number: number): number => (Number.isInteger(number) ? number : Number(number.toPrecision(4)));
  const names = Object.values(ranges).map((range) => [...new Set(range.map(shown))].join(' to '));
  return { bins: bins.map((bin) => used.indexOf(bin)), names: [NOT_GIVEN, ...names], isOrdered: true };
}

/** An identifier is a text whose commonest values cover under half of the rows, or that seldom repeats. */
function binTexts(values: FactColumn['values']): Binned | undefined {
  const texts = values.map((value) => (value === undefined ? undefined : comparableValue(value)));
  const present = texts.filter((text) => text !== undefined);
  const common = [...group(present, (text) => text)].sort((a, b) => b[1].length - a[1].length).slice(0, MOST_VALUES);
  if (sum(common, ([, same]) => (same.length > 1 ? same.length : 0)) * 2 < present.length) return undefined;
  const named = common.filter(([, same]) => same.length >= LEAST_NAMED).map(([text]) => text);
  const bins = new Map(named.map((text, i) => [text, i + 2]));
  return {
    bins: texts.map((text) => (text === undefined ? 0 : (bins.get(text) ?? 1))),
    names: [NOT_GIVEN, OTHERS, ...named],
    isOrdered: false,
  };
}
