import type { LeftOut } from '../../core/domain/assessment.js';
import { factKey } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';
import { factFeatures } from '../../memory/search/index.js';
import type { Fit, Screened } from './fit.js';
import { CrowdCounter } from './model/anonymity.js';
import type { Example, Model, Work } from './model/model.js';
import { type EndedCase, IDENTIFIER, PROTECTED, screening } from './model/screening.js';
import type { InputTable } from './model/table.js';

/** An import's time is used as its cases' time where a fact's dates come within this many days of it. */
const FRESH_DAYS = 31;
const STALE = 'is a date, and the imported cases have no time to count its age to. Import them again with their dates';

/** Screens the cases' facts, and keeps only the findings that at least `CROWD` people share. */
export function* findLeftOut(cases: readonly EndedCase[], category: Category): Work<Screened> {
  const found = (yield* screening(cases, category)).filter(({ fact, leftOut }) => leftOut || !category.allows(fact));
  // The same email address makes two cases alike, though it predicts nothing. A near number does not.
  const unlike = found.filter(
    ({ fact, type, leftOut }) => leftOut?.kind !== 'identifier' || type === 'number' || !category.allows(fact),
  );
  const keys = new Set(unlike.map(({ fact }) => factKey(fact)));
  const [names, features] = [new CrowdCounter<string>(), new CrowdCounter<number>()];
  for (const each of found.length > 0 ? cases : []) {
    for (const [name] of each.facts) names.add(factKey(name), each);
    const some = [...each.facts].filter(([name]) => keys.has(factKey(name)));
    for (const feature of factFeatures(Object.fromEntries(some.map(([name, { value }]) => [name, value]))))
      features.add(feature, each);
    yield;
  }
  return {
    leftOut: found
      .filter(({ fact }) => names.has(factKey(fact)))
      .flatMap(({ fact, leftOut }) =>
        leftOut && (category.allows(fact) || category.protects(fact)) ? { fact, why: leftOut.why } : [],
      ),
    ignored: features.all().sort((a, b) => a - b),
  };
}

/** In an old file with no time for its cases, every account looks old. Such ages are dropped, and their facts named. */
export function* dropStaleAges(examples: readonly Example[], table: InputTable): Work<string[]> {
  const youngest = new Map<string, { name: string; age: number }>();
  const crowds = new CrowdCounter<string>();
  for (const each of table.slots.some(({ first }) => first.ageAt === 'import') ? examples : []) {
    for (const [key, { name, value, ageAt }] of each.inputs) {
      if (ageAt) crowds.add(key, each);
      const age = ageAt === 'import' ? Math.abs(Number(value)) : Number.POSITIVE_INFINITY;
      if (age < (youngest.get(key)?.age ?? Number.POSITIVE_INFINITY)) youngest.set(key, { name, age });
    }
    yield;
  }
  const stale = new Map([...youngest].filter(([key, { age }]) => age > FRESH_DAYS && crowds.has(key)));
  table.drop((key, { ageAt }) => ageAt === 'import' && stale.has(key));
  return [...stale.values()].map(({ name }) => name);
}

export function clashing({ fact, direction, at }: Model['clashes'][number]): LeftOut {
  const cure = 'If some of its values are codes, list them in risk.special. Otherwise check risk.directions';
  const why = `goes against its direction "${direction}" around ${at}, so that part of it is left out. ${cure}`;
  return { fact, why };
}

/** Every left-out fact that an estimate reports. Protected attributes are never stored, so they come from the case. */
export function allLeftOut({ leftOut, stale, model }: Fit, protectedFacts: readonly string[] = []): LeftOut[] {
  const all = [
    ...leftOut,
    ...(model?.identifiers ?? []).map((fact) => ({ fact, why: `${IDENTIFIER}, or seldom has the same value twice` })),
    ...stale.map((fact) => ({ fact, why: STALE })),
    ...(model?.clashes ?? []).map(clashing),
    ...protectedFacts.map((fact) => ({ fact, why: PROTECTED })),
  ];
  return [...new Map(all.map((each) => [factKey(each.fact), { ...each }])).values()];
}
