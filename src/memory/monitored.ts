import type { CategoryOptions } from '../core/domain/category.js';
import type { FactValue } from '../core/domain/memory.js';
import { readText } from '../core/input/fact-value.js';
import { type Fact, factsByName } from '../core/input/facts.js';
import type { Monitored } from '../core/records/record.js';
import { folded, pathAliases } from './fact-filter.js';

const LONGEST_GROUP = 60;

/**
 * The group of a monitored value. A band includes its lower edge. Undefined if it is missing, or bands need a number.
 */
export function groupOf(value: FactValue | undefined, bands: true | number[]): string | undefined {
  const text = [value ?? ''].flat().join(', ').trim().toLowerCase().slice(0, LONGEST_GROUP);
  if (bands === true || text === '') return text || undefined;
  const number = typeof value === 'number' ? value : Number(readText(text));
  if (Number.isNaN(number)) return undefined;
  const above = bands.findIndex((edge) => number < edge);
  if (above <= 0) return above === 0 ? `under ${bands[0]}` : `${bands.at(-1)} and over`;
  return `${bands[above - 1]} to under ${bands[above]}`;
}

export function monitoredValue<Value>(values: Record<string, Value> | undefined, fact: string): Value | undefined {
  return Object.entries(values ?? {}).find(([name]) => folded(name) === folded(fact))?.[1];
}

/** "sex" also finds `applicant.sex`: the first, where there are several. */
function nestedValue(facts: readonly Fact[], fact: string): FactValue | undefined {
  const name = folded(fact);
  return facts.find((each) => folded(each.name).endsWith(name) && pathAliases(each.path.join('.')).includes(name))
    ?.value;
}

export function groupsOf(facts: readonly Fact[], { monitorFacts }: CategoryOptions): Monitored['groups'] {
  const groups = Object.entries(monitorFacts ?? {}).map(([fact, bands]) => [
    fact,
    groupOf(monitoredValue(factsByName(facts), fact) ?? nestedValue(facts, fact), bands),
  ]);
  return monitorFacts && Object.fromEntries(groups.filter(([, group]) => group !== undefined));
}
