import type { LeftOut } from '../../core/domain/assessment.js';
import { factKey } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';
import { factFeatures } from '../../memory/search/index.js';
import type { Fit, Screened } from './fit.js';
import type { Example, Inputs, Model, Work } from './model/model.js';
import { Crowds } from './model/people.js';
import { type EndedCase, IDENTIFIER, PROTECTED, screening } from './model/screening.js';
import { SomeInputs } from './model/table.js';

const STALE = 'is a date, and the imported cases have no time to count its age to. Import them again with their dates';

export function* screened(cases: readonly EndedCase[], category: Category): Work<Screened> {
  const found = (yield* screening(cases, category)).filter(({ fact, leftOut }) => leftOut || !category.allows(fact));
  // The same email address makes two cases alike, though it predicts nothing. A near number does not.
  const unlike = found.filter(
    ({ fact, type, leftOut }) => leftOut?.kind !== 'identifier' || type === 'number' || !category.allows(fact),
  );
  const keys = new Set(unlike.map(({ fact }) => factKey(fact)));
  const [names, features] = [new Crowds<string>(), new Crowds<number>()];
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

export function without(inputs: Inputs, leftOut: readonly LeftOut[]): Inputs {
  return leftOut.length === 0 ? inputs : new SomeInputs(inputs, keeper(leftOut));
}

export function* withoutInAll<T extends Example>(examples: readonly T[], leftOut: readonly LeftOut[]): Work<T[]> {
  const keeps = keeper(leftOut);
  yield;
  return examples.map((each) =>
    leftOut.length === 0 ? each : { ...each, inputs: new SomeInputs(each.inputs, keeps) },
  );
}

function keeper(leftOut: readonly LeftOut[]): (key: string) => boolean {
  const keys = new Set(leftOut.map(({ fact }) => factKey(fact)));
  return (key) => !keys.has(key);
}

export function clashing({ fact, direction, at }: Model['clashes'][number]): LeftOut {
  const cure = 'If some of its values are codes, list them in risk.special. Otherwise check risk.directions';
  return {
    fact,
    why: `goes against its direction "${direction}" around ${at}, so that part of it is left out. ${cure}`,
  };
}

/** All that an estimate names. A case's own protected attributes were never stored, so its fit cannot know of them. */
export function leftOutOf({ leftOut, stale, model }: Fit, protectedFacts: readonly string[] = []): LeftOut[] {
  const all = [
    ...leftOut,
    ...(model?.identifiers ?? []).map((fact) => ({ fact, why: `${IDENTIFIER}, or seldom has the same value twice` })),
    ...stale.map((fact) => ({ fact, why: STALE })),
    ...(model?.clashes ?? []).map(clashing),
    ...protectedFacts.map((fact) => ({ fact, why: PROTECTED })),
  ];
  return [...new Map(all.map((each) => [factKey(each.fact), { ...each }])).values()];
}
