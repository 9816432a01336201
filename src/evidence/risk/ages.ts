import type { FactValue } from '../../core/domain/memory.js';
import { DAY_MS } from '../../core/time.js';
import type { Example, Work } from './model/model.js';

const ISO_DATE = /^(\d{4}-\d\d(?:-\d\d)?)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/;
/** An import's time stands in for its cases' where a fact's dates come within this many days of it. */
const FRESH_DAYS = 31;

/** The days from an ISO date to `now`: whole ones, unless it has a time. With no zone it is in UTC. */
export function ageOf(value: FactValue, now: number): number | undefined {
  const [, day, time, zone = 'Z'] = (typeof value === 'string' && ISO_DATE.exec(value.trim())) || [];
  const age = day ? (now - Date.parse(`${day}T${time ?? '00:00'}${zone}`)) / DAY_MS : Number.NaN;
  if (Number.isNaN(age)) return undefined;
  return time ? age : Math.floor(age);
}

/** In an old file with no time for its cases, every account looks old. Such ages are taken out, and their facts named. */
export function* withoutStaleAges(all: readonly Example[]): Work<{ examples: Example[]; stale: string[] }> {
  const youngest = new Map<string, { name: string; age: number }>();
  for (const { inputs } of all) {
    for (const [key, { name, value, ageAt }] of inputs) {
      const age = ageAt === 'import' ? Math.abs(Number(value)) : Number.POSITIVE_INFINITY;
      if (age < (youngest.get(key)?.age ?? Number.POSITIVE_INFINITY)) youngest.set(key, { name, age });
    }
    yield;
  }
  const stale = new Map([...youngest].filter(([, { age }]) => age > FRESH_DAYS));
  const examples = [...all];
  for (const [i, example] of stale.size > 0 ? all.entries() : []) {
    const kept = [...example.inputs].filter(([key, { ageAt }]) => ageAt !== 'import' || !stale.has(key));
    examples[i] = { ...example, inputs: new Map(kept) };
    yield;
  }
  return { examples, stale: [...stale.values()].map(({ name }) => name) };
}
