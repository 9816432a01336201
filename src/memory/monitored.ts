import type { CategoryOptions } from '../core/domain/category.js';
import type { Facts, FactValue } from '../core/domain/memory.js';
import { readText } from '../core/input/fact-value.js';
import { type Fact, factsByName } from '../core/input/facts.js';
import type { Monitored, StoredRecord } from '../core/records/record.js';
import { folded, namesIn } from './fact-filter.js';
import { featureOf } from './search/text/features.js';

const LONGEST_GROUP = 60;

/** Its value is the estimate's probability. */
export const RISK = featureOf('mark', 'risk');
/** Its value is negative in a run that was held out. Its size is 1, or one more than the arm's `unit`. */
export const ARM = featureOf('mark', 'arm');

/** With no group: the label of every run that has one for this fact. */
export function groupLabel(fact: string, group = ''): number {
  return featureOf('group', `${folded(fact)}\0${group}`);
}

/** A band includes its lower edge. Nothing where the value is missing, or where bands need a number. */
export function groupOf(value: FactValue | undefined, bands: true | number[]): string | undefined {
  const text = [value ?? ''].flat().join(', ').trim().toLowerCase().slice(0, LONGEST_GROUP);
  if (bands === true || text === '') return text || undefined;
  const number = typeof value === 'number' ? value : Number(readText(text));
  if (Number.isNaN(number)) return undefined;
  const above = bands.findIndex((edge) => number < edge);
  if (above <= 0) return above === 0 ? `under ${bands[0]}` : `${bands.at(-1)} and over`;
  return `${bands[above - 1]} to under ${bands[above]}`;
}

export function monitoredValue(facts: Facts | undefined, fact: string): FactValue | undefined {
  return Object.entries(facts ?? {}).find(([name]) => folded(name) === folded(fact))?.[1];
}

/** "sex" also finds `applicant.sex`: the first, where there are several. */
function nestedValue(facts: readonly Fact[], fact: string): FactValue | undefined {
  const name = folded(fact);
  return facts.find((each) => folded(each.name).endsWith(name) && namesIn(each.path.join('.')).includes(name))?.value;
}

export function groupsOf(facts: readonly Fact[], { monitorFacts }: CategoryOptions): Monitored['groups'] {
  const groups = Object.entries(monitorFacts ?? {}).map(([fact, bands]) => [
    fact,
    groupOf(monitoredValue(factsByName(facts), fact) ?? nestedValue(facts, fact), bands),
  ]);
  return monitorFacts && Object.fromEntries(groups.filter(([, group]) => group !== undefined));
}

/** The record with marks in its search entry that no query looks for, and from which a report counts. */
export function withMonitored<R extends StoredRecord>(record: R, monitored = record.monitored): R {
  const { groups = {}, arm, risk } = monitored ?? {};
  const marks = Object.entries(groups).flatMap(([fact, group]): [number, number][] => [
    [groupLabel(fact), 1],
    [groupLabel(fact, group), 1],
  ]);
  if (arm) marks.push([ARM, (arm.heldOut ? -1 : 1) * (1 + (arm.unit ?? 0))]);
  if (risk !== undefined) marks.push([RISK, Math.fround(risk)]);
  if (!record.entry || marks.length === 0) return record;
  const { features, values } = record.entry;
  const entry = {
    ...record.entry,
    features: [...features, ...marks.map(([feature]) => feature)],
    values: [...values, ...marks.map(([, value]) => value)],
  };
  return { ...record, entry, monitored };
}
