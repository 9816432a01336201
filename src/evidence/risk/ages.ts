import type { FactValue } from '../../core/domain/memory.js';
import { parseIso } from '../../core/input/dates.js';
import { DAY_MS } from '../../core/time.js';
import type { Example, Input, Work } from './model/model.js';
import { Crowds } from './model/people.js';
import { SomeInputs } from './model/table.js';

/** An import's time stands in for its cases' where a fact's dates come within this many days of it. */
const FRESH_DAYS = 31;

/** The days from an ISO date to `now`: whole ones, unless it has a time. With no zone it is in UTC. */
export function ageOf(value: FactValue, now: number): number | undefined {
  const date = typeof value === 'string' ? parseIso(value.trim()) : undefined;
  if (!date) return undefined;
  const age = (now - date.time) / DAY_MS;
  return date.precision === 'time' ? age : Math.floor(age);
}

/** In an old file with no time for its cases, every account looks old. Such ages are taken out, and their facts named. */
export function* withoutStaleAges<T extends Example>(all: readonly T[]): Work<{ examples: T[]; stale: string[] }> {
  const youngest = new Map<string, { name: string; age: number }>();
  const crowds = new Crowds<string>();
  for (const each of all) {
    for (const [key, { name, value, ageAt }] of each.inputs) {
      if (ageAt) crowds.add(key, each);
      const age = ageAt === 'import' ? Math.abs(Number(value)) : Number.POSITIVE_INFINITY;
      if (age < (youngest.get(key)?.age ?? Number.POSITIVE_INFINITY)) youngest.set(key, { name, age });
    }
    yield;
  }
  const stale = new Map([...youngest].filter(([key, { age }]) => age > FRESH_DAYS && crowds.has(key)));
  const keeps = (key: string, { ageAt }: Input): boolean => ageAt !== 'import' || !stale.has(key);
  const examples = all.map((each) =>
    stale.size === 0 ? each : { ...each, inputs: new SomeInputs(each.inputs, keeps) },
  );
  return { examples, stale: [...stale.values()].map(({ name }) => name) };
}
